//! An instruction while it is being printed.

use crate::{Fit, SEGMENTS, Syntax, Ty};
use ovir_ir::{Attr, Attrs, Block, Function, Inst, Op, Region, Successor, Symbol, Type, Value};
use smallvec::SmallVec;

const WRONG_TYPE: &str = "has an operand or a result of the wrong type";
const WRONG_SEGMENTS: &str = "has an `operandSegmentSizes` that does not match its operands";

/// The parts of an instruction that its form has yet to take, in order.
///
/// Taking a part checks it. The form fits if every take succeeds and nothing is left, so the text
/// always reads back as the same instruction.
#[derive(Clone)]
pub struct Parts<'a> {
    pub f: &'a Function,
    pub op: Op,
    pub attrs: &'a Attrs,
    pub(super) syntax: &'static Syntax,
    all_operands: &'a [Value],
    operands: &'a [Value],
    results: &'a [Value],
    regions: &'a [Region],
    successors: &'a [Successor],
    /// The operands whose types are yet to be listed.
    listed: &'a [Value],
    variables: [Option<Type>; 3],
    /// Types that cannot be checked until `T` is known.
    derived: SmallVec<[(Ty, Type); 2]>,
    groups: usize,
    pub(super) has_dictionary: bool,
}

impl<'a> Parts<'a> {
    #[inline]
    pub(super) fn new(f: &'a Function, inst: Inst, syntax: &'static Syntax) -> Self {
        let (operands, results) = f.data(inst);
        Self {
            f,
            op: f.op(inst),
            attrs: f.attrs(inst),
            syntax,
            all_operands: operands,
            operands,
            results,
            regions: f.regions(inst),
            successors: f.successors(inst),
            listed: &[],
            variables: [None; 3],
            derived: SmallVec::new(),
            groups: 0,
            has_dictionary: false,
        }
    }

    /// Checks that `actual` is what `ty` stands for, or makes it so.
    #[inline]
    pub fn unify(&mut self, ty: Ty, actual: Type) -> Fit {
        let expected = match (ty, ty.variable()) {
            (_, Some(index)) => *self.variables[index].get_or_insert(actual),
            (Ty::Is(expected), _) => expected,
            (Ty::Listed, _) => actual,
            _ => {
                self.derived.push((ty, actual));
                actual
            }
        };
        if actual == expected { Ok(()) } else { Err(WRONG_TYPE) }
    }

    /// The type that a variable stands for.
    #[inline]
    pub fn bound(&self, ty: Ty) -> Fit<Type> {
        ty.resolve(&self.variables).ok_or(WRONG_TYPE)
    }

