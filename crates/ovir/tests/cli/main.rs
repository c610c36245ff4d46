//! The command's dealings with files, streams and statuses. What it prints is tested in `files/`.

mod bench;
mod saved;

use std::fs;
use std::io::Write;
use std::process::{Child, Command, Stdio};

const PROGRAM: &str = "func.func @main() -> i64 {
  // Déjà vu.
  %a = arith.constant 21 : i64
  %r = arith.addi %a, %a : i64
  return %r : i64
}
";

/// A folder to run `ovir` in, which starts with `good.mlir`.
struct Folder(tempfile::TempDir);

#[derive(PartialEq, Debug)]
struct Ran {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("good.mlir", PROGRAM);
        folder
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn spawn(&self, args: &str) -> Child {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ovir"));
        command.args(shlex::split(args).unwrap()).current_dir(&self.0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    fn ovir(&self, args: &str) -> Ran {
        finish(self.spawn(args), "")
    }
}

fn finish(mut child: Child, stdin: &str) -> Ran {
    child.stdin.take().unwrap().write_all(stdin.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|s| String::from_utf8(s).unwrap());
    Ran { status: output.status.code().unwrap(), stdout, stderr }
}

impl Ran {
    #[track_caller]
    fn succeeds(self) -> String {
        assert_eq!((self.status, &*self.stderr), (0, ""));
        self.stdout
    }

    #[track_caller]
    fn fails(self, status: i32, message: &str) {
        assert_eq!((self.status, &*self.stdout), (status, ""), "{}", self.stderr);
        assert!(self.stderr.contains(message), "{}", self.stderr);
    }
}

#[test]
fn bad_usage_and_unreadable_input_give_status_2() {
    let folder = Folder::new();
    folder.write("binary.mlir", b"\n  \xFF");
    folder.write("cut.mlir", &PROGRAM[..PROGRAM.len() - 2]);
    for (args, message) in [
        ("", "Usage"),
        ("opt good.mlir -O4", "invalid value"),
        ("opt good.mlir -O1 -p simplify", "cannot be used with"),
        ("opt good.mlir -j0", "invalid value"),
        ("opt missing.mlir", "cannot read missing.mlir"),
        ("opt good.mlir --rules missing.rules", "cannot read missing.rules"),
        ("opt good.mlir --rules growng", "did you mean `growing`?"),
        ("opt good.mlir -o missing/out.mlir", "cannot write missing/out.mlir"),
        ("opt binary.mlir", "binary.mlir:2:3: error: this file is not UTF-8"),
        ("opt cut.mlir", "cut.mlir:"),
        ("opt good.mlir --from bril", "good.mlir:1:1: error"),
    ] {
        folder.ovir(args).fails(2, message);
    }
}

#[test]
fn a_failure_leaves_the_output_file_as_it_was() {
    let folder = Folder::new();
    folder.write("bad.mlir", format!("{PROGRAM}// -----\n{}", PROGRAM.replace("%r :", "%s :")));
    folder.write("narrow.mlir", PROGRAM.replace("i64", "i8"));
    folder.write("false.rules", "rule wrong: (add ?x ?y) => ?x");
    folder.write("out", "precious");
    let count = || fs::read_dir(&folder.0).unwrap().count();
    let before = count();
    for (args, status, message) in [
        ("bad.mlir --split-input-file", 2, "bad.mlir:12:10: error"),
        ("narrow.mlir --emit bril", 2, "narrow.mlir:"),
        ("good.mlir --rules false.rules", 1, "false.rules:1:"),
    ] {
        folder.ovir(&format!("opt {args} -o out")).fails(status, message);
        folder.ovir(&format!("opt {args} -o new")).fails(status, message);
        assert_eq!((&*folder.read("out"), count()), ("precious", before));
    }
}

#[test]
fn the_output_may_replace_the_input() {
    let folder = Folder::new();
    let expected = folder.ovir("opt good.mlir").succeeds();
    assert!(expected.contains("arith.constant 42"));
    assert_eq!(folder.ovir("opt good.mlir -o good.mlir").succeeds(), "");
    assert_eq!(folder.read("good.mlir"), expected);
}

#[test]
fn formats_follow_extensions_and_standard_input_is_mlir() {
    let folder = Folder::new();
    let formats = [("ovir", "ovir"), ("mlir", "mlir"), ("bril", "bril"), ("json", "bril-json")];
    for (extension, format) in formats {
        let text = folder.ovir(&format!("opt good.mlir --emit {format}")).succeeds();
        folder.ovir(&format!("opt good.mlir -o out.{extension}")).succeeds();
        assert_eq!(folder.read(&format!("out.{extension}")), text);
        assert_eq!(folder.ovir(&format!("run out.{extension}")).succeeds(), "42\n");
        assert_eq!(finish(folder.spawn(&format!("opt --from {format}")), &text).succeeds(), text);
    }
    assert_eq!(finish(folder.spawn("opt"), PROGRAM), folder.ovir("opt good.mlir"));
    finish(folder.spawn("run -"), "\n  )").fails(2, "<stdin>:2:3: error");
}

#[test]
fn line_ends_and_a_byte_order_mark_change_nothing() {
    let folder = Folder::new();
    let bril = "# ARGS: 2\n@main(x: int) {\n  y: int = add x x;\n  print y;\n}\n";
    for (name, text) in [("a.mlir", PROGRAM), ("a.bril", bril)] {
        folder.write(name, text);
        let expected = folder.ovir(&format!("opt {name}")).succeeds();
        for line_end in ["\r\n", "\r"] {
            folder.write(name, format!("\u{feff}{}", text.trim_end().replace('\n', line_end)));
            assert_eq!(folder.ovir(&format!("opt {name}")).succeeds(), expected);
        }
    }
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let endless = "@main {\n  x: int = const 1;\n.again:\n  print x;\n  jmp .again;\n}";
    let folder = Folder::new();
    for command in ["opt", "run"] {
        // The command writes nothing until its input has ended, by when the pipe is closed.
        let mut child = folder.spawn(&format!("{command} - --from bril"));
        drop(child.stdout.take());
        finish(child, endless).succeeds();
    }
}

#[test]
fn reports_go_to_standard_error() {
    let folder = Folder::new();
    folder.write(
        "f.ovir",
        "core.func @f(%x: i8) -> i8 { %r = core.sub %x, %x : i8 core.return %r : i8 }",
    );
    folder.write("mine.rules", "rule cancel: (sub ?x ?x) => 0");
    let command = "opt f.ovir --no-default-rules --rules mine.rules";
    let expected = folder.ovir(command).succeeds();
    for (flag, lines) in [
        ("--stats", ["3 ops before, 3 after", "saturate", " ms  cancel"]),
        ("--mlir-timing", ["parse", "saturate", "total"]),
    ] {
        let ran = folder.ovir(&format!("{command} {flag}"));
        assert_eq!((ran.status, &ran.stdout), (0, &expected));
        assert!(lines.iter().all(|line| ran.stderr.contains(line)), "{}", ran.stderr);
    }
}

#[test]
fn lists_name_what_there_is() {
    let folder = Folder::new();
    for (subject, entry) in [("ops", "arith.divsi"), ("passes", "iterations="), ("pipelines", "O3")]
    {
        assert!(folder.ovir(&format!("list {subject}")).succeeds().contains(entry));
    }
    let rules = folder.ovir("list rules").succeeds();
    assert!(rules.lines().count() >= 100);
    folder.write("all.rules", &rules);
    let again = folder.ovir("list rules --no-default-rules --unchecked --rules all.rules");
    assert_eq!(again.succeeds(), rules);
}

/// Two roots that could each lean on the other, and a free node that is subsumed.
const EGRAPH: &str = r#"{"nodes": {
  "a.0": {"op": "load", "eclass": "a", "cost": 9.5},
  "a.1": {"op": "copy", "eclass": "a", "children": ["b.0"], "cost": 0.25},
  "a.2": {"op": "gone", "eclass": "a", "cost": 0, "subsumed": true},
  "b.0": {"op": "é", "eclass": "b", "cost": 7},
  "b.1": {"op": "copy", "eclass": "b", "children": ["a.2"]},
  "c.0": {"op": "loop", "eclass": "c", "children": ["c.0"]}
}, "root_eclasses": ["a", "b"]}"#;

