//! Bril in and out, judged by the interpreter.

mod imports;
mod random;
mod reading;
mod recipes;
mod tuning;
mod writing;

use ovir_interp::{Limits, Program, Stop};
use ovir_ir::{Diagnostic, Module, Registry, Sources};

/// Reads and verifies `text` in the format that `name` ends with. An error has its position.
fn read_named(name: &str, text: &str) -> Result<Module, String> {
    let mut sources = Sources::default();
    let source = sources.add(name, text).unwrap();
    let module = match name.ends_with(".json") {
        true => ovir_bril::read_json(&source, &mut sources),
        false => ovir_bril::read_text(&source, &mut sources),
    };
    let module = module.map_err(|error| located(&error, &sources))?;
    ovir_flow::verify(&module).unwrap();
    Ok(module)
}

fn located(error: &Diagnostic, sources: &Sources) -> String {
    let position = sources.position(error.loc).expect("every error has a location");
    format!("{}:{}: {error}", position.line, position.column)
}

fn read(text: &str) -> Module {
    read_named("test.bril", text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// Reads Ovir's own text.
fn read_ovir(text: &str) -> (Module, Sources) {
    let mut registry = Registry::default();
    registry.register(ovir_core::ops().chain(ovir_mem::ops()).chain(ovir_direct::ops())).unwrap();
    let mut sources = Sources::default();
    let module = ovir_syntax::parse(&sources.add("test.ovir", text).unwrap(), &registry);
    let module = module.unwrap_or_else(|error| panic!("{}\n{text}", located(&error, &sources)));
    ovir_flow::verify(&module).unwrap();
    (module, sources)
}

/// Ovir's generic text for a `@main` with no result. Its parameters are `%p0`, `%p1` and so on.
fn ovir_main(params: &[&str], body: &str) -> String {
    let named: Vec<_> = params.iter().enumerate().map(|(i, ty)| format!("%p{i}: {ty}")).collect();
    let (types, named) = (params.join(", "), named.join(", "));
    format!(
        "\"core.func\"() <{{sym_name = \"main\", function_type = ({types}) -> ()}}> ({{\n\
         ^entry({named}):\n{body}\n\"core.return\"() : () -> ()\n}}) : () -> ()"
    )
}

/// Writes `module` as text and reads that back.
fn rewritten(module: &Module) -> Module {
    read(&ovir_bril::write_text(module).unwrap())
}

/// What `@main` prints, and how many instructions it runs or why it stops.
fn run(module: &Module, args: &[&str]) -> (String, Result<u64, Stop>) {
    let program = Program::new(module).unwrap();
    let main = program.entry("main").unwrap();
    let limits = Limits { steps: 2000, ..Limits::default() };
    let mut printed = Vec::new();
    let outcome = main.run(&main.parse_args(args).unwrap(), &limits, &mut printed);
    (String::from_utf8(printed).unwrap(), outcome.map(|outcome| outcome.executed))
}

/// A run on one line.
fn summary(module: &Module, args: &[&str]) -> String {
    let (printed, outcome) = run(module, args);
    let printed = printed.trim_end().replace('\n', ", ");
    match outcome {
        Ok(executed) => format!("[{printed}] in {executed}"),
        Err(stop) => format!("[{printed}] then {stop}"),
    }
}
