//! The form in which the writer works: blocks of Bril instructions.
//!
//! It starts in SSA, with parameters on blocks, and `copies` then takes it out of that.

use crate::opcode::Opcode;
use crate::program::Literal;
use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use ovir_ir::{Meaning, Symbol, Type};
use smallvec::{SmallVec, smallvec};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Var(u32);
entity_impl!(Var);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Label(u32);
entity_impl!(Label);

/// How often a loop is guessed to run.
pub const TRIPS: f64 = 8.0;

/// One function. Its first block is the entry, to which nothing jumps.
#[derive(Clone, Default)]
pub struct Code<'f> {
    pub vars: PrimaryMap<Var, VarData<'f>>,
    pub blocks: PrimaryMap<Label, Basic<'f>>,
    pub result: Option<Type>,
    /// Whether it may be reshaped and grow, so that less of it runs.
    pub is_tuned: bool,
}

#[derive(Clone, Copy)]
pub struct VarData<'f> {
    pub ty: Type,
    pub name: Option<&'f str>,
    /// Its value, if a `const` defines it or every caller passes the same.
    pub constant: Option<Literal>,
    /// Whether nothing defines it.
    pub is_undefined: bool,
}

#[derive(Clone, Default)]
pub struct Basic<'f> {
    pub name: Option<&'f str>,
    /// How many loops hold it.
    pub depth: u32,
    /// How often it is expected to run in one call: by its depth alone, until `frequency` has run.
    pub frequency: f64,
    pub params: Vec<Var>,
    pub steps: Vec<Step>,
    pub exit: Exit,
}

/// An instruction that goes on to the next.
#[derive(Clone)]
pub struct Step {
    pub opcode: &'static Opcode,
    pub dest: Option<Var>,
    pub args: SmallVec<[Var; 2]>,
    pub value: Option<Literal>,
    pub callee: Option<Symbol>,
    /// Whether it is written even if nothing needs its result.
    pub is_required: bool,
}

/// A `ret`, a `jmp` or a `br`, by its number of links.
#[derive(Clone, Default)]
pub struct Exit {
    /// The condition, or the value to return.
    pub operand: Option<Var>,
    pub links: SmallVec<[Link; 2]>,
    /// Whether the source fell through here.
    pub is_implicit: bool,
}

#[derive(Clone)]
pub struct Link {
    pub to: Label,
    pub args: Vec<Var>,
}

impl<'f> Code<'f> {
    pub fn entry() -> Label {
        Label::new(0)
    }

    pub fn params(&self) -> &[Var] {
        &self.blocks[Self::entry()].params
    }

    pub fn add_var(&mut self, ty: Type) -> Var {
        self.vars.push(VarData { ty, name: None, constant: None, is_undefined: false })
    }

    /// A variable that is yet to be defined as `value`.
    pub fn add_constant(&mut self, value: Literal) -> Var {
        let var = self.add_var(value.ty());
        self.vars[var].constant = Some(value);
        var
    }

    /// Defines a new variable at the end of a block.
    pub fn push_constant(&mut self, label: Label, value: Literal) -> Var {
        let var = self.add_constant(value);
        self.blocks[label].steps.push(Step::constant(var, value));
        var
    }

    pub fn add_block(&mut self, depth: u32) -> Label {
        let frequency = (0..depth.min(64)).fold(1.0, |outer, _| outer * TRIPS);
        self.blocks.push(Basic { depth, frequency, ..Basic::default() })
    }

    pub fn targets(&self, label: Label) -> impl Iterator<Item = Label> {
        self.blocks[label].exit.links.iter().map(|link| link.to)
    }

    /// Each parameter that `link` sets, with its argument.
    pub fn bindings(&self, link: &Link) -> impl Iterator<Item = (Var, Var)> {
        self.blocks[link.to].params.iter().copied().zip(link.args.iter().copied())
    }

