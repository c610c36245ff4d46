//! Checks each launch of an engine against the reference.

use crate::launch::cells;
use crate::{Argument, Datum, Launcher, Reference, Stop};
use ovir_ir::{Diagnostic, Launches, Scalar, Type};
use std::time::Duration;

/// Runs each launch on the reference and then on `engine`, and compares the memory that they leave.
///
/// Integers must be equal. A float may differ by the tolerance times its size, or times the median
/// size in its allocation if that is more: a sum whose terms cancel is small, but its error is not.
pub struct Verified<'a> {
    pub engine: &'a mut dyn Launcher,
    pub reference: Reference<'a>,
    /// If not given, each type of float has its own.
    pub tolerance: Option<f64>,
}

impl Launcher for Verified<'_> {
    fn launch(
        &mut self,
        kernel: &str,
        grid: [u32; Launches::AXES],
        args: &[Argument],
        memory: &mut [Vec<u8>],
    ) -> Result<Duration, Stop> {
        // The reference goes first, so an engine without checks never meets a bad access.
        let mut expected = memory.to_vec();
        self.reference.launch(kernel, grid, args, &mut expected)?;
        let time = self.engine.launch(kernel, grid, args, memory)?;
        let entry = self.reference.program.grid_of(kernel)?;
        let params = args.iter().zip(&entry.params()[Launches::AXES..]);
        for (position, (&arg, &ty)) in (1..).zip(params) {
            if let Argument::Pointer { allocation, .. } = arg
                && let Some(why) = self.difference(ty, &memory[allocation], &expected[allocation])
            {
                let why = format!(
                    "`@{kernel}` differs from the reference in the allocation of argument \
                     {position}: {why}"
                );
                let f = entry.function();
                return Err(Stop::Trap(Diagnostic::new(f.loc(f.root()), why)));
            }
        }
        Ok(time)
    }
}

impl Verified<'_> {
    fn difference(&self, pointer: Type, found: &[u8], expected: &[u8]) -> Option<String> {
        let ty = pointer.cell().filter(|_| found != expected)?;
        let scalar = ty.scalar()?;
        let tolerance = self.tolerance.unwrap_or(usual_tolerance(scalar));
        let typical = median_size(cells(expected, pointer).map(|bits| scalar.to_f64(bits)));
        let agree = |(found, expected): (u64, u64)| {
            let [x, y] = [found, expected].map(|bits| scalar.to_f64(bits));
            let is_near = y.is_finite() && (x - y).abs() <= tolerance * y.abs().max(typical);
            scalar.same(found, expected) || scalar.is_float() && is_near
        };
        let pairs = cells(found, pointer).zip(cells(expected, pointer));
        let mut wrong = pairs.enumerate().filter(|&(_, pair)| !agree(pair));
        let (cell, (found, expected)) = wrong.next()?;
        let [found, expected] = [found, expected].map(|bits| Datum::new(ty, bits));
        let mut why = format!("cell {cell} holds {found}, not {expected}");
        if scalar.is_float() {
            why += &format!(" within a tolerance of {tolerance}");
        }
        if let others @ 1.. = wrong.count() {
            why += &format!(" ({} cells differ)", others + 1);
        }
        Some(why)
    }
}

fn usual_tolerance(scalar: Scalar) -> f64 {
    match scalar {
        Scalar::BF16 => 5e-2,
        Scalar::F16 => 1e-2,
        Scalar::F32 => 1e-4,
        _ => 1e-10,
    }
}

/// Of the finite numbers other than zero.
fn median_size(numbers: impl Iterator<Item = f64>) -> f64 {
    let mut sizes: Vec<_> = numbers.filter(|x| x.is_normal()).map(f64::abs).collect();
    match sizes.len() {
        0 => 0.0,
        count => *sizes.select_nth_unstable_by((count - 1) / 2, f64::total_cmp).1,
    }
}
