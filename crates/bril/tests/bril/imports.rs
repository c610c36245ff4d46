//! Programs of several files.

use crate::{read_named, summary};
use expect_test::expect;
use ovir_ir::Module;

/// Puts `files` in a folder, and reads the first.
fn read_files(files: &[(&str, &str)]) -> Result<Module, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("lib")).unwrap();
    for (name, text) in files {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    read_named(folder.path().join(files[0].0).to_str().unwrap(), files[0].1)
}

#[test]
fn cycles_aliases_and_clashes() {
    let root = r#"from "lib/a.bril" import @f as @g, @h;
        @main { call @g; call @h; } @f { x: int = const 1; print x; }"#;
    let a = r#"from "../root.bril" import @f as @back; from "b.json" import @h;
        @f { call @back; call @main; } @main { x: int = const 2; print x; } @unused {}"#;
    let b = r#"{"imports": [{"path": "a.bril", "functions": [{"name": "main", "alias": "m"}]}],
        "functions": [{"name": "h", "instrs": [{"op": "call", "funcs": ["m"]}]}]}"#;
    let module = read_files(&[("root.bril", root), ("lib/a.bril", a), ("lib/b.json", b)]).unwrap();
    let names: Vec<_> = module.functions.iter().map(|f| f.name().unwrap().as_str()).collect();
    assert_eq!(names, ["main", "f", "g", "h", "main.1"]);
    expect!["[1, 2, 2] in 11"].assert_eq(&summary(&module, &[]));
}

#[test]
fn wrong_imports() {
    let error = |root, lib| read_files(&[("root.bril", root), ("a.bril", lib)]).err().unwrap();
    assert!(error(r#"from "b.bril" import @f;"#, "").starts_with("1:6: cannot read "));
    expect!["1:22: a.bril has no function `@gdc`; did you mean `gcd`?"]
        .assert_eq(&error(r#"from "a.bril" import @gdc;"#, "@gcd {}"));
    expect!["1:26: `@f` is defined twice"]
        .assert_eq(&error(r#"from "a.bril" import @f; @f {}"#, "@f {}"));
    expect!["1:42: this program has no function `@f`"]
        .assert_eq(&error(r#"from "a.bril" import @f as @g; @h { call @f; }"#, "@f {}"));
    expect!["1:22: `@f` is imported in a circle, and no file defines it"]
        .assert_eq(&error(r#"from "a.bril" import @f;"#, r#"from "root.bril" import @f;"#));
}
