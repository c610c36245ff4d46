//! The edits that change a function's type, and its calls with it.

use super::Sites;
use super::ops::computed;
use super::patch::{Number, Patch};
use ovir_ir::{Block, Function, Inst, Linkage, Meaning, Module, NewInst};
use ovir_ir::{Port, Retyping, Type, Value};

/// How many callers up a new result type is passed.
const RETYPING_DEPTH: usize = 3;

fn unchanged(f: &Function) -> Retyping {
    let (params, results) = f.signature();
    Retyping { params: Port::kept(params).collect(), results: Port::kept(results).collect() }
}

fn kept(values: &[Value], ports: &[Port]) -> Vec<Value> {
    ports.iter().filter_map(|port| values.get(port.origin?)).copied().collect()
}

fn dropped(values: &[Value], ports: &[Port]) -> Vec<(usize, Value)> {
    let is_kept = |index| ports.binary_search_by_key(&Some(index), |port| port.origin).is_ok();
    values.iter().copied().enumerate().filter(|&(index, _)| !is_kept(index)).collect()
}

pub fn drop_params(module: &mut Module, sites: &mut Sites) {
    drop_ports(module, sites, |retyping| &mut retyping.params);
}

pub fn drop_results(module: &mut Module, sites: &mut Sites) {
    drop_ports(module, sites, |retyping| &mut retyping.results);
}

/// A result that goes becomes 0. So does a parameter, unless the first call passes another constant.
fn drop_ports(module: &mut Module, sites: &mut Sites, side: fn(&mut Retyping) -> &mut Vec<Port>) {
    let Ok(linkage) = Linkage::new(module) else { return };
    let (mut retypings, mut constant_args) = (Vec::new(), Vec::<Vec<_>>::new());
    for (index, f) in module.functions.iter().enumerate() {
        let mut retyping = unchanged(f);
        let is_fixed = |port: &Port| port.ty == Type::TOKEN || linkage.is_value(index);
        side(&mut retyping).retain(|port| is_fixed(port) || !sites.pick());
        retypings.push(retyping);
        let args = linkage.calls_to(index).iter().take(1).flat_map(|call| {
            let caller = module.unit(call.unit);
            caller.operands(call.inst).iter().map(|&arg| caller.constant(arg))
        });
        constant_args.push(args.collect());
    }
    for unit in 0..=module.functions.len() {
        Patch::apply(module.unit_mut(unit), sites.staples, |patch| {
            for &(call, callee) in linkage.calls_in(unit) {
                narrow_call(patch, call, &retypings[callee]);
            }
            if let Some(own) = unit.checked_sub(1) {
                narrow_function(patch, &retypings[own], &constant_args[own]);
            }
        });
    }
}

fn narrow_call(patch: &mut Patch<'_>, call: Inst, retyping: &Retyping) {
    for (_, result) in dropped(patch.f.results(call), &retyping.results) {
        patch.cut_out(result, call, Number::Zero);
    }
    let f = &mut *patch.f;
    f.set_operands(call, &kept(f.operands(call), &retyping.params));
    f.set_results(call, &kept(f.results(call), &retyping.results));
    retyping.apply(f, call);
}

fn narrow_function(patch: &mut Patch<'_>, retyping: &Retyping, args: &[Option<u64>]) {
    let f = &mut *patch.f;
    if *retyping == unchanged(f) {
        return;
    }
    retyping.apply(f, f.root());
    for exit in f.returns() {
        f.set_operands(exit, &kept(f.operands(exit), &retyping.results));
    }
    let Some(entry) = f.entry(f.body()) else { return };
    let (first, params) = (f.insts(entry)[0], f.params(entry).to_vec());
    f.set_params(entry, &kept(&params, &retyping.params));
    for (index, param) in dropped(&params, &retyping.params) {
        let ty = patch.f.ty(param);
        let value = match args.get(index) {
            Some(&Some(bits)) => patch.constant(first, ty, bits),
            _ => patch.stand_in(first, ty, Number::Zero),
        };
        patch.replaced.replace(param, value);
    }
}