#[test]
fn extract_chooses_a_node_for_each_class_that_the_roots_need() {
    let folder = Folder::new();
    folder.write("g.json", format!("\u{feff}{}", EGRAPH.replace('\n', "\r\n")));
    let text = "a\ta.1\t0.25\tcopy\nb\tb.0\t7\té\nDAG cost 7.25";
    assert_eq!(folder.ovir("extract g.json").succeeds(), format!("{text}\n"));
    let exact = folder.ovir("extract g.json --exact").succeeds();
    assert_eq!(exact, format!("{text}, which is optimal\n"));

    let json = folder.ovir("extract g.json --exact --json --root b").succeeds();
    assert!(json.starts_with(r#"{"dag_cost":7.0,"micros":"#), "{json}");
    assert!(json.ends_with(",\"optimal\":true,\"choices\":{\"b\":\"b.0\"}}\n"), "{json}");

    let rootless = finish(folder.spawn("extract -"), r#"{"nodes": {}}"#);
    assert_eq!((rootless.status, &*rootless.stdout), (0, "DAG cost 0\n"));
    assert!(rootless.stderr.contains("has no roots"));
}

#[test]
fn extract_locates_what_is_wrong_with_an_egraph() {
    let folder = Folder::new();
    for (old, new, message) in [
        ("[\"b.0\"]", "[\"b\"]", "g.json:3:54: error: the child `b` is not the id of a node"),
        ("\"b.1\"", "\"b.0\"", "g.json:6:4: error: the node `b.0` is defined twice"),
        ("9.5", "-1", "g.json:2:4: error: the node `a.0` has a negative cost"),
        ("9.5", "\"dear\"", "g.json:2:53: error: invalid type: string \"dear\""),
        ("\"b\"]}", "\"d\"]}", "error: the root `d` is the class of no node"),
        ("\"b\"]}", "\"c\"]}", "g.json:7:36: error: the root `c` has no finite term"),
        ("\"b\"]}", "", "is the file cut short?"),
        ("\"nodes\"", "\"functions\"", "missing field `nodes`"),
    ] {
        folder.write("g.json", EGRAPH.replace(old, new));
        folder.ovir("extract g.json").fails(2, message);
    }
}
