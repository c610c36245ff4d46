//! `ovir bench`. Its tables are tested in `files/bench`.

use crate::{Folder, Ran};
use ovir::bench::{Benchmark, Contender, Input, Parts};
use ovir::pass::{Changed, Dialect, Pass, PassDef};
use serde_json::{Value, json};

/// It executes 3 + 3n + 2 instructions.
pub const COUNT: &str = "# ARGS: 5
@main(n: int) {
  zero: int = const 0;
  one: int = const 1;
  unused: int = add n n;
.loop:
  n: int = sub n one;
  more: bool = gt n zero;
  br more .loop .end;
.end:
  print n;
  print one;
}
";

impl Ran {
    /// The lines of JSON of a command that ends with `status`.
    #[track_caller]
    pub fn lines(self, status: i32) -> Vec<Value> {
        assert_eq!(self.status, status, "{self:?}");
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

pub fn column(lines: &[Value], field: &str) -> Value {
    lines.iter().map(|line| line[field].clone()).collect()
}

#[track_caller]
fn assert_note(line: &Value, correct: Option<bool>, words: &str) {
    assert_eq!(line["correct"], json!(correct), "{line}");
    assert!(line["note"].as_str().unwrap().contains(words), "{line}");
}

#[test]
fn a_result_is_counted_and_timed() {
    let folder = Folder::new();
    folder.write("count.bril", COUNT);
    let lines = folder.ovir("bench count.bril -O0 -p saturate -O0 --repeats 6 --json").lines(0);
    assert_eq!(column(&lines, "pipeline"), json!(["O0", "saturate", "O0 #2"]));
    assert_eq!(column(&lines, "correct"), json!([true, true, true]));
    assert_eq!(column(&lines, "static_ops"), json!([8, 7, 8]));
    assert_eq!(column(&lines, "dynamic_ops"), json!([20, 19, 20]));
    assert_eq!(lines[0]["run_ms"], lines[2]["run_ms"]);
    for (time, interval) in [("compile_ms", "compile_interval"), ("run_ms", "run_interval")] {
        let [low, high] = [0, 1].map(|end| lines[1][interval][end].as_f64().unwrap());
        assert!(0.0 < low && (low..=high).contains(&lines[1][time].as_f64().unwrap()));
    }
    let phases: Vec<_> = lines[1]["passes_ms"].as_object().unwrap().keys().collect();
    assert_eq!(phases, ["read", "saturate", "write"]);
    assert!(lines[0]["enodes"].is_null() && lines[1]["enodes"].as_u64() > Some(0));
}

#[test]
fn with_no_path_it_takes_the_suite() {
    let lines = Folder::new().ovir("bench --shard 1/1000 --max-steps 10 --json").lines(1);
    assert_eq!(column(&lines, "pipeline"), json!(["O0", "O2"]));
    assert_eq!(lines[0]["program"], ovir::bench::suite::SUITE[0].name);
    assert_note(&lines[0], Some(false), "its limit of 10 steps");
}

#[test]
fn a_folder_may_hold_anything() {
    let folder = Folder::new();
    folder.write("a.bril", format!("\u{feff}{}", COUNT.replace('\n', "\r\n")));
    folder.write("a.out", "\u{feff}0\r\n1");
    folder.write("b.bril", COUNT);
    folder.write("b.out", "0\n2\n");
    folder.write("c.bril", "@main { a: int = const 0; b: int = div a a; print b; }");
    folder.write("d.bril", COUNT.replace("ARGS", "args"));
    folder.write("e.json", "[]");
    folder.write("f.mlir", "func.func @f() { return }");
    folder.write("good.out", "42\n");
    folder.write("notes.txt", "");
    let lines = folder.ovir("bench . a.bril -O1 --no-time --json").lines(1);
    let [a, b, c, d, e, f, good] = &lines[..] else { panic!("{lines:?}") };
    assert_eq!((&a["correct"], &good["correct"]), (&json!(true), &json!(true)));
    assert_note(b, Some(false), "prints 1 where ./b.out has 2");
    assert_note(c, Some(false), "the source itself does not run to its end");
    assert_note(d, None, "takes 1 argument");
    assert_note(e, None, "cannot read it at line 1");
    assert_note(f, None, "no function `@main`");
    assert_eq!((&f["static_ops"], &f["dynamic_ops"]), (&json!(1), &json!(null)));
}

#[cfg(unix)]
#[test]
fn each_way_for_a_command_to_go_wrong_is_told_apart() {
    let folder = Folder::new();
    folder.write("count.bril", COUNT);
    let cases = [
        ("sed s/gt/ge/", "wrong-result: it prints -1 for 0"),
        ("sed 's/add n n/div n zero/'", "new-trap"),
        ("sed 's/sub n one/sub n zero/'", "blow-up"),
        ("sed s/@main/main/", "invalid-ir"),
        ("sh -c '! grep -q unused'", "crash"),
    ];
    let against = cases.map(|(command, _)| format!("--against \"{command}\"")).join(" ");
    let lines =
        folder.ovir(&format!("bench count.bril {against} --against cat -O0 --json")).lines(1);
    for (line, (command, words)) in lines.iter().zip(cases) {
        assert_note(line, Some(false), words);
        assert_eq!((&line["pipeline"], &line["run_ms"]), (&json!(command), &json!(null)));
    }
    assert_eq!(column(&lines[cases.len()..], "dynamic_ops"), json!([20, 20]));

    let slow = "bench count.bril -O0 --against 'sleep 9' --timeout 0.05 --no-time --json";
    assert_note(&folder.ovir(slow).lines(1)[1], Some(false), "timeout");
}

#[cfg(unix)]
#[test]
fn a_command_gets_the_format_of_most_programs() {
    let folder = Folder::new();
    ["a.bril", "b.bril"].iter().for_each(|name| folder.write(name, COUNT));
    folder.write("saved.json", "{}");
    let lines = folder.ovir("bench . -O0 --against 'sed /unused/d' --no-time --json").lines(0);
    assert_eq!(column(&lines[..4], "dynamic_ops"), json!([20, 19, 20, 19]));
}

#[test]
fn what_a_format_cannot_hold_is_skipped() {
    let folder = Folder::new();
    folder.write("odd.mlir", r#"func.func @main() { "odd.op"() : () -> ()  return }"#);
    let lines = folder.ovir("bench odd.mlir -O0 --emit bril --json").lines(2);
    assert_note(&lines[0], None, "cannot write it in this format");
}

#[test]
fn a_pass_that_panics_spoils_only_its_own_result() {
    let folder = Folder::new();
    let fail = |_: &mut _, _: &mut _| -> Result<Changed, _> { panic!("planted") };
    let passes = vec![PassDef::new("fail", "", &[], move |_| Pass::function(fail))];
    let mut bench = ovir::Workbench::new();
    bench.register(Dialect { passes, ..Dialect::default() }).unwrap();
    let contender = |text| Contender::pipeline(text, Default::default(), Parts::None);
    let benchmark = Benchmark {
        inputs: Input::find(&[folder.0.path().into()]).unwrap(),
        contenders: ["fail", "O1"].map(contender).into(),
        repeats: 0,
        ..Benchmark::default()
    };
    let results = benchmark.run(&mut bench, |_| {}).unwrap();
    let scores = results.records().map(|it| (it.score.correct, it.score.note.as_deref()));
    assert!(scores.eq([(Some(false), Some("panic: planted")), (Some(true), None)]), "{results}");
}

#[test]
fn a_rule_that_never_fires_changes_nothing() {
    let folder = Folder::new();
    folder.write("count.bril", COUNT);
    folder.write("idle.rules", "rule idle: (fneg (fneg (fneg (fneg ?x)))) => ?x");
    let lines = folder.ovir("bench count.bril --try idle.rules --no-time --json").lines(0);
    assert_eq!(column(&lines, "pipeline"), json!(["O2 without", "O2 with"]));
    assert_eq!(lines[0]["enodes"], lines[1]["enodes"]);
    assert_eq!(column(lines[1]["without"].as_array().unwrap(), "fired"), json!([0]));
}

#[test]
fn bad_usage_is_refused_before_anything_runs() {
    let folder = Folder::new();
    folder.write("bad.mlir", "func.func @main(");
    std::fs::create_dir(folder.0.path().join("bare")).unwrap();
    for (args, message) in [
        ("missing.mlir", "cannot read missing.mlir"),
        ("good.mlir bad.mlir", "bad.mlir:1:"),
        ("bare", "there is no program in bare"),
        ("good.mlir -p saturat", "there is no pass `saturat`"),
        ("good.mlir --against no-such-command", "cannot run `no-such-command`"),
        ("good.mlir --html nowhere/page.html", "its folder does not exist"),
        ("good.mlir --html bare", "it is a folder"),
        ("good.mlir --emit llvm", "cannot measure LLVM IR"),
        ("good.mlir --baseline good.mlir", "not a line of `ovir bench --json`"),
    ] {
        folder.ovir(&format!("bench {args}")).fails(2, message);
    }
}

#[cfg(unix)]
#[test]
fn names_stay_text_in_csv() {
    let folder = Folder::new();
    for name in ["=cmd().bril", "a,\"b\".bril"] {
        folder.write(name, COUNT);
    }
    let csv = folder.ovir("bench . -O0 --no-time --csv").succeeds();
    let rows: Vec<_> = csv.lines().skip(1).take(2).collect();
    assert_eq!(
        rows,
        ["'=cmd().bril,O0,,true,8,20,,,,,,,,", r#""a,""b"".bril",O0,,true,8,20,,,,,,,,"#]
    );
}

#[cfg(unix)]
#[test]
fn a_command_that_fails_on_any_program_is_bad_usage() {
    let folder = Folder::new();
    for command in ["bench", "fuzz"] {
        let against = "--against \"sh -c 'echo no such flag >&2; exit 3'\"";
        folder.ovir(&format!("{command} good.mlir {against}")).fails(2, "| no such flag");
        let picky = folder.ovir(&format!("{command} good.mlir --against 'grep .'"));
        assert_eq!(picky.status, 0, "{picky:?}");
    }
}

#[test]
fn a_program_that_folds_away_does_not_set_the_mean() {
    let folder = Folder::new();
    let sums = "x: int = add x x;\n".repeat(98);
    folder.write("fold.bril", format!("@main {{ x: int = const 0; {sums} print x; }}"));
    folder.write("stay.bril", "@main { x: int = const 0; print x; }");
    let table = folder.ovir("bench fold.bril stay.bril -O0 -O1 --no-time").succeeds();
    // The root of 1/5, and not of 1/50.
    assert!(table.contains("0.0200×") && table.contains("executed ops  0.447×"), "{table}");
    assert!(table.contains("counts as 5 in a mean (1 program)"), "{table}");
}

#[test]
fn only_inexact_rules_may_change_rounding() {
    let folder = Folder::new();
    let program = "@main(x: float) { c: float = const 10; y: float = fdiv x c; print y; }";
    folder.write("f.bril", format!("# ARGS: 3\n{program}"));
    let near = "rule r: (fdiv ?x 10.0) => (fmul ?x 0.1)";
    for (rule, status, words) in [
        (format!("inexact {near}"), 0, "within a tolerance of 1e-4"),
        (format!("inexact {}", near.replace("0.1)", "0.11)")), 1, "wrong-result"),
        (near.into(), 1, "wrong-result"),
    ] {
        folder.write("r.rules", &rule);
        let flags = "f.bril -O1 --cost latency --unchecked";
        let ran = folder.ovir(&format!("bench {flags} --try r.rules --repeats 6 --json"));
        let with = &ran.lines(status)[1];
        assert_note(with, Some(status == 0), words);
        assert_eq!(with["run_ms"].is_number(), status == 0);
        if rule.starts_with("inexact") {
            folder.ovir(&format!("fuzz {flags} --rules r.rules")).succeeds();
            folder.ovir(&format!("reduce {flags} --rules r.rules")).fails(2, "does nothing wrong");
        }
    }
}

#[test]
fn greedy_rewriting_tells_which_rules_fire() {
    let folder = Folder::new();
    folder.write(
        "q.bril",
        "# ARGS: 3 4\n@main(x: int, y: int) { s: int = add x y; d: int = sub s y; print d; }",
    );
    folder.write("true.rules", "rule undo: (sub (add ?x ?y) ?y) => ?x");
    folder.write("false.rules", "rule undo: (sub (add ?x ?y) ?y) => ?y");
    let flags = "q.bril -p saturate{greedy} --no-default-rules --unchecked";
    let lines = folder.ovir(&format!("bench {flags} --try true.rules --no-time --json")).lines(0);
    assert_eq!(lines[1]["without"][0]["fired"], 1);
    folder.ovir(&format!("fuzz {flags} --rules false.rules")).fails(1, "by the rule `undo`");
}

#[cfg(unix)]
#[test]
fn an_interrupt_keeps_the_finished_records() {
    let folder = Folder::new();
    folder.write("a.bril", COUNT);
    folder.write("b.bril", COUNT.replace("unused", "stop"));
    folder.write("opt.sh", "tee given; if grep -q stop given; then kill $PPID; sleep 60; fi");
    let lines = folder.ovir("bench a.bril b.bril -j1 -O0 --against 'sh opt.sh' --json").lines(130);
    assert_eq!(column(&lines, "program"), json!(["a.bril", "a.bril"]));
    assert_eq!(column(&lines, "correct"), json!([true, true]));
}
