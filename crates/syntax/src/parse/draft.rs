//! An instruction while it is being parsed.

use super::Parsed;
use super::scope::Use;
use crate::{Fit, SEGMENTS, Syntax, Ty};
use ovir_ir::{Attr, Attrs, Diagnostic, Loc, NamedAttr, Op, Region, Successor, Type};

/// The parts of an instruction that have been read. Operands are looked up once it is complete, as
/// their types come last.
pub struct Draft<'a> {
    pub op: Op,
    pub loc: Loc,
    pub regions: Vec<Region>,
    pub successors: Vec<Successor>,
    /// Where the op's name starts.
    pub(super) start: usize,
    pub(super) is_generic: bool,
    pub(super) syntax: Option<&'static Syntax>,
    pub(super) operands: Vec<(Use<'a>, Ty)>,
    pub(super) results: Vec<Ty>,
    pub(super) attrs: Vec<NamedAttr>,
    pub(super) variables: [Option<Type>; 3],
    /// Where each group of operands ends.
    group_ends: Vec<usize>,
}

impl<'a> Draft<'a> {
    pub(super) fn new(op: Op) -> Self {
        Self {
            op,
            loc: Loc::UNKNOWN,
            regions: Vec::new(),
            successors: Vec::new(),
            start: 0,
            is_generic: false,
            syntax: None,
            operands: Vec::new(),
            results: Vec::new(),
            attrs: Vec::new(),
            variables: [None; 3],
            group_ends: Vec::new(),
        }
    }

    #[inline]
    pub(super) fn reset(&mut self, op: Op, loc: Loc, start: usize, is_generic: bool) {
        (self.op, self.loc, self.start, self.is_generic) = (op, loc, start, is_generic);
        (self.syntax, self.variables) = (Syntax::of(op), [None; 3]);
        self.regions.clear();
        self.successors.clear();
        self.operands.clear();
        self.results.clear();
        self.attrs.clear();
        self.group_ends.clear();
    }

    pub fn operand_count(&self) -> usize {
        self.operands.len()
    }

    pub fn result_count(&self) -> usize {
        self.results.len()
    }

    /// The type of an operand, if it is known yet.
    pub fn operand_type(&self, index: usize) -> Option<Type> {
        self.operands.get(index)?.1.resolve(&self.variables)
    }

    /// Removes the token of an ordered op, which is in no group of operands.
    pub(super) fn take_token(&mut self) -> Option<Use<'a>> {
        let has_token = self.op.is_ordered() && self.operand_type(0) == Some(Type::TOKEN);
        has_token.then(|| self.operands.remove(0).0)
    }

    /// Adds a result.
    #[inline]
    pub fn gives(&mut self, ty: Ty) {
        self.results.push(ty);
    }

    /// Says which type `T`, `U` or `V` stands for.
    #[inline]
    pub fn bind(&mut self, variable: Ty, ty: Type) {
        variable.variable().into_iter().for_each(|index| self.variables[index] = Some(ty));
    }

    pub fn bound(&self, ty: Ty) -> Option<Type> {
        ty.resolve(&self.variables)
    }

    /// Gives their types to the last operands, which are [`Ty::Listed`].
    #[inline]
    pub fn list_types(&mut self, types: &[Type]) -> Parsed {
        let is_listed = |(_, ty): &&mut (_, Ty)| matches!(ty, Ty::Listed);
        let listed = self.operands.iter_mut().rev().take_while(is_listed).count();
        if listed != types.len() {
            return Err(self.error(&format!(
                "has an operand count of {listed}, but a type count of {}",
                types.len()
            )));
        }
        let last = self.operands.iter_mut().rev();
        last.zip(types.iter().rev()).for_each(|((_, ty), &listed)| *ty = Ty::Is(listed));
        Ok(())
    }

    /// Ends one of the groups that [`Syntax::segments`] counts.
    #[inline]
    pub fn end_group(&mut self) {
        self.group_ends.push(self.operands.len());
    }

    /// Makes the last operands the arguments of the successors, `counts` of them for each.
    pub fn pass_arguments(&mut self, counts: &[u64]) -> Fit {
        let total = counts.iter().fold(0, |total: u64, &count| total.saturating_add(count));
        if counts.len() != self.successors.len() || total > self.operands.len() as u64 {
            return Err("has successors that do not match its operands");
        }
        let successors = self.successors.iter_mut().zip(counts);
        successors.for_each(|(successor, &count)| successor.arg_count = count as u32);
        Ok(())
    }

    /// Adds a property.
    #[inline]
    pub fn set(&mut self, name: &'static str, value: Attr) {
        self.attrs.push(NamedAttr::property(name, value));
    }

    /// Removes a property.
    pub fn take(&mut self, name: &str) -> Option<Attr> {
        let index = self.attrs.iter().position(|attr| attr.name == name && attr.is_property)?;
        Some(self.attrs.remove(index).value)
    }

    /// Removes [`SEGMENTS`], which must divide the operands into `count` groups.
    pub fn take_segments(&mut self, count: usize) -> Fit<Vec<u64>> {
        match self.take(SEGMENTS) {
            Some(Attr::Numbers(ty, sizes))
                if (ty, sizes.len()) == (Type::I32, count)
                    && sizes.iter().sum::<u64>() == self.operands.len() as u64 =>
            {
                Ok(sizes.to_vec())
            }
            None if self.operands.is_empty() => Ok(vec![0; count]),
            _ => Err("needs an `operandSegmentSizes` that counts its operands"),
        }
    }

    /// Leaves [`SEGMENTS`] among the properties only if some operand is past the first group.
    pub(super) fn settle_segments(&mut self, count: usize) -> Fit {
        let mut sizes = match self.is_generic {
            true => self.take_segments(count)?,
            false => {
                self.take(SEGMENTS);
                let starts = std::iter::once(&0).chain(&self.group_ends);
                self.group_ends
                    .iter()
                    .zip(starts)
                    .map(|(end, start)| (end - start) as u64)
                    .collect()
            }
        };
        sizes.resize(count, 0);
        if sizes[0] != self.operands.len() as u64 {
            self.set(SEGMENTS, Attr::Numbers(Type::I32, sizes.into()));
        }
        Ok(())
    }

    #[inline]
    pub(super) fn take_attrs(&mut self) -> Parsed<Attrs> {
        if self.attrs.is_empty() {
            return Ok(Attrs::EMPTY);
        }
        let key = |attr: &NamedAttr| (attr.name, !attr.is_property);
        self.attrs.sort_unstable_by_key(key);
        match self.attrs.array_windows().find(|[a, b]| key(a) == key(b)) {
            Some([twice, _]) => Err(self.error(&format!("has `{}` twice", twice.name))),
            None if self.attrs.len() == 1 && self.attrs[0].is_property => {
                let NamedAttr { name, value, .. } = self.attrs.remove(0);
                Ok(Attrs::property(name, value))
            }
            None => Ok(self.attrs.drain(..).collect()),
        }
    }

    /// An error at the op. `why` continues a sentence that starts with its name.
    #[cold]
    pub fn error(&self, why: &str) -> Box<Diagnostic> {
        Box::new(Diagnostic::new(self.loc, format!("`{}` {why}", self.op.name)))
    }
}
