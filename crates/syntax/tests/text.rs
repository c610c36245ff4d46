//! The language apart from any dialect: numbers, names, aliases and diagnostics.

use expect_test::expect;
use ovir_ir::{Attr, Attrs, Diagnostic, Loc, Module, NewInst, Registry, Scalar, Sources, Type};
use ovir_syntax::{PrintOptions, render};
use proptest::prelude::*;

fn parse(text: &str) -> Result<Module, String> {
    let mut sources = Sources::default();
    let source = sources.add("in", text).unwrap();
    ovir_syntax::parse(&source, &Registry::default())
        .map_err(|error| render(&error, &sources, false))
}

fn print(module: &Module) -> String {
    ovir_syntax::print(module, PrintOptions::default(), &Sources::default())
}

fn with_attr(attr: &str) -> String {
    format!("module attributes {{x.a = {attr}}} {{}}")
}

fn attr_of(module: &Module) -> Attr {
    module.shell.attrs(module.shell.root())[0].value.clone()
}

fn reads_back(attr: Attr) -> bool {
    let mut module = Module::new(Loc::UNKNOWN);
    module.shell.set_attrs(module.shell.root(), Attrs::property("x.a", attr.clone()));
    attr_of(&parse(&print(&module)).unwrap()) == attr
}

#[test]
fn floats_round_once() {
    // Each is within an `f64`'s rounding error of a tie between two floats of its type.
    let cases = [
        ("1.000000059604644775390625", Type::F32, 0x3F80_0000),
        ("1.0000000596046447753906250001", Type::F32, 0x3F80_0001),
        ("1.0000001788139343261718749999", Type::F32, 0x3F80_0001),
        ("1.00048828125000000000001", Type::F16, 0x3C01),
        ("65519.99999999999999999", Type::F16, 0x7BFF),
        ("65520.0", Type::F16, 0x7C00),
        ("-100.390625000000000000001e-2", Type::BF16, 0xBF81),
    ];
    for (literal, ty, bits) in cases {
        let module = parse(&with_attr(&format!("{literal} : {ty}"))).unwrap();
        assert_eq!(attr_of(&module), Attr::Number(bits, ty), "{literal}");
    }
}

