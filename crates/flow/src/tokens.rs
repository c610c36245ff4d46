//! Moves a function's body between the two ways of ordering effects: by position, and by a token.
//!
//! The token is one more variable, which every effect reads and then writes. [`thread`] chains the
//! effects within each segment, and leaves the joins between segments to [`ssa::promote`].
//!
//! Nothing here changes a signature. In position form a function keeps its token parameter, and
//! calls and returns keep their tokens, which then order nothing.

use crate::ssa::{self, Access, Home, Variable};
use crate::{Flow, Segment, remove_params};
use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use indexmap::IndexSet;
use ovir_ir::{Block, Destination, Function, Inst, Meaning, Memory, NewInst, Op};
use ovir_ir::{PassesContinuation, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The name that every token gets.
pub const NAME: &str = "mem";

/// Runs `work` on `f` in position form, and leaves `f` in the form that it came in.
///
/// `work` may edit `f` freely, and add ordered ops without tokens. `begin` is the op that means
/// [`Memory::Begin`].
pub fn by_position<T>(f: &mut Function, begin: Op, work: impl FnOnce(&mut Function) -> T) -> T {
    if !has_tokens(f) {
        return work(f);
    }
    let old: FxHashMap<_, _> = sites(f).collect();
    unthread(f, begin);
    let result = work(f);
    thread(f, begin);
    for (site, token) in sites(f).collect::<Vec<_>>() {
        if let Some(&old) = old.get(&site) {
            let name = f.value_name(old).unwrap_or_default().to_owned();
            f.set_value_name(token, &name);
        }
    }
    result
}

/// Links the effects of `f` anew if it holds any token, as after code was moved or copied in.
pub fn rethread(f: &mut Function, begin: Op) {
    if unthread(f, begin) {
        thread(f, begin);
    }
}

/// Each token with the place that defines it, by which its successor finds its name.
fn sites(f: &Function) -> impl Iterator<Item = (Destination, Value)> {
    f.walk_blocks().into_iter().flat_map(move |block| {
        let after = f.insts(block).iter().map(|&inst| Destination::After(inst));
        let sites = std::iter::once(Destination::Block(block)).chain(after);
        let before = std::iter::once(Destination::Block(block)).chain(sites.clone());
        sites.zip(before).filter_map(|(site, before)| {
            let token = *f.destination_params(site).iter().find(|&&v| f.ty(v) == Type::TOKEN)?;
            match site {
                // A `begin` is made anew each time.
                Destination::After(inst) if is_begin(f, inst) => Some((before, token)),
                _ => Some((site, token)),
            }
        })
    })
}

/// Whether the body of `f` holds a token.
pub fn has_tokens(f: &Function) -> bool {
    // A scan of the arena is much quicker than a walk, and nearly always settles it.
    tokens_ever_made(f).next().is_some() && sites(f).next().is_some()
}

/// The token that the caller hands to `f`.
pub fn entry_token(f: &Function) -> Option<Value> {
    first_token(f, f.params(f.entry(f.body())?))
}

/// Whether `inst` is a call or a return whose first operand is a token.
pub fn hands_over_token(f: &Function, inst: Inst) -> bool {
    matches!(f.op(inst).meaning, Meaning::Call | Meaning::Return)
        && first_token(f, f.operands(inst)).is_some()
}

/// Whether `inst` starts a chain of tokens.
pub fn is_begin(f: &Function, inst: Inst) -> bool {
    matches!(f.op(inst).meaning, Meaning::Memory(Memory::Begin))
}

pub(crate) fn first_token(f: &Function, values: &[Value]) -> Option<Value> {
    values.first().copied().filter(|&first| f.ty(first) == Type::TOKEN)
}

fn tokens_ever_made(f: &Function) -> impl Iterator<Item = Value> {
    (0..f.value_capacity()).map(Value::new).filter(|&value| f.ty(value) == Type::TOKEN)
}

/// Puts `f` in position form, and returns whether it had tokens.
///
/// The calls and returns that need a token all get the same one: the entry's, or else that of a
/// `begin` near the top.
pub fn unthread(f: &mut Function, begin: Op) -> bool {
    let Some(entry) = f.entry(f.body()).filter(|_| has_tokens(f)) else { return false };
    let mut source = entry_token(f);
    let mut inner = EntitySet::new();
    inner.extend(tokens_ever_made(f).filter(|&token| Some(token) != source));
    let carriers: Vec<_> = f.walk().filter(|&inst| carries_only_a_token(f, inst)).collect();
    remove_params(f, &Flow::new(f), |param| inner.contains(param));
    carriers.into_iter().for_each(|op| empty_idle_region(f, op));

    for block in f.walk_blocks() {
        for inst in f.take_insts(block) {
            if f.passes_token(inst) {
                let (operands, results) = f.data(inst);
                let [operands, results] = [operands, results].map(SmallVec::<[_; 8]>::from_slice);
                f.set_operands(inst, &operands);
                f.set_results(inst, &results);
            } else if hands_over_token(f, inst) {
                let token = *source.get_or_insert_with(|| create_begin(f, begin).1);
                f.operands_mut(inst)[0] = token;
            }
            if !is_begin(f, inst) {
                f.append(block, inst);
            }
        }
    }
    if let Some(first) = source.and_then(|token| f.defining_inst(token)) {
        // Were it above the pool of constants, saturation would always find those out of place.
        let mut insts = f.take_insts(entry);
        let is_constant = |&&inst: &&Inst| matches!(f.op(inst).meaning, Meaning::Constant);
        insts.insert(insts.iter().take_while(is_constant).count(), first);
        insts.into_iter().for_each(|inst| f.append(entry, inst));
    }
    true
}

fn carries_only_a_token(f: &Function, inst: Inst) -> bool {
    matches!(f.op(inst).meaning, Meaning::Regions(_)) && f.types(f.results(inst)).eq([Type::TOKEN])
}

/// Takes back the block that an empty last region got in order to yield the token, if the op may
/// go without it.
fn empty_idle_region(f: &mut Function, op: Inst) {
    let (Some(&region), Some(verify)) = (f.regions(op).last(), f.op(op).verify) else { return };
    let &[block] = f.blocks(region) else { return };
    if f.params(block).is_empty() && matches!(f.insts(block), &[end] if f.operands(end).is_empty())
    {
        f.retain_blocks(region, |_| false);
        if verify(f, op).is_err() {
            f.append_block(region, block);
        }
    }
}

/// Puts `f`, which is in position form, in token form.
///
/// A chain starts from the entry's token, or else from a `begin`. Where an unknown op branches, no
/// parameter can be added, so each segment of that scope has a chain of its own.
pub fn thread(f: &mut Function, begin: Op) {
    pass_to_continuations(f);
    let flow = Flow::new(f);
    // One variable for each scope. Unreachable code counts as one more.
    let mut scopes = IndexSet::new();
    // Each access is marked by a `begin` at the top of its segment.
    let mut accesses = SecondaryMap::<Inst, Option<Access>>::new();
    let mut bodies = SecondaryMap::<Block, Vec<Inst>>::new();
    for segment in flow.segments() {
        let (variable, _) = scopes.insert_full(flow.scope(segment));
        let insts = flow.insts(f, segment).iter().copied();
        let insts: Vec<_> = insts.filter(|&inst| !is_begin(f, inst)).collect();
        let (read, last) = chain(f, &flow, segment, &insts, begin);
        let read = read.map(|marker| (marker, Access::Read(variable)));
        let write = last.map(|token| (create_begin(f, begin).0, Access::Write(variable, token)));
        let body = &mut bodies[flow.block(segment)];
        for (marker, access) in read.into_iter().chain(write) {
            accesses[marker] = Some(access);
            body.push(marker);
        }
        body.extend(insts);
    }
    for block in f.walk_blocks() {
        f.clear_insts(block);
        bodies[block].iter().for_each(|&inst| f.append(block, inst));
    }

    let variables: Vec<_> = scopes
        .iter()
        .map(|_| Variable { ty: Type::TOKEN, name: NAME, home: Home::Scope })
        .collect();
    let promoted = ssa::promote(f, &Flow::new(f), &variables, begin, |_, inst| accesses[inst]);
    if promoted.contains(&false) {
        for block in f.walk_blocks() {
            f.retain_insts(block, |inst| !matches!(accesses[inst], Some(Access::Write(..))));
        }
    }
}

/// Gives the token to each block that is only one call's continuation, and so takes all its results.
fn pass_to_continuations(f: &mut Function) {
    let (mut edges_into, mut jumps) = (SecondaryMap::<Block, u32>::new(), Vec::new());
    for block in f.walk_blocks() {
        let successors = f.insts(block).last().map_or(&[][..], |&end| f.successors(end));
        successors.iter().for_each(|to| edges_into[to.block] += 1);
        if let (&[.., call, jump], &[to]) = (f.insts(block), successors)
            && matches!(f.op(jump).meaning, Meaning::Jump)
            && hands_over_token(f, call)
            && f.op(call).interface::<PassesContinuation>().is_some()
            && f.results(call)[1..] == *f.operands(jump)
        {
            jumps.push((call, jump, to.block));
        }
    }
    for (call, jump, to) in jumps.into_iter().filter(|&(.., to)| edges_into[to] == 1) {
        let (results, mut params) = (f.results(call).to_vec(), f.params(to).to_vec());
        params.insert(0, f.add_param(to, Type::TOKEN));
        f.set_value_name(params[0], NAME);
        f.set_params(to, &params);
        f.set_operands(jump, &results);
        f.successors_mut(jump)[0].arg_count += 1;
    }
}

/// Links the effects among `insts`, the instructions of `segment`. Gives the `begin` that stands
/// for the token on entry, if one is needed, and the token on exit, if it is known.
fn chain(
    f: &mut Function,
    flow: &Flow,
    segment: Segment,
    insts: &[Inst],
    begin: Op,
) -> (Option<Inst>, Option<Value>) {
    let mut latest = first_token(f, flow.params(f, segment));
    let mut read = None;
    for &inst in insts {
        if f.op(inst).is_ordered() || hands_over_token(f, inst) {
            let token = latest.unwrap_or_else(|| {
                let (marker, token) = create_begin(f, begin);
                read = Some(marker);
                token
            });
            match f.op(inst).is_ordered() {
                true => add_tokens(f, inst, token),
                false => f.operands_mut(inst)[0] = token,
            }
            latest = first_token(f, f.results(inst));
        }
    }
    (read, latest)
}

/// Gives `inst` `token` as a new first operand, and a new token as its first result.
pub fn add_tokens(f: &mut Function, inst: Inst, token: Value) {
    let next = f.add_result(inst, Type::TOKEN);
    f.set_value_name(next, NAME);
    let mut results = SmallVec::<[_; 8]>::from_slice(f.results(inst));
    results.rotate_right(1);
    f.set_results(inst, &results);
    let mut operands = SmallVec::<[_; 8]>::from_slice(f.operands(inst));
    operands.insert(0, token);
    f.set_operands(inst, &operands);
}

fn create_begin(f: &mut Function, begin: Op) -> (Inst, Value) {
    let inst =
        f.create(NewInst { results: &[Type::TOKEN], ..NewInst::new(begin, f.loc(f.root())) });
    f.set_value_name(f.result(inst), NAME);
    (inst, f.result(inst))
}
