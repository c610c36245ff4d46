//! Ops, regions and blocks. An op that does not fit its custom form is written in generic form.

use super::attrs::{write_attr, write_dictionary, write_string};
use super::{Gap, Parts, Printer};
use crate::form::ARGUMENT_COUNTS;
use crate::{Fit, GENERIC_ONLY, SEGMENTS, Syntax};
use ovir_ir::{Attr, Attrs, Block, Inst, NamedAttr, Region, Type, Value};
use std::mem;

/// How a form writes the entry block of a region.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Entry {
    /// With a label if it needs one.
    Labelled,
    /// Without: the form has declared its parameters.
    Declared,
    /// Without: it is the only block, and has no parameters.
    Bare,
}

/// What the regions of the op that is being written need to know of it.
#[derive(Clone, Copy, Default)]
pub struct Owner {
    /// The names that outlive its regions.
    scope_mark: usize,
    default_dialect: &'static str,
}

impl<'a> Printer<'a> {
    pub(super) fn op(&mut self, inst: Inst) {
        let (f, op) = (self.f, self.f.op(inst));
        if let results @ [_, ..] = f.results(inst) {
            self.names.write_definitions(&mut self.out, f, results);
            self.out.push_str(" = ");
        }
        let (start, syntax) = (self.out.len(), Syntax::of(op));
        let scope_mark = self.names.scope_mark();
        let is_written = syntax.filter(|_| !self.options.generic).is_some_and(|syntax| {
            self.owner = Owner { scope_mark, default_dialect: syntax.default_dialect };
            self.custom_form(inst, syntax)
        });
        if !is_written {
            self.out.truncate(start);
            self.owner = Owner { scope_mark, default_dialect: "" };
            self.generic_form(inst, syntax);
        }
        self.location(f.loc(inst));
    }

    /// Writes `inst` if it fits. Regions must be written only once, so an op with any is tried first.
    #[inline]
    fn custom_form(&mut self, inst: Inst, syntax: &'static Syntax) -> bool {
        let name = self.f.op(inst).name;
        let short = match self.default_dialect {
            "" => None,
            dialect => name.strip_prefix(dialect).and_then(|rest| rest.strip_prefix('.')),
        };
        self.out.push_str(short.filter(|short| !short.contains('.')).unwrap_or(name));
        if !self.f.regions(inst).is_empty() {
            let start = self.out.len();
            self.is_trial = true;
            let trial = self.form(inst, syntax);
            self.is_trial = false;
            self.out.truncate(start);
            if trial.is_err() {
                return false;
            }
        }
        self.form(inst, syntax).is_ok()
    }

    #[inline]
    pub(super) fn form(&mut self, inst: Inst, syntax: &'static Syntax) -> Fit {
        let mut op = Parts::new(self.f, inst, syntax);
        if self.f.passes_token(inst) {
            op.check_types(self.f.results(inst).get(..1).unwrap_or_default(), [Type::TOKEN])?;
            self.token(" [");
            self.value(self.f.operands(inst)[0]);
            self.token("]");
        }
        self.pieces(&mut op, syntax.pieces)?;
        op.finish()?;
        if op.has_dictionary || unwritten(&op).next().is_none() {
            Ok(())
        } else {
            Err(GENERIC_ONLY)
        }
    }

    fn generic_form(&mut self, inst: Inst, syntax: Option<&Syntax>) {
        let f = self.f;
        write_string(&mut self.out, f.op(inst).name);
        self.token("(");
        self.values(f.operands(inst));
        self.token(")");
        if let successors @ [_, ..] = f.successors(inst) {
            self.token("[");
            self.separated(successors, |p, successor| p.block_name(successor.block));
            self.token("]");
        }
        let attrs = self.generic_attrs(inst, syntax);
        self.properties(attrs.iter().filter(|attr| attr.is_property));
        if let regions @ [_, ..] = f.regions(inst) {
            self.token(" (");
            self.separated(regions, |p, &region| p.blocks(region, Entry::Labelled, false));
            self.token(")");
        }
        self.entries(attrs.iter().filter(|attr| !attr.is_property));
        self.token(":");
        self.signature(f.operands(inst), f.results(inst));
    }

