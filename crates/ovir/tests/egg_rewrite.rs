//! An ordinary `egg::Rewrite`, added from Rust.

use ovir::dialects::core::integer::{SUB, XOR};
use ovir::ir::Type;
use ovir::pass::Manager;
use ovir::saturate::egg::{ENodeOrVar, Id, Pattern, PatternAst};
use ovir::saturate::{Node, Rewrite};
use ovir::{Format, Settings, Workbench};

/// `(x ^ y) ^ y` on bytes.
fn xor_twice() -> Pattern<Node> {
    let mut ast = PatternAst::default();
    let [x, y] = ["?x", "?y"].map(|name| ast.add(ENodeOrVar::Var(name.parse().unwrap())));
    let mut xor = |args: [Id; 2]| ast.add(ENodeOrVar::ENode(Node::new(&XOR, Type::I8, &args)));
    let once = xor([x, y]);
    // Nodes keep a commutative op's operands sorted, and the older class is first.
    xor([y, once]);
    Pattern::new(ast)
}

fn optimize(rewrites: Vec<Rewrite>) -> Vec<&'static str> {
    let program = "core.func @f(%x: i8, %y: i8) -> i8 {
      %once = core.xor %x, %y : i8
      %twice = core.xor %once, %y : i8
      %r = core.sub %twice, %y : i8
      core.return %r : i8
    }";
    let mut bench = Workbench::new();
    let mut module = bench.read_text("f.ovir", program, Format::Ovir).unwrap();
    let settings = Settings { default_rules: false, rewrites, ..Settings::default() };
    let pipeline = bench.pipeline("saturate", &settings, Format::Ovir).unwrap();
    Manager::default().run(&pipeline, &mut module).unwrap();
    ovir::flow::verify(&module).unwrap();
    let f = &module.functions[0];
    f.walk().map(|inst| f.op(inst).name).collect()
}

#[test]
fn it_takes_effect() {
    let x = Pattern::new(vec![ENodeOrVar::Var("?x".parse().unwrap())].into());
    let rewrite = Rewrite::new("xor-twice", xor_twice(), x).unwrap();
    assert_eq!(optimize(Vec::new()), [XOR.name, XOR.name, SUB.name, "core.return"]);
    assert_eq!(optimize(vec![rewrite]), [SUB.name, "core.return"]);
}