    /// Every link, with the block that it leaves.
    pub fn links(&self) -> impl Iterator<Item = (&Basic<'f>, &Link)> {
        self.blocks.values().flat_map(|from| from.exit.links.iter().map(move |link| (from, link)))
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.blocks.values().flat_map(|block| &block.steps)
    }

    /// Steps that give `var` some value.
    pub fn any_value(&mut self, var: Var) -> Vec<Step> {
        if let Some(zero) = Literal::from_bits(self.vars[var].ty, 0) {
            return vec![Step::constant(var, zero)];
        }
        // Bril has no null pointer, but a dangling one may be copied.
        let one = self.add_var(Type::I64);
        let (alloc, free) =
            (Step::new("alloc", Some(var), &[one]), Step::new("free", None, &[var]));
        vec![Step::constant(one, Literal::Int(1)), alloc, free]
    }
}

impl VarData<'_> {
    /// The same but for what is known of its value.
    pub fn unknown(self) -> Self {
        Self { constant: None, is_undefined: false, ..self }
    }
}

impl Basic<'_> {
    pub fn defined(&self) -> impl Iterator<Item = Var> {
        self.params.iter().copied().chain(self.steps.iter().filter_map(|step| step.dest))
    }

    /// The variable of each read by an instruction, which the argument of a link is not.
    pub fn operands(&self) -> impl Iterator<Item = Var> {
        self.steps.iter().flat_map(|step| step.args.iter().copied()).chain(self.exit.operand)
    }

    /// The operands, and the arguments of the links.
    pub fn reads(&self) -> impl Iterator<Item = Var> {
        self.operands().chain(self.exit.links.iter().flat_map(|link| link.args.iter().copied()))
    }

    pub fn reads_mut(&mut self) -> impl Iterator<Item = &mut Var> {
        let operands = self.steps.iter_mut().flat_map(|step| &mut step.args);
        let args = self.exit.links.iter_mut().flat_map(|link| &mut link.args);
        operands.chain(&mut self.exit.operand).chain(args)
    }
}

impl Step {
    /// A step with no result is there for its effect, and so is required.
    pub fn new(opcode: &str, dest: Option<Var>, args: &[Var]) -> Self {
        let opcode = Opcode::named(opcode).expect("the writer uses Bril's operations");
        let is_required = dest.is_none();
        Self { opcode, dest, args: args.into(), value: None, callee: None, is_required }
    }

    pub fn constant(dest: Var, value: Literal) -> Self {
        Self { value: Some(value), ..Self::new("const", Some(dest), &[]) }
    }

    pub fn copy(dest: Var, source: Var) -> Self {
        Self::new("id", Some(dest), &[source])
    }

    /// The destination and the source, if this is an `id`.
    pub fn as_copy(&self) -> Option<(Var, Var)> {
        self.dest.filter(|_| self.opcode.name == "id").map(|dest| (dest, self.args[0]))
    }

    /// Whether it neither traps nor touches memory, so may trade places with any other step.
    pub fn is_movable(&self) -> bool {
        match &self.opcode.op.meaning {
            Meaning::Pure(pure) => pure.hazards.is_empty(),
            Meaning::Constant | Meaning::Memory(ovir_ir::Memory::Offset) => true,
            _ => false,
        }
    }
}

impl Exit {
    pub fn jump(link: Link) -> Self {
        Self { links: smallvec![link], ..Self::default() }
    }

    pub fn branch(condition: Var, then: Link, otherwise: Link) -> Self {
        Self { operand: Some(condition), links: smallvec![then, otherwise], is_implicit: false }
    }

    /// Where it goes, if it is a `jmp`.
    pub fn as_jump(&self) -> Option<Label> {
        if let [link] = &self.links[..] { Some(link.to) } else { None }
    }
}

impl From<Label> for Link {
    fn from(to: Label) -> Self {
        Self { to, args: Vec::new() }
    }
}