    /// The operands that have not been taken.
    pub fn operands_left(&self) -> &'a [Value] {
        self.operands
    }

    pub fn results_left(&self) -> &'a [Value] {
        self.results
    }

    pub fn operand_count(&self) -> usize {
        self.all_operands.len()
    }

    /// Takes the [`Ty::Listed`] operands, whose types the caller is to write or check.
    pub fn listed(&mut self) -> &'a [Value] {
        std::mem::take(&mut self.listed)
    }

    /// The operand that was taken last.
    pub(super) fn last_operand(&self) -> Option<Value> {
        self.all_operands[..self.all_operands.len() - self.operands.len()].last().copied()
    }

    #[inline]
    pub fn operand(&mut self, ty: Ty) -> Fit<Value> {
        self.operands(1, ty).map(|taken| taken[0])
    }

    /// Takes `count` operands, which are one of the groups that [`Syntax::segments`] counts.
    #[inline]
    pub fn operands(&mut self, count: usize, ty: Ty) -> Fit<&'a [Value]> {
        if self.syntax.segments > 0 && self.group_size() != count {
            return Err(WRONG_SEGMENTS);
        }
        self.groups += 1;
        let taken = self.operands.split_off(..count).ok_or("has too few operands")?;
        if let Ty::Listed = ty {
            let end = self.all_operands.len() - self.operands.len();
            self.listed = &self.all_operands[end - count - self.listed.len()..end];
        }
        for &operand in taken {
            self.unify(ty, self.f.ty(operand))?;
        }
        Ok(taken)
    }

    /// Takes the next group of operands, or all that are left if the op has no groups.
    pub fn group(&mut self, ty: Ty) -> Fit<&'a [Value]> {
        self.operands(self.group_size(), ty)
    }

    fn group_size(&self) -> usize {
        match self.attrs.numbers(SEGMENTS).filter(|_| self.syntax.segments > 0) {
            Some(sizes) => sizes.get(self.groups).map_or(0, |&size| size as usize),
            None => self.operands.len(),
        }
    }

    /// Takes a result.
    #[inline]
    pub fn gives(&mut self, ty: Ty) -> Fit {
        let &result = self.results.split_off_first().ok_or("has too few results")?;
        self.unify(ty, self.f.ty(result))
    }

    /// Takes all the results that are left.
    pub fn results(&mut self) -> &'a [Value] {
        std::mem::take(&mut self.results)
    }

    pub fn region(&mut self) -> Fit<Region> {
        self.regions.split_off_first().copied().ok_or("has too few regions")
    }

    /// Takes a region of one block, and gives it with the block's parameters.
    pub fn block(&mut self) -> Fit<(Region, &'a [Value])> {
        let region = self.region()?;
        match *self.f.blocks(region) {
            [block] => Ok((region, self.f.params(block))),
            _ => Err("needs one block in each region"),
        }
    }

    pub fn successor(&mut self) -> Fit<(Block, &'a [Value])> {
        let successor = self.successors.split_off_first().ok_or("has too few successors")?;
        let arguments = self.operands.split_off(..successor.arg_count as usize);
        Ok((successor.block, arguments.ok_or("has too few operands")?))
    }

    /// The property called `name`, if the instruction has it.
    #[inline]
    pub fn get(&self, name: &str) -> Option<&'a Attr> {
        let property = self.attrs.iter().find(|attr| attr.is_property && attr.name == name);
        property.map(|attr| &attr.value)
    }

    /// The property called `name`, which must be there and of a kind that `read` accepts.
    #[inline]
    pub fn property<T>(&self, name: &str, read: impl FnOnce(&'a Attr) -> Option<T>) -> Fit<T> {
        read(self.get(name).ok_or("lacks a property that it needs")?)
            .ok_or("has a property of the wrong kind")
    }

    /// The same for a property that may be missing.
    pub fn optional<T>(
        &self,
        name: &str,
        read: impl FnOnce(&'a Attr) -> Option<T>,
    ) -> Fit<Option<T>> {
        self.get(name).map(|_| self.property(name, read)).transpose()
    }

    pub fn string(&self, name: &str) -> Fit<Option<Symbol>> {
        self.optional(name, |attr| if let Attr::String(text) = attr { Some(*text) } else { None })
    }

    /// The property called `name`, which must be an integer of type `ty`.
    pub fn number(&self, name: &str, ty: Type) -> Fit<u64> {
        self.property(name, |attr| match *attr {
            Attr::Number(bits, actual) if actual == ty => Some(bits),
            _ => None,
        })
    }

    /// The property called `name`, which must be an array of `ty`.
    pub fn numbers(&self, name: &str, ty: Type) -> Fit<&'a [u64]> {
        self.property(name, |attr| match attr {
            Attr::Numbers(actual, numbers) if *actual == ty => Some(&numbers[..]),
            _ => None,
        })
    }

    /// Checks that `values` have `types`.
    pub fn check_types(&self, values: &[Value], types: impl IntoIterator<Item = Type>) -> Fit {
        if self.f.types(values).eq(types) { Ok(()) } else { Err("has types that do not agree") }
    }

    #[inline]
    pub(super) fn finish(&self) -> Fit {
        if self.derived.iter().any(|&(ty, actual)| ty.resolve(&self.variables) != Some(actual)) {
            return Err(WRONG_TYPE);
        }
        match (self.operands, self.results, self.regions, self.successors) {
            ([], [], [], []) => Ok(()),
            ([_, ..], ..) => Err("has too many operands"),
            (_, [_, ..], ..) => Err("has too many results"),
            (.., [_, ..], _) => Err("has too many regions"),
            _ => Err("has too many successors"),
        }
    }
}
