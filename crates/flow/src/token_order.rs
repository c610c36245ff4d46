//! Checks that tokens order a function's effects exactly as their positions do.
//!
//! At each point the *latest* token is the one that was made last, if all paths agree on it. Every
//! token that is consumed must be the latest. That rules out consuming one twice on a path, and
//! also dropping an effect from the chain. What is known at a segment changes at most twice, so the
//! check is linear.

use crate::tokens::{entry_token, first_token, hands_over_token, is_begin};
use crate::verify::describe;
use crate::{Flow, Segment};
use cranelift_entity::{EntitySet, SecondaryMap};
use ovir_ir::{Choice, Diagnostic, Function, Inst, Meaning, Type, Value};

type Check = Result<(), Diagnostic>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Latest {
    NoneYet,
    Is(Value),
    /// Paths that made different tokens have met.
    Ambiguous,
}

/// Checks that a function takes a token first and gives one first, or does neither.
pub fn verify_signature(f: &Function) -> Check {
    let (params, results) = f.signature();
    let leads = |types: &[Type]| types.first() == Some(&Type::TOKEN);
    let trails = |types: &[Type]| types.iter().skip(1).any(|&ty| ty == Type::TOKEN);
    if leads(params) == leads(results) && !trails(params) && !trails(results) {
        return Ok(());
    }
    let why = "may have a token only as both its first parameter and its first result";
    Err(error(f, f.root(), why))
}

/// Checks the body of a function that has tokens.
pub fn verify_body(f: &Function, flow: &Flow) -> Check {
    flow.segments().try_for_each(|segment| check_places(f, flow, segment))?;
    let on_entry = latest_on_entry(f, flow);
    // No parameter can carry a token along an unknown op's branch, so there a chain may restart.
    let mut restarting = EntitySet::new();
    for &segment in flow.reverse_postorder() {
        let scope = flow.scope(segment).filter(|&scope| scope != segment);
        restarting.extend(scope.filter(|_| flow.is_sealed(segment)));
    }
    for &segment in flow.reverse_postorder() {
        let may_restart = flow.scope(segment).is_some_and(|scope| restarting.contains(scope));
        let mut latest = on_entry[segment].unwrap_or(Latest::NoneYet);
        for &inst in flow.insts(f, segment) {
            if let Some(token) = tokens(f, f.operands(inst)).find(|&t| Latest::Is(t) != latest) {
                return Err(stale(f, flow, inst, token));
            }
            if is_begin(f, inst) && latest != Latest::NoneYet && !may_restart {
                return Err(error(f, inst, "starts a second chain; use the latest token instead"));
            }
            latest = made_by(f, inst).map_or(latest, Latest::Is);
        }
    }
    Ok(())
}

fn error(f: &Function, inst: Inst, why: &str) -> Diagnostic {
    Diagnostic::new(f.loc(inst), format!("`{}` {why}", f.op(inst).name))
}

fn tokens(f: &Function, values: &[Value]) -> impl Iterator<Item = Value> {
    values.iter().copied().filter(|&value| f.ty(value) == Type::TOKEN)
}

/// The token that `inst` gives. That of an op with regions is a parameter of the next segment.
fn made_by(f: &Function, inst: Inst) -> Option<Value> {
    first_token(f, f.results(inst)).filter(|_| !matches!(f.op(inst).meaning, Meaning::Regions(_)))
}

