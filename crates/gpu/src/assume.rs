//! What a kernel is specialized on: the little that matters of each argument.

use crate::ops::VECTOR_BYTES;
use indexmap::IndexMap;
use ovir_interp::Argument;
use ovir_ir::{Function, Launches, Module, Scalar, Symbol, Value, attr};
use ovir_tile::MULTIPLE_OF;

/// More low zeros than this widen no access.
const USEFUL_ZEROS: u32 = VECTOR_BYTES.ilog2();

/// What is known of one argument. By default, nothing.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Debug)]
pub struct Assumption {
    /// How many low bits of an integer, or of an address, are zero.
    pub(crate) zeros: u32,
    /// A stride of 1 is what makes lanes contiguous.
    pub(crate) is_one: bool,
    /// For a pointer, the position of the first argument that leads into its allocation.
    pub(crate) allocation: Option<usize>,
}

impl Assumption {
    /// What the arguments of one launch satisfy, if each allocation starts at a whole vector.
    pub fn of_launch(args: &[Argument]) -> Vec<Self> {
        let allocation_of = |arg: &Argument| match *arg {
            Argument::Pointer { allocation, .. } => Some(allocation),
            Argument::Number(_) => None,
        };
        let assume = |arg: &Argument| match *arg {
            Argument::Number(bits) => Self::number(bits),
            Argument::Pointer { allocation, offset } => {
                let first = args.iter().position(|other| allocation_of(other) == Some(allocation));
                Self::pointer(offset as u64, first)
            }
        };
        args.iter().map(assume).collect()
    }

    fn number(bits: u64) -> Self {
        Self { is_one: bits == 1, ..Self::pointer(bits, None) }
    }

    fn pointer(offset: u64, allocation: Option<usize>) -> Self {
        Self { zeros: offset.trailing_zeros().min(USEFUL_ZEROS), is_one: false, allocation }
    }

    /// What the text of a launch shows of `arg`, which is one of `args`.
    fn shown(f: &Function, arg: Value, args: &[Value]) -> Self {
        match f.constant(arg) {
            Some(bits) => Self::number(bits),
            None if f.defining_inst(arg).is_some_and(|inst| f.op(inst).allocates()) => {
                Self::pointer(0, args.iter().position(|&other| other == arg))
            }
            None => Self::default(),
        }
    }

    fn meet(self, other: Self) -> Self {
        let allocation = self.allocation.filter(|_| self.allocation == other.allocation);
        Self { zeros: self.zeros.min(other.zeros), is_one: self.is_one && other.is_one, allocation }
    }

    /// The rest of a comment on the parameter at `position`.
    pub(crate) fn describe(self, position: usize) -> String {
        let text = match self {
            Self { is_one: true, .. } => ", equal to 1".into(),
            Self { zeros: 1.., .. } => format!(", a multiple of {}", 1 << self.zeros),
            _ => String::new(),
        };
        match self.allocation {
            Some(first) if first == position => text + ", in an allocation of its own",
            Some(first) => format!("{text}, in the allocation of parameter {first}"),
            None => text,
        }
    }

    /// Adds what the parameters of `kernel` promise, and that a pointer is aligned for its cells.
    /// The bits of a float say nothing of use.
    fn strengthen(assumptions: &mut [Self], kernel: &Function) {
        let mut attrs = kernel.param_attrs();
        for (given, &ty) in assumptions.iter_mut().zip(kernel.signature().0) {
            let promised = attrs.next().and_then(|attrs| attrs.number(MULTIPLE_OF));
            let natural = ty.cell().map(|cell| crate::layout::cell_bytes(cell).into());
            let zeros = promised.into_iter().chain(natural).map(|of| Self::number(of).zeros);
            given.zeros = zeros.fold(given.zeros, u32::max);
            if ty.scalar().is_some_and(Scalar::is_float) {
                *given = Self::default();
            }
        }
    }
}

/// The kernels of a module, each with what all its launches show. A public function that works on
/// tiles, and takes and gives none, is a kernel too, which may be launched from outside.
pub(crate) fn kernels(module: &Module) -> IndexMap<Symbol, Vec<Assumption>> {
    let mut kernels = IndexMap::<_, Vec<Assumption>>::new();
    let mut add = |name, shown: Vec<Assumption>| {
        let known = kernels.entry(name).or_insert_with(|| shown.clone());
        known.iter_mut().zip(shown).for_each(|(known, shown)| *known = known.meet(shown));
    };
    for f in &module.functions {
        let (params, results) = f.signature();
        let has_tiles = || f.walk().flat_map(|inst| f.types(f.results(inst))).any(|t| t.is_tile());
        let is_plain = results.is_empty() && !params.iter().any(|ty| ty.is_tile());
        if let Some(name) = f.name().filter(|_| !f.is_private() && is_plain && has_tiles()) {
            add(name, vec![Assumption::default(); params.len()]);
        }
        for launch in f.walk().filter(|&inst| f.op(inst).interface::<Launches>().is_some()) {
            let args = &f.data(launch).0[Launches::AXES..];
            if let Some(name) = f.attrs(launch).text(attr::KERNEL) {
                add(name, args.iter().map(|&arg| Assumption::shown(f, arg, args)).collect());
            }
        }
    }
    for f in &module.functions {
        if let Some(assumptions) = f.name().and_then(|name| kernels.get_mut(&name)) {
            Assumption::strengthen(assumptions, f);
        }
    }
    kernels
}
