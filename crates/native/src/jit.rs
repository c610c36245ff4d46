//! Compiles a program with Cranelift, and runs it in this process.

mod division;
mod runtime;
mod spell;

use crate::machine::{Code, Function, Program, Shown};
use cranelift_codegen::ir::{self, AbiParam, Signature};
use cranelift_codegen::isa::{CallConv, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_entity::PrimaryMap;
use cranelift_frontend::FunctionBuilderContext;
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{FuncId, Module, ModuleError};
use ovir_interp::{Argument, Datum, Limit, Limits, Stop, Usage};
use ovir_ir::{Diagnostic, Loc, Type};
use runtime::{Executable, Exit, Image, Tables};
use std::io::Write;
use std::sync::OnceLock;

#[derive(Clone, Copy, Default, Debug)]
pub struct JitOptions {
    /// Whether Cranelift's own optimizer runs. Without it, a timing reflects Ovir's pipeline.
    pub optimize: bool,
}

/// A compiled program, to run any number of times. It shares nothing with any other.
pub struct Jit {
    executable: Executable,
    image: Image,
    tables: Tables,
    usage: Usage,
    results: &'static [Type],
    /// The bytes of one frame of every function.
    all_frames: usize,
    /// The bytes of the largest frame that can recur, or 0.
    recurring_frame: usize,
}

impl Jit {
    pub fn new(program: &Program, options: JitOptions) -> Result<Self, Diagnostic> {
        let failed = |why: &dyn std::fmt::Display| {
            Diagnostic::new(Loc::UNKNOWN, format!("cannot compile for this machine: {why}"))
        };
        let isa = host(options).as_ref().map_err(|why| failed(why))?.clone();
        let builder = JITBuilder::with_isa(isa, cranelift_module::default_libcall_names());
        let mut jit = Self {
            executable: Executable::new(JITModule::new(builder)),
            image: Image::new(program),
            tables: Tables::default(),
            usage: program.usage,
            results: program.results,
            all_frames: 0,
            recurring_frame: 0,
        };
        jit.compile(program).map_err(|why| failed(&why))?;
        Ok(jit)
    }

    fn compile(&mut self, program: &Program) -> Result<(), Box<ModuleError>> {
        let module = self.executable.module();
        let mut ids = PrimaryMap::<Code, FuncId>::new();
        for (code, function) in &program.functions {
            let convention = if code == Program::START {
                module.isa().default_call_conv()
            } else {
                CallConv::Tail
            };
            ids.push(module.declare_anonymous_function(&signature(function, convention))?);
        }
        let (mut context, mut scratch) = (module.make_context(), FunctionBuilderContext::new());
        for (code, function) in &program.functions {
            module.clear_context(&mut context);
            context.func.signature =
                module.declarations().get_function_decl(ids[code]).signature.clone();
            let links =
                spell::Links { module, ids: &ids, image: &self.image, tables: &mut self.tables };
            spell::function(function, links, &mut context.func, &mut scratch);
            module.define_function(ids[code], &mut context)?;

            let layout = context.compiled_code().and_then(|code| code.buffer.frame_layout());
            // Above the frame pointer are its old value, the return address and the arguments.
            let above = 8 * (2 + function.params().len());
            let frame = layout.map_or(0, |layout| layout.frame_to_fp_offset as usize) + above;
            self.all_frames += frame;
            if function.recurs {
                self.recurring_frame = self.recurring_frame.max(frame);
            }
        }
        self.executable.finish(ids[Program::START])
    }

    /// Runs the entry from fresh globals, and then frees what it has not. What it prints goes to
    /// `out`, which should be buffered.
    ///
    /// Steps are not counted. The heap and the stack may each take `limits.memory`, and calls nest at
    /// least as deep as `limits.call_depth`.
    ///
    /// # Trust
    ///
    /// Rust's guarantees do not cover this call, though it needs no `unsafe`. Nothing checks a load or
    /// a store, so a program that makes a bad one may corrupt or crash this process. Run only what you
    /// would link as a C library, or what the interpreter has run with the same arguments.
    pub fn run_trusted(
        &mut self,
        args: &[Datum],
        limits: &Limits,
        out: &mut dyn Write,
    ) -> Result<Vec<Datum>, Stop> {
        self.usage.check(args)?;
        self.enter(args.iter().map(|arg| arg.bits()), limits, out)
    }

    /// The same for an entry that takes pointers into `memory`. What it prints is dropped.
    pub fn run_trusted_on(
        &mut self,
        args: &[Argument],
        memory: &mut [Vec<u8>],
        limits: &Limits,
    ) -> Result<(), Stop> {
        let starts: Vec<_> =
            memory.iter_mut().map(|it| it.as_mut_ptr().expose_provenance()).collect();
        let bits = args.iter().map(|&arg| match arg {
            Argument::Number(bits) => bits,
            Argument::Pointer { allocation, offset } => {
                (starts[allocation] as u64).wrapping_add_signed(offset)
            }
        });
        self.enter(bits, limits, &mut std::io::sink()).map(drop)
    }

    fn enter(
        &mut self,
        args: impl Iterator<Item = u64>,
        limits: &Limits,
        out: &mut dyn Write,
    ) -> Result<Vec<Datum>, Stop> {
        self.image.reset();
        let args = args.zip(self.usage.params);
        for (word, (bits, ty)) in self.image.words(Program::WORDS).iter_mut().zip(args) {
            *word = match ty.scalar() {
                Some(float) if float.is_float() => float.to_f64(bits).to_bits(),
                _ => bits,
            };
        }
        let wanted = self.recurring_frame.saturating_mul(limits.call_depth);
        let stack = runtime::Room { to_recur: wanted.min(limits.memory), once: self.all_frames };
        let exit = self.executable.run(&mut self.image, &self.tables, stack, limits.memory, out);
        let words = self.image.words(Program::WORDS).iter().copied();
        match exit {
            Exit::Returned => Ok(self.results.iter().zip(words).map(result).collect()),
            Exit::Output(error) => Err(Stop::Output(error)),
            Exit::NoStack => Err(Stop::limit(Loc::UNKNOWN, Limit::Memory, limits)),
            Exit::BadFree => Err(Stop::Trap(Diagnostic::new(
                Loc::UNKNOWN,
                "the program frees memory twice, or memory that it did not allocate; \
                 the interpreter (`--engine interp`) says where",
            ))),
            Exit::Failed(index) => {
                let (failure, shown) = &self.tables.failures[index];
                let text = |(&shown, word)| datum(shown, word).to_string();
                match failure.stop(&shown.iter().zip(words).map(text).collect::<Vec<_>>(), limits) {
                    Stop::Limit(Limit::CallDepth, why) if wanted > limits.memory => {
                        Err(Stop::limit(why.loc, Limit::Memory, limits))
                    }
                    stop => Err(stop),
                }
            }
        }
    }
}

fn result((&ty, word): (&Type, u64)) -> Datum {
    let float = ty.scalar().filter(|scalar| scalar.is_float());
    Datum::new(ty, float.map_or(word, |float| float.round(f64::from_bits(word))))
}

fn datum(shown: Shown, word: u64) -> Datum {
    let ty = match shown {
        Shown::Integer => Type::I64,
        Shown::Float => Type::F64,
        Shown::Character => Type::CHAR,
        Shown::Truth => Type::I1,
        Shown::Type(ty) => ty,
    };
    Datum::new(ty, word)
}

fn signature(function: &Function, convention: CallConv) -> Signature {
    let params = function.params().iter().map(|&param| function.kind(param));
    signature_of(params.map(spell::ty), function.results.iter().copied().map(spell::ty), convention)
}

fn signature_of(
    params: impl IntoIterator<Item = ir::Type>,
    results: impl IntoIterator<Item = ir::Type>,
    call_conv: CallConv,
) -> Signature {
    let params = params.into_iter().map(AbiParam::new).collect();
    Signature { params, returns: results.into_iter().map(AbiParam::new).collect(), call_conv }
}

/// This machine, with all the features that it has.
fn host(options: JitOptions) -> &'static Result<OwnedTargetIsa, String> {
    static HOSTS: [OnceLock<Result<OwnedTargetIsa, String>>; 2] = [const { OnceLock::new() }; 2];
    HOSTS[usize::from(options.optimize)].get_or_init(|| {
        let mut flags = settings::builder();
        for (name, value) in [
            ("opt_level", if options.optimize { "speed" } else { "none" }),
            ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
            // Tail calls need frame pointers.
            ("preserve_frame_pointers", "true"),
            ("unwind_info", "false"),
            ("log2_min_function_alignment", "6"),
        ] {
            flags.set(name, value).map_err(|error| error.to_string())?;
        }
        let isa = cranelift_native::builder()?.finish(settings::Flags::new(flags));
        let isa = isa.map_err(|error| error.to_string())?;
        if isa.pointer_bytes() == 8 { Ok(isa) } else { Err("its addresses are not 64 bits".into()) }
    })
}
