//! The reference lowering, which gives the dialect its meaning: each tile becomes a slot, each op a
//! loop over lanes, and each launch a call of a function that loops over the grid.
//!
//! It is as plain as can be. The interpreter then runs a kernel op by op, with all its checks.

mod grid;
mod lanes;
mod slots;

use ovir_ir::{Diagnostic, Function, Inst, Module, Target, Type, TypeData};
use ovir_mem::Purpose;
use ovir_pass::{Changed, Pass, PassDef};
use rayon::prelude::*;

pub fn pass() -> PassDef {
    PassDef::new("lower-tiles", "Lowers tiles to loops over their lanes.", &[], |options| {
        let target = options.context.target.clone();
        Pass::module(move |module, _| lower(module, &*target))
    })
}

fn lower(module: &mut Module, target: &dyn Target) -> Result<Changed, Diagnostic> {
    let first = module.functions.par_iter().find_map_first(|f| Some((f, first_use(f)?)));
    let Some((f, inst)) = first else { return Ok(Changed::No) };
    if !target.takes_tiles() {
        let why = "this output format has no tiles or kernels; emit `ovir`, `ptx` or `llvm`";
        return Err(Diagnostic::new(f.loc(inst), why));
    }
    // That leaves no tokens, and no tuples that could hold a tile.
    ovir_mem::lower(module, Purpose::Run, target)?;
    grid::lower(module)?;
    let failure = module.functions.par_iter_mut().find_map_first(|f| slots::lower(f).err());
    failure.map_or(Ok(Changed::Yes), Err)
}

/// The first instruction that is of this dialect or has to do with a tile.
fn first_use(f: &Function) -> Option<Inst> {
    let is_use = |&inst: &Inst| {
        f.op(inst).name.starts_with("tile.") && crate::ops::OPS.contains(&f.op(inst))
            || f.types(f.results(inst)).any(mentions_tile)
    };
    let (params, results) = f.signature();
    if params.iter().chain(results).copied().any(mentions_tile) {
        return Some(f.root());
    }
    // Going through the arena is much quicker than a walk.
    f.all_insts().find(is_use).and_then(|_| f.walk().find(is_use))
}

#[inline]
fn mentions_tile(ty: Type) -> bool {
    let any = |types: &[Type]| types.iter().copied().any(mentions_tile);
    match ty.data() {
        TypeData::Function { params, results } => any(params) || any(results),
        TypeData::Tuple(fields) => any(fields),
        _ => ty.is_tile() || ty.cell().is_some_and(mentions_tile),
    }
}
