//! `stage-shared`: copies the operands of each `dot` to shared memory.
//!
//! A copy stands right after its operand's definition, so all that multiply by one tile share one
//! copy, and a loop does not copy again what it does not change.

use super::rings::Rings;
use super::{BufferInfo, count_uses, name_after};
use crate::ops::{DOT, LOAD, TO_SHARED, TRANSPOSE};
use cranelift_entity::SecondaryMap;
use indexmap::IndexSet;
use ovir_flow::{Edit, Flow, Point};
use ovir_ir::{Builder, Function, Inst, Op, Staples, Type, Value};
use ovir_pass::Changed;
use rustc_hash::{FxBuildHasher, FxHashMap};

pub fn stage_shared(f: &mut Function, staples: Staples) -> Changed {
    transpose_pointers(f, staples) | copy_factors(f, staples) | Rings::separate(f, staples).1
}

fn dots(f: &Function) -> Vec<Inst> {
    f.walk().filter(|&inst| f.op(inst) == &DOT).collect()
}

fn factors(f: &Function) -> IndexSet<Value, FxBuildHasher> {
    dots(f).into_iter().flat_map(|dot| &f.operands(dot)[..2]).copied().collect()
}

/// Makes a factor that is the transpose of a load into a load through transposed pointers, which
/// can go straight to shared memory.
fn transpose_pointers(f: &mut Function, staples: Staples) -> Changed {
    let uses = count_uses(f, f.walk());
    let made_by = |op: Op, value| f.defining_inst(value).filter(|&inst| f.op(inst) == op);
    let pair = |factor| {
        let transpose = made_by(&TRANSPOSE, factor)?;
        let loaded = Some(f.operands(transpose)[0]).filter(|&loaded| uses[&loaded] == 1)?;
        Some((made_by(&LOAD, loaded)?, transpose))
    };
    let pairs: Vec<_> = factors(f).into_iter().filter_map(pair).collect();
    let mut edit = Edit::new(f, staples);
    for &(load, transpose) in &pairs {
        let (loaded, factor) = (edit.f.result(load), edit.f.result(transpose));
        let (mut operands, ty) = (edit.f.operands(load).to_vec(), edit.f.ty(factor));
        edit.build(Point::before(load), |b| {
            operands.iter_mut().for_each(|operand| *operand = transposed(b, staples, *operand, ty));
        });
        edit.f.set_operands(load, &operands);
        edit.f.set_type(loaded, ty);
        edit.replaced.replace(factor, loaded);
        edit.removed.insert(transpose);
    }
    edit.finish();
    Changed::from(!pairs.is_empty())
}

fn transposed(b: &mut Builder<'_>, staples: Staples, tile: Value, like: Type) -> Value {
    let ty = like.with_element(b.f.ty(tile).element());
    match b.f.constant(tile) {
        Some(bits) => b.constant(staples.constant, ty, bits),
        None => b.value(&TRANSPOSE, &[tile], ty),
    }
}

fn copy_factors(f: &mut Function, staples: Staples) -> Changed {
    let (flow, dots) = (Flow::new(f), dots(f));
    let (info, mut factors) = (BufferInfo::new(f, &flow), factors(f));
    factors.retain(|&factor| info.reference(factor).is_none());
    let mut after = SecondaryMap::<Value, Option<Point>>::new();
    for &segment in flow.reverse_postorder() {
        let top = Point::top_of(f, &flow, segment);
        flow.params(f, segment).iter().for_each(|&param| after[param] = Some(top));
        for pair in flow.insts(f, segment).windows(2) {
            let next = Point::before(pair[1]);
            f.results(pair[0]).iter().for_each(|&result| after[result] = Some(next));
        }
    }
    let mut edit = Edit::new(f, staples);
    let mut copies = FxHashMap::default();
    for (factor, point) in factors.into_iter().filter_map(|factor| Some((factor, after[factor]?))) {
        let loc = edit.f.value_loc(factor);
        let (insts, copy) = edit.draft(loc, |b| b.value(&TO_SHARED, &[factor], b.f.ty(factor)));
        edit.insert(point, insts);
        name_after(edit.f, copy, factor, "shared");
        copies.insert(factor, copy);
    }
    for dot in dots {
        for factor in &mut edit.f.operands_mut(dot)[..2] {
            *factor = *copies.get(factor).unwrap_or(factor);
        }
    }
    edit.finish();
    Changed::from(!copies.is_empty())
}
