//! Turns each upstream op into the native op that it spells, where Ovir gives its types a meaning.

use crate::dialects::arith::{FAST_MATH_FLAGS, OVERFLOW_FLAGS, PREDICATE, ROUNDING_MODE};
use crate::spelling::{Spellings, known};
use ovir_ir::{
    Attr, Attrs, Diagnostic, Function, Inst, Meaning, NamedAttr, Op, Scope, Type, TypeData, attr,
};
use ovir_syntax::{SEGMENTS, is_own};

pub fn import(f: &mut Function, spellings: &Spellings) -> Result<(), Diagnostic> {
    import_inst(f, f.root(), spellings)?;
    // An op comes before the blocks that it owns, so a yield sees what became of its parent.
    for block in f.walk_blocks() {
        for index in 0..f.insts(block).len() {
            import_inst(f, f.insts(block)[index], spellings)?;
        }
    }
    Ok(())
}

#[inline]
fn import_inst(f: &mut Function, inst: Inst, spellings: &Spellings) -> Result<(), Diagnostic> {
    if is_poison(f, inst) {
        f.set_attrs(inst, f.attrs(inst).annotations());
        f.set_op(inst, &ovir_core::basic::UNDEF);
        return Ok(());
    }
    let (upstream, attrs) = (f.op(inst), f.attrs(inst));
    let spelt = spellings.native(upstream, attrs).map(|native| in_place(f, inst, native));
    let native = spelt.filter(|native| has_meaning(f, inst, native));
    let is_dropped = |attr: &NamedAttr| attr.is_property && is_redundant(attr, upstream, native);
    if attrs.iter().any(is_dropped) {
        let kept = attrs.iter().filter(|attr| !is_dropped(attr)).cloned().collect();
        f.set_attrs(inst, kept);
    }
    let Some(native) = native else {
        let check = spelt.and_then(|native| check_elementwise(f, inst, native));
        let located = |why| Diagnostic::new(f.loc(inst), format!("`{}` {why}", upstream.name));
        return check.unwrap_or(Ok(())).map_err(located);
    };
    f.set_op(inst, native);
    // Where upstream gives poison any value will do, so the op may be taken to be in range.
    if native.as_pure().is_some_and(|pure| pure.poison.is_some()) {
        f.set_attr(inst, attr::IN_RANGE, Attr::Unit);
    }
    Ok(())
}

/// Whether `inst` is poison of a type that Ovir computes with. Any value may stand for it, whereas
/// the result of an unknown op would be taken to be no poison.
#[inline]
fn is_poison(f: &Function, inst: Inst) -> bool {
    let is_known =
        |ty: Type| ty.scalar().is_some() || ty.as_buffer().is_some() || ty.as_function().is_some();
    f.op(inst).name == "ub.poison"
        && matches!((f.operands(inst), f.results(inst)), ([], &[result]) if is_known(f.ty(result)))
}

/// Upstream's one yield also ends a scope.
#[inline]
fn in_place(f: &Function, inst: Inst, native: Op) -> Op {
    let parent = (native == &ovir_direct::ops::YIELD).then(|| f.parent(inst)).flatten();
    parent.and_then(|parent| f.op(parent).interface()).map_or(native, |scope: &Scope| scope.leave)
}

/// Checks an op on tensors or vectors as `native` on their elements, if those have a meaning.
fn check_elementwise(f: &Function, inst: Inst, native: Op) -> Option<Result<(), String>> {
    let element = |ty: Type| {
        let element = if let TypeData::Shaped(shaped) = ty.data() { shaped.element } else { ty };
        element.scalar().map(|_| element)
    };
    let operands: Vec<_> = f.types(f.operands(inst)).map(element).collect::<Option<_>>()?;
    let result = element(f.ty(*f.results(inst).first()?))?;
    Some(native.as_pure()?.signature.check(operands.into_iter(), result))
}

