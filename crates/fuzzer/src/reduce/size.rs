//! What the search needs to know of a candidate: whether it is whole, smaller, and new.

use super::units;
use cranelift_entity::EntitySet;
use ovir_ir::{Choice, Counter, Function, Meaning, Module, Scalar};

/// Compared field by field. Each step of the search lowers it, which is why the search ends.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size {
    /// The ops that are not constants.
    computations: usize,
    params: usize,
    ops: usize,
    /// Operands, results, successors and attributes.
    parts: usize,
    digits: usize,
}

impl Size {
    pub fn of(module: &Module) -> Self {
        let mut size = Self::default();
        for f in units(module) {
            size.params += f.walk_blocks().iter().map(|&b| f.params(b).len()).sum::<usize>();
            size.parts += f.attrs(f.root()).len() + f.signature().0.len() + f.signature().1.len();
            for inst in f.walk() {
                let is_leaf = matches!(f.op(inst).meaning, Meaning::Constant | Meaning::Undefined);
                size.computations += usize::from(!is_leaf);
                size.ops += 1;
                size.parts += f.operands(inst).len() + f.results(inst).len();
                size.parts += f.successors(inst).len() + f.attrs(inst).len();
                let number = |&value| Some(digits(f.ty(value).scalar()?, f.constant(value)?));
                size.digits += f.results(inst).iter().filter_map(number).sum::<usize>();
            }
        }
        size
    }
}

/// How hard a number is to read: nothing for 0, and least after that for 1.
fn digits(scalar: Scalar, bits: u64) -> usize {
    let of_integer = |n: i64| 2 * (64 - n.unsigned_abs().leading_zeros()) + u32::from(n < 0);
    let float = scalar.is_float().then(|| scalar.to_f64(bits));
    match float {
        _ if bits == 0 => 0,
        None => of_integer(scalar.signed(bits)) as usize,
        Some(x) if x != 0.0 && x as i64 as f64 == x => of_integer(x as i64) as usize,
        Some(_) => 200,
    }
}

/// The verifier does not ask this of unreachable code.
pub fn defines_all_it_uses(f: &Function) -> bool {
    let mut defined = EntitySet::new();
    defined.extend(f.walk_blocks().into_iter().flat_map(|block| f.params(block)).copied());
    defined.extend(f.walk().flat_map(|inst| f.results(inst)).copied());
    f.walk().flat_map(|inst| f.operands(inst)).all(|&operand| defined.contains(operand))
}

/// How many counted loops have a step that is not a positive constant, and so may be undefined.
pub fn doubtful_steps(f: &Function) -> usize {
    let is_doubtful = |inst| match f.transfer(inst)?.choice {
        Choice::StartCount(Counter { step, .. }) => {
            let step = f.constant(step).zip(f.ty(step).scalar());
            step.is_none_or(|(bits, scalar)| scalar.signed(bits) <= 0).then_some(())
        }
        _ => None,
    };
    f.walk().filter_map(is_doubtful).count()
}
