//! Finds ops by the names that rule files and cost files give them.

use ovir_ir::{Meaning, Op, Registry, did_you_mean};

/// What an op's name starts with, if a file gives it no prefix.
const DEFAULT_PREFIX: &str = "core.";

/// The shortest name of `op` in a file.
pub fn short(op: Op) -> &'static str {
    op.name.strip_prefix(DEFAULT_PREFIX).unwrap_or(op.name)
}

/// The op of Ovir's own called `name`. An error suggests one that `is_wanted`, or one of `keywords`.
pub fn find(
    registry: &Registry,
    name: &str,
    is_wanted: fn(&Op) -> bool,
    keywords: &[&'static str],
) -> Result<Op, String> {
    let found = match name.contains('.') {
        true => registry.get(name),
        false => registry.get(&[DEFAULT_PREFIX, name].concat()),
    };
    let wanted = || registry.ops().filter(is_wanted);
    let Some(op) = found else {
        let known = wanted().flat_map(|op| [op.name, short(op)]).chain(keywords.iter().copied());
        let has_prefix = name.contains('.');
        let mut hint = did_you_mean(name, known.filter(|known| known.contains('.') || !has_prefix));
        if hint.is_empty() && has_prefix {
            hint = "; if a rule file defines it, that definition must come first".into();
        }
        return Err(format!("unknown op `{name}`{hint}"));
    };
    let mirrors = |native: &Op| native.upstream.is_some_and(|upstream| upstream.name == name);
    match (!is_wanted(&op)).then(|| wanted().find(mirrors)).flatten() {
        Some(native) => Err(format!(
            "name Ovir's own ops, such as `{}` for `{name}`; see `ovir list ops`",
            short(native)
        )),
        None => Ok(op),
    }
}

/// The op called `name`, if a term may apply it: it has a signature or is a call.
pub fn in_term(registry: &Registry, name: &str) -> Result<Op, String> {
    let is_usable = |op: &Op| match &op.meaning {
        Meaning::Lanes(lanes) => crate::shapes::may_stand_in_rule(lanes),
        meaning => op.signature().is_some() || matches!(meaning, Meaning::Call),
    };
    let op = find(registry, name, is_usable, &["bits"])?;
    let subject = match &op.meaning {
        _ if is_usable(&op) => return Ok(op),
        Meaning::Constant => return Err("a constant is written as a literal or as `#c`".into()),
        Meaning::Memory(_) => {
            let usable = registry.ops().filter(is_usable);
            let siblings = usable.filter(|other| other.dialect() == op.dialect());
            let siblings = siblings.map(|op| op.name).collect::<Vec<_>>().join("`, `");
            return Err(format!("rules about memory can use `{siblings}`, but not `{name}`"));
        }
        Meaning::Lanes(_) => "reductions or the numbers of lanes",
        Meaning::Ambient => "the grid",
        Meaning::Tuple | Meaning::Extract => "tuples",
        Meaning::FunctionValue | Meaning::CallValue => "function values",
        _ => "effects or control flow",
    };
    Err(format!("rules cannot be about {subject}, so `{name}` cannot stand in one"))
}
