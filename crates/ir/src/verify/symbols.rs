//! Checks each use of a symbol against its definition.

use super::{Check, passes, same_type, shape::missing};
use crate::linkage::is_in_inner_symbol;
use crate::{Function, Inst, Launches, Meaning, Memory, Symbol, Symbols, Type, Value, attr};

/// `anchor` is the place of `f` in the shell, or `None` for the shell itself.
#[inline]
pub(super) fn check(f: &Function, inst: Inst, anchor: Option<Inst>, symbols: &Symbols) -> Check {
    let (key, type_key, kind) = match f.op(inst).meaning {
        Meaning::Call => (attr::CALLEE, attr::FUNCTION_TYPE, "function"),
        Meaning::FunctionValue => (attr::VALUE, attr::FUNCTION_TYPE, "function"),
        Meaning::Memory(Memory::GlobalAddress) => (attr::GLOBAL_NAME, attr::GLOBAL_TYPE, "global"),
        Meaning::Unknown if f.op(inst).interface::<Launches>().is_some() => {
            (attr::KERNEL, attr::FUNCTION_TYPE, "function")
        }
        _ => return Ok(()),
    };
    let name = f.attrs(inst).text(key).ok_or_else(|| missing(key, "a symbol"))?;
    let def = symbols.resolve(anchor.unwrap_or(inst), name);
    let ty = def.and_then(|def| symbols.type_of(def, type_key));
    let check = match ty.map(|ty| (ty, ty.as_function())) {
        None => Err(format!("names `@{name}`, which is not a {kind} of this module")),
        Some((_, Some(signature))) if key == attr::VALUE => check_value(f, inst, name, signature),
        Some((_, Some(signature))) if key == attr::KERNEL => check_call(
            f,
            f.operands(inst).get(Launches::AXES..).unwrap_or_default(),
            &[],
            signature,
        ),
        Some((ty, _)) if key != attr::CALLEE => same_type("a result", f.ty(f.result(inst)), ty),
        Some((_, signature)) => {
            check_call(f, f.operands(inst), f.results(inst), signature.unwrap_or_default())
        }
    };
    // A module inside a function has symbols of its own, which are carried through unread.
    check.or_else(|error| match anchor {
        Some(_) if is_in_inner_symbol(f, inst) => Ok(()),
        _ => Err(error),
    })
}

/// Checks the captures and the type of a value of the function `name`.
fn check_value(
    f: &Function,
    inst: Inst,
    name: Symbol,
    (params, results): (&[Type], &[Type]),
) -> Check {
    let captures: Vec<_> = f.types(f.operands(inst)).collect();
    if captures.contains(&Type::TOKEN) {
        return Err("cannot capture a token".into());
    }
    if params.contains(&Type::TOKEN) {
        return Err(format!("names `@{name}`, which takes a token, and so cannot be a value"));
    }
    let rest = params.strip_prefix(&captures[..]).ok_or_else(|| {
        let [captures, params] = [&captures[..], params].map(Type::list);
        format!("captures {captures} as the first parameters of `@{name}`, which takes {params}")
    })?;
    same_type("a result", f.ty(f.result(inst)), Type::function(rest.into(), results.into()))
}

pub(super) fn check_call(
    f: &Function,
    args: &[Value],
    given: &[Value],
    (params, results): (&[Type], &[Type]),
) -> Check {
    passes(f, args, params.iter().copied(), "to a function that takes")?;
    if f.types(given).eq(results.iter().copied()) {
        return Ok(());
    }
    let found: Vec<_> = f.types(given).collect();
    Err(format!(
        "expects {} from a function that returns {}",
        Type::list(&found),
        Type::list(results)
    ))
}
