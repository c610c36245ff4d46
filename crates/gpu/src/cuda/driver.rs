//! The few calls of the CUDA driver that a launch takes. The library is found at run time.

// Every call into the driver is foreign. Each has the signature that `cuda.h` declares, and is
// given handles that the driver made and pointers that outlive the call.
#![allow(unsafe_code)]

use crate::Kernel;
use libloading::Library;
use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::ptr::{null, null_mut};
use std::time::Duration;

const LIBRARY: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

const COMPUTE_CAPABILITY_MAJOR: c_int = 75;
const MAX_DYNAMIC_SHARED_SIZE_BYTES: c_int = 8;

type Handle = *mut c_void;
type Result<T> = std::result::Result<T, String>;

/// Calls a function of the driver, whose arguments are each written with their type.
macro_rules! call {
    ($driver:expr, $name:ident($($arg:expr => $ty:ty),*)) => {
        $driver.find::<unsafe extern "C" fn($($ty),*) -> c_int>(stringify!($name))
            .and_then(|function| $driver.check(unsafe { function($($arg),*) }))
    };
}

pub struct Driver {
    library: Library,
    device: c_int,
    /// The events before and after a kernel.
    events: [Handle; 2],
}

/// A kernel that the driver has compiled.
#[derive(Clone, Copy)]
pub struct Loaded {
    function: Handle,
    threads: u32,
    shared_bytes: u32,
}

/// Memory of the device.
pub struct Buffer<'a> {
    driver: &'a Driver,
    address: u64,
    bytes: usize,
}

impl Driver {
    pub fn load() -> Result<Self> {
        let missing = |_| {
            format!(
                "there is no NVIDIA driver here ({LIBRARY} does not load); `--engine gpu-sim` needs none"
            )
        };
        let library = unsafe { Library::new(LIBRARY) }.map_err(missing)?;
        let driver = Self { library, device: 0, events: [null_mut(); 2] };
        let (mut device, mut context, mut events) = (0, null_mut(), driver.events);
        call!(driver, cuInit(0 => c_uint))?;
        call!(driver, cuDeviceGet(&mut device => *mut c_int, 0 => c_int))?;
        call!(driver, cuDevicePrimaryCtxRetain(&mut context => *mut Handle, device => c_int))?;
        call!(driver, cuCtxSetCurrent(context => Handle))?;
        for event in &mut events {
            call!(driver, cuEventCreate(event => *mut Handle, 0 => c_uint))?;
        }
        Ok(Self { device, events, ..driver })
    }

    fn find<F: Copy>(&self, name: &str) -> Result<F> {
        let function = unsafe { self.library.get::<F>(name.as_bytes()) };
        function.map(|function| *function).map_err(|_| format!("the driver has no `{name}`"))
    }

    fn check(&self, status: c_int) -> Result<()> {
        if status == 0 {
            return Ok(());
        }
        let describe: unsafe extern "C" fn(c_int, *mut *const c_char) -> c_int =
            self.find("cuGetErrorString")?;
        let mut text = null();
        Err(match unsafe { describe(status, &mut text) } {
            0 => unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned(),
            _ => format!("error {status}"),
        })
    }

    /// The first number of the device's compute capability.
    pub fn generation(&self) -> Result<c_int> {
        let mut major = 0;
        call!(self, cuDeviceGetAttribute(
            &mut major => *mut c_int, COMPUTE_CAPABILITY_MAJOR => c_int, self.device => c_int))?;
        Ok(major)
    }

    /// Compiles `ptx`, in which `kernel` is called `name`.
    pub fn function(&self, ptx: &str, name: &str, kernel: &Kernel) -> Result<Loaded> {
        let [ptx, name] = [ptx, name].map(|text| CString::new(text).expect("PTX has no NUL"));
        let (mut module, mut function) = (null_mut(), null_mut());
        let &Kernel { threads, shared_bytes, .. } = kernel;
        call!(self, cuModuleLoadData(&mut module => *mut Handle, ptx.as_ptr() => *const c_char))?;
        call!(self, cuModuleGetFunction(
            &mut function => *mut Handle, module => Handle, name.as_ptr() => *const c_char))?;
        call!(self, cuFuncSetAttribute(
            function => Handle, MAX_DYNAMIC_SHARED_SIZE_BYTES => c_int, shared_bytes as c_int => c_int))
        .map_err(|why| format!("{why}, on asking for {shared_bytes} bytes of shared memory"))?;
        Ok(Loaded { function, threads, shared_bytes })
    }

    pub fn upload(&self, bytes: &[u8]) -> Result<Buffer<'_>> {
        // An atomic addition to a narrow cell swaps the whole word around it.
        let (mut address, room) = (0, bytes.len().max(1).next_multiple_of(size_of::<u32>()));
        call!(self, cuMemAlloc_v2(&mut address => *mut u64, room => usize))?;
        let buffer = Buffer { driver: self, address, bytes: bytes.len() };
        call!(self, cuMemcpyHtoD_v2(address => u64, bytes.as_ptr() => *const u8, bytes.len() => usize))?;
        Ok(buffer)
    }

    /// Runs a kernel to its end, with a word for each parameter, and gives the time that it took.
    pub fn run(&self, kernel: Loaded, grid: [u32; 3], mut args: Vec<u64>) -> Result<Duration> {
        let mut pointers: Vec<_> = args.iter_mut().map(std::ptr::from_mut).collect();
        let ([start, end], stream, mut milliseconds) = (self.events, null_mut(), 0.0);
        call!(self, cuEventRecord(start => Handle, stream => Handle))?;
        call!(self, cuLaunchKernel(
            kernel.function => Handle,
            grid[0] => c_uint, grid[1] => c_uint, grid[2] => c_uint,
            kernel.threads => c_uint, 1 => c_uint, 1 => c_uint,
            kernel.shared_bytes => c_uint, stream => Handle,
            pointers.as_mut_ptr() => *mut *mut u64, null_mut() => Handle))?;
        call!(self, cuEventRecord(end => Handle, stream => Handle))?;
        call!(self, cuEventSynchronize(end => Handle))?;
        call!(self, cuEventElapsedTime(&mut milliseconds => *mut f32, start => Handle, end => Handle))?;
        Ok(Duration::from_secs_f32(milliseconds / 1000.0))
    }
}

impl Buffer<'_> {
    pub fn address(&self) -> u64 {
        self.address
    }

    pub fn download(&self, bytes: &mut Vec<u8>) -> Result<()> {
        bytes.resize(self.bytes, 0);
        call!(self.driver, cuMemcpyDtoH_v2(
            bytes.as_mut_ptr() => *mut u8, self.address => u64, self.bytes => usize))
    }
}

impl Drop for Buffer<'_> {
    fn drop(&mut self) {
        // After a fault every call fails, and the fault is what gets reported.
        _ = call!(self.driver, cuMemFree_v2(self.address => u64));
    }
}
