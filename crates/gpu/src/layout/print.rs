//! The `layout` pass, which shows the plan of each kernel in its text.

use super::{Layout, Plan, WARP_BITS, bits, width};
use crate::assume::{self, Assumption};
use ovir_flow::{flatten, is_transparent, tokens::by_position};
use ovir_ir::{Attr, Diagnostic, Function, NamedAttr, Type};
use ovir_pass::{Changed, Pass, PassDef};

const LAYOUT: &str = "gpu.layout";

pub fn pass() -> PassDef {
    let doc = "Spreads each kernel's tiles over warps, threads and registers, and notes how.";
    PassDef::new("layout", doc, &[], |options| {
        let staples = options.context.staples();
        Pass::module(move |module, _| {
            let (kernels, mut changed) = (assume::kernels(module), Changed::No);
            for f in module.functions.iter_mut().filter(|f| is_transparent(f)) {
                let is_done = f.walk().any(|inst| f.attrs(inst).has(LAYOUT));
                if let Some(assumptions) = f.name().and_then(|name| kernels.get(&name))
                    && !is_done
                {
                    changed |= by_position(f, staples.begin, |f| {
                        Ok(Changed::from(flatten(f, staples, |_, _| true) > 0)
                            | note(f, assumptions)?)
                    })?;
                }
            }
            Ok(changed)
        })
    })
}

fn note(f: &mut Function, assumptions: &[Assumption]) -> Result<Changed, Diagnostic> {
    let (plan, mut changed) = (Plan::new(f, assumptions)?, Changed::No);
    for inst in f.walk().collect::<Vec<_>>() {
        let values = f.results(inst).iter().chain(f.operands(inst));
        let layouts = plan.runs(f, inst);
        let mut tiles = values.map(|&value| f.ty(value)).filter(|ty| ty.is_tile());
        let is_laid_out = |ty: &Type| layouts.iter().all(|l| l.size == super::lane_count(*ty));
        let Some(ty) = tiles.find(is_laid_out).filter(|_| !layouts.is_empty()) else { continue };
        let texts: Vec<_> = layouts.iter().map(|&l| describe(l, ty, plan.threads)).collect();
        let value = Attr::string(&texts.join("; "));
        let note = NamedAttr { name: LAYOUT, value, is_property: false };
        f.set_attrs(inst, f.attrs(inst).iter().cloned().chain([note]).collect());
        changed = Changed::Yes;
    }
    Ok(changed)
}

/// For each bit, the step that it takes: `c4` is four columns, `r8` is eight rows, and `_` is none.
fn describe(layout: Layout, ty: Type, threads: u32) -> String {
    let step = |base: u32| match base {
        0 => " _".into(),
        _ if base < width(ty) => format!(" c{base}"),
        _ => format!(" r{}", base / width(ty)),
    };
    let (within, across) = layout.bases[..threads.ilog2() as usize].split_at(WARP_BITS);
    let registers: Vec<_> = bits(layout.register_bits()).collect();
    let groups = [("registers", &registers[..]), ("threads", within), ("warps", across)];
    let group = |(name, bases): (&str, &[u32])| {
        (!bases.is_empty()).then(|| bases.iter().fold(name.to_owned(), |text, &b| text + &step(b)))
    };
    groups.into_iter().filter_map(group).collect::<Vec<_>>().join(", ")
}