/// Checks that only effects and edges handle tokens, one at a time, and that every effect does.
fn check_places(f: &Function, flow: &Flow, segment: Segment) -> Check {
    let mut params = tokens(f, flow.params(f, segment)).filter(|&p| Some(p) != entry_token(f));
    let why = match (params.next(), params.next()) {
        (_, Some(second)) => Some((second, "is a second token; a block or an op has at most one")),
        (Some(only), _) if flow.is_sealed(segment) => {
            Some((only, "is a token, which an unknown op cannot pass"))
        }
        _ => None,
    };
    if let Some((param, why)) = why {
        return Err(Diagnostic::new(f.value_loc(param), format!("{} {why}", describe(f, param))));
    }
    let exit = flow.exit(segment).filter(|(_, transfer)| transfer.choice != Choice::Unknown);
    for &inst in flow.insts(f, segment) {
        if exit.is_some_and(|(last, _)| last == inst) {
            continue;
        }
        let is_link = f.passes_token(inst) || hands_over_token(f, inst);
        if f.op(inst).is_ordered() && !is_link {
            return Err(error(f, inst, "needs a token, as others in its function have one"));
        }
        if tokens(f, f.operands(inst)).count() > usize::from(is_link) {
            return Err(error(f, inst, "cannot take a token there"));
        }
        if tokens(f, f.results(inst)).count() > usize::from(is_link || is_begin(f, inst)) {
            return Err(error(f, inst, "cannot give a token there"));
        }
    }
    Ok(())
}

fn latest_on_entry(f: &Function, flow: &Flow) -> SecondaryMap<Segment, Option<Latest>> {
    let mut on_entry = SecondaryMap::<_, Option<Latest>>::new();
    let mut has_param = EntitySet::new();
    let mut last_made = SecondaryMap::new();
    for &segment in flow.reverse_postorder() {
        let param = tokens(f, flow.params(f, segment)).next();
        has_param.extend(param.map(|_| segment));
        let is_entry = flow.scope(segment) == Some(segment);
        on_entry[segment] = param.map(Latest::Is).or(is_entry.then_some(Latest::NoneYet));
        last_made[segment] = flow.insts(f, segment).iter().rev().find_map(|&inst| made_by(f, inst));
    }
    let mut pending: Vec<_> = flow.reverse_postorder().iter().rev().copied().collect();
    while let Some(segment) = pending.pop() {
        let Some(on_exit) = last_made[segment].map(Latest::Is).or(on_entry[segment]) else {
            continue;
        };
        for next in flow.successors(segment).filter(|&next| !has_param.contains(next)) {
            let agrees = on_entry[next].is_none_or(|known| known == on_exit);
            let met = Some(if agrees { on_exit } else { Latest::Ambiguous });
            if std::mem::replace(&mut on_entry[next], met) != met {
                pending.push(next);
            }
        }
    }
    on_entry
}

/// The error for a `token` that is not the latest when `user` consumes it.
#[cold]
fn stale(f: &Function, flow: &Flow, user: Inst, token: Value) -> Diagnostic {
    let consumes = |why| error(f, user, &format!("consumes {}{why}", describe(f, token)));
    match earlier_consumer(f, flow, user, token) {
        Some(earlier) if earlier == user => consumes(" again on each trip round a loop")
            .note(f.value_loc(token), "it is made here, outside the loop"),
        Some(earlier) => {
            consumes(" a second time on one path").note(f.loc(earlier), "it is first consumed here")
        }
        None => consumes(", which is not the latest token of its chain")
            .note(f.value_loc(token), "it is made here"),
    }
}

/// Searches the paths from the definition of `token` to `user`, backwards.
fn earlier_consumer(f: &Function, flow: &Flow, user: Inst, token: Value) -> Option<Inst> {
    let consumer = |insts: &[Inst]| {
        let mut insts = insts.iter().rev().copied();
        insts.find(|&inst| f.operands(inst).contains(&token))
    };
    let start = flow.segment_of(user)?;
    let before = flow.insts(f, start).split(|&inst| inst == user).next()?;
    let (mut pending, mut seen) = (vec![(start, before)], EntitySet::new());
    while let Some((segment, insts)) = pending.pop() {
        if let Some(found) = consumer(insts) {
            return Some(found);
        }
        for incoming in flow.incoming(segment).filter(|_| flow.definer(f, token) != Some(segment)) {
            // A branch consumes a token only on the edges that pass it.
            if f.operands(incoming.inst)[incoming.edge.args.clone()].contains(&token) {
                return Some(incoming.inst);
            }
            if seen.insert(incoming.from) {
                pending.push((incoming.from, flow.insts(f, incoming.from).split_last()?.1));
            }
        }
    }
    None
}