#[test]
fn every_half_float_reads_back() {
    for ty in [Type::F16, Type::BF16] {
        assert!(reads_back(Attr::Numbers(ty, (0..=0xFFFF).collect())));
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn numbers_read_back(numbers: [u64; 32], width in 1..=64u8) {
        for scalar in [Scalar::Int(width), Scalar::F32, Scalar::F64] {
            let numbers = numbers.iter().map(|bits| bits & scalar.mask()).collect();
            prop_assert!(reads_back(Attr::Numbers(Type::number(scalar), numbers)));
        }
    }

    #[test]
    fn strings_and_symbols_read_back(text in "(?s).{0,12}") {
        prop_assert!(reads_back(Attr::string(&text)));
        prop_assert!(reads_back(Attr::Symbol(ovir_ir::Symbol::new(&text))));
    }
}

#[test]
fn names_are_made_legal_and_unique() {
    let mut module = Module::new(Loc::UNKNOWN);
    let (top, op) = (module.top(), Registry::unregistered("x.make"));
    for name in ["a", "a", "a_1", "7", "7up", "a b%é", ""] {
        let new = NewInst { results: &[Type::I1], ..NewInst::new(op, Loc::UNKNOWN) };
        let inst = module.shell.add(top, new);
        module.shell.set_value_name(module.shell.result(inst), name);
    }
    let text = print(&module);
    let names: Vec<_> = text.split_whitespace().filter(|word| word.starts_with('%')).collect();
    assert_eq!(names, ["%a", "%a_1", "%a_1_2", "%0", "%_7up", "%a_b__", "%1"]);
    assert_eq!(print(&parse(&text).unwrap()), text);
}

#[test]
fn only_the_aliases_that_are_still_needed_are_printed() {
    let text = "#a = 1\n#b = [#a]\n#c = 2\n#d = 3\nmodule attributes {x.p = #x.y<#b>, x.q = #c} {}";
    expect![[r#"
        #a = 1
        #b = [#a]
        module attributes {x.p = #x.y<#b>, x.q = 2 : i64} {
        }
    "#]]
    .assert_eq(&print(&parse(text).unwrap()));
}

#[test]
fn aliases_cannot_grow_without_bound() {
    let doublings = (1..60).map(|level| format!("#a{level} = [#a{0}, #a{0}]\n", level - 1));
    let error = parse(&format!("#a0 = 0\n{}", doublings.collect::<String>())).err().unwrap();
    assert!(error.contains("grows past the limit"), "{error}");
}

#[test]
fn errors_name_their_cause() {
    let attrs = [
        "256 : i8",
        "-1 : ui8",
        "1.5 : i32",
        "i16777216",
        "memrf<2xf32>",
        "tensor<2f32>",
        "#missing",
        "\"\\q\"",
        "\"open",
        "#x.y<(>",
        "{a, a}",
        "dense<1> : tensor<?xi8>",
        "dense<\"0x01\"> : tensor<2xi16>",
        "affine_map<(i) -> (j)>",
    ];
    let texts = [
        "module {",
        "\"x.y\"(",
        "\"x.y\"() : (i1) -> ()",
        "\"x.y\"() : () -> () loc(#never)",
        "%a:2 = \"x.y\"(%a#2) : (i1) -> (i1, i1)",
        "%a = \"x.y\"(%a) : (i1) -> i8",
        "#a = 1 #a = 2",
        "\0",
    ];
    let all = attrs.map(with_attr).into_iter().chain(texts.map(String::from));
    let first_line =
        |text: String| parse(&text).err().unwrap().lines().next().unwrap().to_owned() + "\n";
    expect![[r#"
        in:1:26: error: 256 is not a value of type i8
        in:1:26: error: -1 is not a value of type ui8
        in:1:26: error: 1.5 is not a value of type i32
        in:1:26: error: an integer type has at most 16777215 bits
        in:1:26: error: expected an attribute, found `memrf`; did you mean `memref`?
        in:1:34: error: expected `x` after a size, found `f32`
        in:1:26: error: the alias `#missing` is not defined
        in:1:26: error: this string has an unknown escape
        in:1:26: error: the file ends inside this string
        in:1:32: error: unbalanced `>`
        in:1:26: error: this dictionary has `a` twice
        in:1:31: error: elements need a static shape, not tensor<?xi8>
        in:1:32: error: this data is not of the size that its type says
        in:1:45: error: `j` is no dimension or symbol here
        in:1:9: error: expected `}`, but the file ends
        in:1:7: error: expected a value such as `%name`, but the file ends
        in:1:1: error: `x.y` has an operand count of 0, but a type count of 1
        in:1:24: error: the alias `#never` is not defined
        in:1:14: error: `%a` has no result #2: it names 2
        in:1:12: error: `%a` has type i8, but is used as i1
        in:1:8: error: `#a` is defined twice
        in:1:1: error: expected an op, found `�`
    "#]]
    .assert_eq(&all.map(first_line).collect::<String>());
}

#[test]
fn a_diagnostic_shows_its_line_and_its_notes() {
    let text = "%name = \"x.é\"() : () -> i1\r\n\t%name = \"x.y\"() : () -> i1";
    expect![[r#"
        in:2:2: error: `%name` is defined twice
          |
        2 |     %name = "x.y"() : () -> i1
          |     ^^^^^
        in:1:1: note: the first definition is here
          |
        1 | %name = "x.é"() : () -> i1
          | ^^^^^
    "#]]
    .assert_eq(&parse(text).err().unwrap());
    let nowhere = Diagnostic::new(Loc::UNKNOWN, "lost");
    assert_eq!(render(&nowhere, &Sources::default(), false), "error: lost\n");
}

#[test]
fn a_huge_line_is_shown_in_part() {
    let items = "\"é\", ".repeat(100_000);
    let error = parse(&with_attr(&format!("[{items}oops, {items}0]"))).err().unwrap();
    assert!(error.starts_with("in:1:500027: error:") && error.len() < 1000, "{error}");
    assert!(error.contains("oops,") && error.contains("^^^^"), "{error}");
}
