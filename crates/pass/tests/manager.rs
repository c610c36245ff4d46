//! The order in which the manager runs passes, and when it stops.

use ovir_ir::{Attr, Attrs, Diagnostic, Function, Loc, MODULE, Module, Sources, attr};
use ovir_pass::{
    Catalog, Changed, FIXPOINT_LIMIT, Manager, OptionDef, Pass, PassDef, Pipeline, PipelineDef,
};

const UP_TO: OptionDef = OptionDef::count("up-to", u32::MAX, "");

fn name(f: &Function) -> &'static str {
    f.name().map_or("", |name| name.as_str())
}

fn rename(f: &mut Function, name: &str) {
    f.set_attrs(f.root(), Attrs::property(attr::SYM_NAME, Attr::string(name)));
}

fn names(module: &Module) -> Vec<&'static str> {
    module.functions.iter().map(name).collect()
}

/// Passes that leave their marks in the names of functions. The shell has no name.
fn catalog() -> Catalog {
    let grow = PassDef::new("grow", "", &[UP_TO], |options| {
        let limit = options.count(&UP_TO) as usize;
        Pass::function(move |f, stats| {
            let grows = (1..limit).contains(&name(f).len());
            if grows {
                rename(f, &format!("{}+", name(f)));
                stats.add("grown", 1);
            }
            Ok(grows.into())
        })
    });
    let rotate = PassDef::new("rotate", "", &[], |_| {
        Pass::module(|module, _| {
            let old = names(module);
            let next = old.iter().cycle().skip(1);
            module.functions.iter_mut().zip(next).for_each(|(f, name)| rename(f, name));
            Ok(Changed::Yes)
        })
    });
    let trim = PassDef::new("trim", "", &[], |_| {
        Pass::module(|module, _| {
            let long = module.functions.iter_mut().filter(|f| name(f).len() > 2);
            Ok((long.map(|f| rename(f, &name(f)[..1])).count() > 0).into())
        })
    });
    let fail = PassDef::new("fail", "", &[], |_| {
        Pass::function(|f, _| match name(f) {
            "" => Ok(Changed::No),
            name => Err(Diagnostic::new(Loc::UNKNOWN, name)),
        })
    });
    let mut catalog = Catalog::default();
    [grow, rotate, trim, fail].into_iter().for_each(|pass| catalog.add_pass(pass).unwrap());
    catalog.add_pipeline(PipelineDef { name: "twice", doc: "", text: "grow,grow" }).unwrap();
    catalog
}

/// Runs `text` on the functions `a` and `bbb`, and gives their new names.
fn run(manager: &mut Manager<'_>, text: &str) -> Result<Vec<&'static str>, String> {
    let source = Sources::default().add("pipeline", text).unwrap();
    let pipeline = Pipeline::parse(&source, &catalog()).map_err(|error| error.message)?;
    let mut module = Module::new(Loc::UNKNOWN);
    for name in ["a", "bbb"] {
        let mut f = Function::new(&MODULE, Attrs::EMPTY, Loc::UNKNOWN);
        rename(&mut f, name);
        module.add_function(f);
    }
    manager.run(&pipeline, &mut module).map_err(|error| error.to_string())?;
    Ok(names(&module))
}

/// Watching each pass keeps the manager from fusing them, which must change nothing.
#[track_caller]
fn check(text: &str, expected: Result<[&str; 2], &str>) {
    let expected = expected.map(Vec::from).map_err(String::from);
    assert_eq!(run(&mut Manager::default(), text), expected);
    let mut watching = Manager { after_pass: Some(&mut |_, _| Ok(())), ..Manager::default() };
    assert_eq!(run(&mut watching, text), expected);
}

#[test]
fn a_module_pass_runs_between_the_function_passes_around_it() {
    check("grow{up-to=2},rotate,twice", Ok(["bbb++", "a+++"]));
}

#[test]
fn a_named_pipeline_hands_its_options_to_its_passes() {
    check("twice{up-to=2},grow", Ok(["a++", "bbb+"]));
    check("twice{up-too=2}", Err("`twice` has no option `up-too`; did you mean `up-to`?"));
}

#[test]
fn a_fixpoint_runs_until_no_function_changes() {
    check("fixpoint(grow{up-to=4})", Ok(["a+++", "bbb+"]));
    check("fixpoint(fixpoint(grow{up-to=2}),grow{up-to=3}),fixpoint()", Ok(["a++", "bbb"]));
}

#[test]
fn a_fixpoint_that_never_settles_stops_at_its_limit() {
    let [a, b] = ["a", "bbb"].map(|name| name.to_owned() + &"+".repeat(FIXPOINT_LIMIT));
    check("fixpoint(grow)", Ok([&a, &b]));
    check("fixpoint(rotate,grow,rotate)", Ok([&a, &b]));
    check("fixpoint{rounds=2}(grow)", Ok(["a++", "bbb++"]));
}

#[test]
fn an_if_runs_once_where_any_of_its_test_changed_something() {
    check("if(grow{up-to=2},grow)", Ok(["a++", "bbb"]));
    check("if((grow{up-to=0},grow{up-to=3}),grow)", Ok(["a++", "bbb"]));
}

#[test]
fn the_error_is_that_of_the_first_function() {
    check("grow,fail,grow", Err("fail: a+"));
}

#[test]
fn a_watcher_sees_each_pass_and_can_stop_the_run() {
    let mut seen = Vec::new();
    let watch = &mut |pass, module: &Module| {
        seen.push((pass, names(module)[0]));
        if pass == "rotate" { Err(Diagnostic::new(Loc::UNKNOWN, "broken")) } else { Ok(()) }
    };
    let mut manager = Manager { after_pass: Some(watch), ..Manager::default() };
    assert_eq!(run(&mut manager, "twice,rotate,grow"), Err("rotate: broken".into()));
    assert_eq!(seen, [("grow", "a+"), ("grow", "a++"), ("rotate", "bbb++")]);
}

#[test]
fn counters_add_up_over_functions_and_uses() {
    let mut manager = Manager { wants_stats: true, ..Manager::default() };
    run(&mut manager, "twice,rotate,grow").unwrap();
    assert_eq!(manager.report.passes["grow"].counts().collect::<Vec<_>>(), [("grown", 6)]);
}

#[test]
fn passes_and_pipelines_share_their_names() {
    for name in ["grow", "twice", "fixpoint"] {
        let pass = PassDef::new(name, "", &[], |_| Pass::module(|_, _| Ok(Changed::No)));
        assert_eq!(catalog().add_pass(pass).unwrap_err().0, name);
        let pipeline = PipelineDef { name, doc: "", text: "" };
        assert_eq!(catalog().add_pipeline(pipeline).unwrap_err().0, name);
    }
}

#[test]
fn deep_nesting_is_an_error() {
    check(&"fixpoint(".repeat(100_000), Err("the pipeline nests past its limit of 32"));
}

#[test]
fn a_while_over_the_module_goes_on_only_with_what_its_test_edited() {
    check("while(trim,grow{up-to=2})", Ok(["a", "b+"]));
}