/// Runs `edit` on each function that has a body and that nothing calls.
fn in_uncalled(module: &mut Module, mut edit: impl FnMut(&mut Function, Block)) {
    let Ok(linkage) = Linkage::new(module) else { return };
    for (index, f) in module.functions.iter_mut().enumerate() {
        let is_uncalled = linkage.calls_to(index).is_empty() && !linkage.is_value(index);
        if let Some(entry) = f.entry(f.body()).filter(|_| is_uncalled) {
            edit(f, entry);
        }
    }
}

/// Ends a function that returns something after the picked values of its entry, and returns those.
/// A wrong value then need not travel through the rest to be seen.
pub fn return_early(module: &mut Module, sites: &mut Sites) {
    let ret = sites.staples.ret;
    in_uncalled(module, |f, entry| {
        let results = f.signature().1;
        if results.is_empty() || results.contains(&Type::TOKEN) {
            return;
        }
        let values = f.insts(entry).iter().filter_map(|&inst| computed(f, inst));
        let operands: &Vec<_> = &values.filter(|_| sites.pick()).collect();
        let Some(last) = operands.last().and_then(|&value| f.defining_inst(value)) else { return };
        while f.insts(entry).last() != Some(&last) {
            f.pop_inst(entry);
        }
        f.add(entry, NewInst { operands, ..NewInst::new(ret, f.loc(last)) });
        f.retain_blocks(f.body(), |block| block == entry);
        let results = f.types(operands).map(Port::new).collect();
        Retyping { results, ..unchanged(f) }.apply(f, f.root());
    });
}

/// Turns a value into a parameter, which unlike a constant an optimizer knows nothing about.
pub fn add_params(module: &mut Module, sites: &mut Sites) {
    let staples = sites.staples;
    in_uncalled(module, |f, entry| {
        let mut retyping = unchanged(f);
        Patch::apply(f, staples, |patch| {
            for inst in patch.insts() {
                if let Some(value) = computed(patch.f, inst).filter(|_| sites.pick()) {
                    let param = patch.f.add_param(entry, patch.f.ty(value));
                    retyping.params.push(Port::new(patch.f.ty(value)));
                    patch.replaced.replace(value, param);
                    patch.removed.insert(inst);
                }
            }
        });
        retyping.apply(f, f.root());
    });
}

/// Prints or returns an operand of a pure op in the place of its result, whatever its type.
pub fn look_past(module: &mut Module, sites: &mut Sites) {
    sites.in_each(module, |patch, sites| {
        for inst in patch.insts() {
            let f = &mut *patch.f;
            if !matches!(f.op(inst).meaning, Meaning::Print | Meaning::Return) {
                continue;
            }
            for index in 0..f.operands(inst).len() {
                let maker = f.defining_inst(f.operands(inst)[index]);
                let maker = maker.filter(|&maker| f.op(maker).as_pure().is_some());
                let inner = maker.map_or(&[][..], |maker| f.operands(maker)).iter().copied();
                let picked: Vec<_> =
                    inner.filter(|&value| f.constant(value).is_none() && sites.pick()).collect();
                if let Some(&value) = picked.first() {
                    f.operands_mut(inst)[index] = value;
                }
            }
        }
    });
    (0..RETYPING_DEPTH).for_each(|_| follow_returns(module));
}

/// Gives each function and its calls the result types of its first return.
fn follow_returns(module: &mut Module) {
    let Ok(linkage) = Linkage::new(module) else { return };
    for index in 0..module.functions.len() {
        let f = &mut module.functions[index];
        let Some(&exit) = f.returns().first() else { continue };
        let types: Vec<_> = f.types(f.operands(exit)).collect();
        Retyping { results: Port::kept(&types).collect(), ..unchanged(f) }.apply(f, f.root());
        for call in linkage.calls_to(index) {
            let caller = module.unit_mut(call.unit);
            let results = caller.results(call.inst).to_vec();
            results.into_iter().zip(&types).for_each(|(value, &ty)| caller.set_type(value, ty));
        }
    }
}