    fn generic_attrs(&self, inst: Inst, syntax: Option<&Syntax>) -> Attrs {
        let attrs = self.f.attrs(inst);
        let counts = self.f.successors(inst).iter().map(|successor| u64::from(successor.arg_count));
        match syntax {
            Some(Syntax { generic: Some(generic), .. }) => (generic.write)(self.f, inst),
            Some(&Syntax { segments: segments @ 1.., .. }) if !attrs.has(SEGMENTS) => {
                let mut sizes = vec![0; segments];
                sizes[0] = self.f.data(inst).0.len() as u64;
                attrs.with(SEGMENTS, Attr::Numbers(Type::I32, sizes.into()))
            }
            _ if counts.clone().any(|count| count > 0) => {
                attrs.with(ARGUMENT_COUNTS, Attr::Numbers(Type::I32, counts.collect()))
            }
            _ => attrs.clone(),
        }
    }

    pub(super) fn signature(&mut self, operands: &[Value], results: &[Value]) {
        self.token(" (");
        self.types_of(operands);
        self.out.push_str(") ->");
        self.result_types(self.f.types(results));
    }

    fn properties<'e>(&mut self, properties: impl Iterator<Item = &'e NamedAttr> + Clone) {
        let Some(first) = properties.clone().next() else { return };
        self.token(" <");
        match first.name {
            "" => write_attr(&mut self.out, &first.value),
            _ => write_dictionary(&mut self.out, properties),
        }
        self.token(">");
    }

    /// Writes `{name = value, ...}`, unless there are no entries.
    pub fn entries<'e>(&mut self, entries: impl Iterator<Item = &'e NamedAttr> + Clone) {
        if entries.clone().next().is_some() {
            self.space();
            write_dictionary(&mut self.out, entries);
        }
    }

    /// Writes the attributes that no piece does. A property that the op's syntax does not know goes
    /// in `<{...}>`, so that it reads back as one.
    #[inline]
    pub fn dictionary(&mut self, op: &mut Parts<'a>) {
        op.has_dictionary = true;
        if unwritten(op).next().is_some() {
            let is_foreign =
                |attr: &&NamedAttr| attr.is_property && !crate::is_own(op.op, attr.name);
            self.properties(unwritten(op).filter(is_foreign));
            self.entries(unwritten(op).filter(|attr| !is_foreign(attr)));
        }
    }

    /// Writes a [`Self::dictionary`] after the keyword `attributes`, unless it is empty.
    pub fn attributes(&mut self, op: &mut Parts<'a>) {
        op.has_dictionary = true;
        if unwritten(op).next().is_some() {
            self.token("attributes");
            self.dictionary(op);
            // A region that came next would be read as the annotations.
            if self.out.ends_with('>') {
                self.token("{}");
            }
        }
    }

    /// Writes a successor of `op`, with its arguments.
    pub fn successor(&mut self, op: &mut Parts<'a>) -> Fit {
        let (block, arguments) = op.successor()?;
        self.block_name(block);
        if !arguments.is_empty() {
            self.token("(");
            self.values(arguments);
            self.token(":");
            self.types_of(arguments);
            self.token(")");
        }
        Ok(())
    }

    fn block_name(&mut self, block: Block) {
        self.space();
        self.names.write_block(&mut self.out, block);
    }

    /// Writes the name of a parameter of the region that comes next.
    pub fn argument(&mut self, param: Value) -> Fit {
        if self.options.locations && self.f.value_loc(param).written.is_some() {
            return Err(GENERIC_ONLY);
        }
        self.define(param);
        Ok(())
    }

    /// Writes `%name: type {attributes} loc(...)`.
    pub fn parameter(&mut self, param: Value, attrs: &[NamedAttr]) {
        self.define(param);
        self.out.push(':');
        self.ty(self.f.ty(param));
        self.entries(attrs.iter());
        self.location(self.f.value_loc(param));
    }

    fn define(&mut self, param: Value) {
        self.space();
        if !self.is_trial {
            self.names.write_definitions(&mut self.out, self.f, &[param]);
        }
    }

    pub fn region(&mut self, region: Region, entry: Entry) -> Fit {
        self.check_entry(region, entry)?;
        self.blocks(region, entry, false);
        Ok(())
    }

    /// Writes a region of one block. Its terminator is left out if it is a plain use of the op
    /// `terminator` of the dialect of `op`.
    pub fn terminated_region(
        &mut self,
        op: &Parts<'a>,
        region: Region,
        entry: Entry,
        terminator: &str,
    ) -> Fit {
        let f = self.f;
        self.check_entry(region, entry)?;
        let &[block] = f.blocks(region) else { return Err("needs one block in each region") };
        let mut ends = f.insts(block).iter().rev().take_while(|&&inst| f.op(inst).is_terminator);
        let &last = ends.next().ok_or("has a block that does not end with a terminator")?;
        let is_plain = f.operands(last).len() + f.results(last).len() + f.regions(last).len() == 0
            && f.successors(last).len() + f.attrs(last).len() == 0
            && !(self.options.locations && f.loc(last).written.is_some());
        let is_implied = is_plain
            && ends.next().is_none()
            && f.op(last).name.split_once('.') == Some((op.op.dialect(), terminator));
        self.blocks(region, entry, is_implied);
        Ok(())
    }

    fn check_entry(&self, region: Region, entry: Entry) -> Fit {
        match (entry, self.f.blocks(region)) {
            (Entry::Bare, &[block]) if self.f.params(block).is_empty() => Ok(()),
            (Entry::Bare, _) => Err("needs one block, without parameters, in each region"),
            (Entry::Declared, &[block, _, ..]) if self.f.insts(block).is_empty() => {
                Err("has an empty block")
            }
            _ => Ok(()),
        }
    }

    fn blocks(&mut self, region: Region, entry: Entry, omits_last: bool) {
        if self.is_trial {
            return;
        }
        let (f, owner) = (self.f, self.owner);
        let outer_dialect = mem::replace(&mut self.default_dialect, owner.default_dialect);
        let blocks = f.blocks(region);
        let needs_label = |&block: &Block| !f.params(block).is_empty() || f.insts(block).is_empty();
        let is_labelled = entry == Entry::Labelled && blocks.first().is_some_and(needs_label);
        if is_labelled || blocks.len() > 1 {
            self.names.name_blocks(f, region);
        }
        self.token("{");
        for (index, &block) in blocks.iter().enumerate() {
            if is_labelled || index > 0 {
                self.label(block);
            }
            let insts = f.insts(block);
            self.depth += 1;
            insts[..insts.len() - usize::from(omits_last)].iter().for_each(|&inst| self.line(inst));
            self.depth -= 1;
        }
        self.newline(0);
        self.out.push('}');
        self.names.leave_scope(owner.scope_mark);
        (self.owner, self.default_dialect) = (owner, outer_dialect);
    }

    fn label(&mut self, block: Block) {
        self.newline(0);
        self.names.write_block(&mut self.out, block);
        if let params @ [_, ..] = self.f.params(block) {
            self.token("(");
            self.separated(params, |p, &param| p.parameter(param, &[]));
            self.token(")");
        }
        self.out.push(':');
    }

    #[inline]
    fn line(&mut self, inst: Inst) {
        self.newline(0);
        match self.anchors.get(&inst) {
            Some(&function) => {
                self.gaps.push(Gap { offset: self.out.len(), function, depth: self.depth });
            }
            None => self.op(inst),
        }
    }
}

#[inline]
fn unwritten<'a>(op: &Parts<'a>) -> impl Iterator<Item = &'a NamedAttr> + Clone + use<'a> {
    let syntax = op.syntax;
    op.attrs.iter().filter(move |attr| !(attr.is_property && syntax.writes(attr.name)))
}