/// Whether a property of `upstream` adds nothing, given that the op becomes `native`.
#[inline]
fn is_redundant(property: &NamedAttr, upstream: Op, native: Option<Op>) -> bool {
    match (property.name, native.and_then(|native| native.upstream)) {
        (attr::VALUE, Some(_)) => false,
        (PREDICATE, Some(spelling)) => spelling.predicate.is_some(),
        _ => known(upstream.name) == Some(upstream) && says_nothing(upstream, property),
    }
}

/// Whether upstream would take `op` to be the same without `property`.
fn says_nothing(op: Op, property: &NamedAttr) -> bool {
    // These keep `fastmath<none>` apart from no flags at all.
    let has_no_default = op.name.ends_with("extf") || op.name.ends_with("truncf");
    let is_none = [&OVERFLOW_FLAGS, &FAST_MATH_FLAGS]
        .iter()
        .any(|flags| flags.inside(&property.value) == Some("none"));
    !is_own(op, property.name) || (is_none && !has_no_default)
}

/// Whether `inst` means what `native` does. An op that is simply wrong is left to the verifier.
#[inline]
fn has_meaning(f: &Function, inst: Inst, native: Op) -> bool {
    let (operands, attrs) = (f.operands(inst), f.attrs(inst));
    let all_plain = || f.types(operands).chain(f.types(f.results(inst))).all(is_plain);
    let first_is_plain = || f.types(operands).take(1).all(is_plain);
    match &native.meaning {
        Meaning::Constant => {
            all_plain()
                && !matches!(attrs.get(attr::VALUE), Some(Attr::Opaque(..) | Attr::Elements(..)))
        }
        Meaning::Pure(pure) => {
            // Upstream casts buffers elementwise, where a select only chooses between them.
            let admits_buffers = pure.signature.classes[0] == ovir_ir::TypeClass::ANY;
            let is_scalar = || f.types(operands).all(|ty| ty.scalar().is_some());
            all_plain() && (admits_buffers || is_scalar()) && !has_property(attrs, ROUNDING_MODE)
        }
        // Memory only moves its elements about, so they may be of any type.
        Meaning::Memory(_) => {
            let types = f.types(operands).chain(f.types(f.results(inst)));
            let mut buffers = types.filter_map(Type::as_buffer).peekable();
            (buffers.peek().is_some() || all_plain())
                && buffers.all(|buffer| buffer.layout.is_none())
                && !has_property(attrs, SEGMENTS)
        }
        Meaning::Global => {
            let is_known = !matches!(attrs.get(attr::INITIAL_VALUE), Some(Attr::Opaque(..)));
            is_known && attrs.ty(attr::GLOBAL_TYPE).is_none_or(is_plain)
        }
        Meaning::Switch => first_is_plain() && !has_property(attrs, ovir_core::syntax::CASE_VALUES),
        Meaning::Regions(_) if native == &ovir_direct::ops::FOR => first_is_plain(),
        Meaning::Regions(_) if native.interface::<Scope>().is_some() => {
            let blocks = f.regions(inst).iter().flat_map(|&region| f.blocks(region));
            let mut ends = blocks.filter_map(|&block| f.insts(block).last().copied());
            ends.all(|end| f.op(end).name == "scf.yield" || !f.successors(end).is_empty())
        }
        Meaning::Yield => {
            f.parent(inst).is_none_or(|parent| !matches!(f.op(parent).meaning, Meaning::Unknown))
        }
        _ => true,
    }
}

#[inline]
fn has_property(attrs: &Attrs, name: &str) -> bool {
    attrs.iter().any(|attr| attr.is_property && attr.name == name)
}

/// Whether `ty` is a number, a function, or a row-major buffer of plain types.
#[inline]
fn is_plain(ty: Type) -> bool {
    ty.scalar().is_some()
        || ty.as_function().is_some()
        || ty.as_buffer().is_some_and(|b| b.layout.is_none() && is_plain(b.element))
}
