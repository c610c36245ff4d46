//! `ovir fuzz` and `ovir merge`, as a user runs them.

use serde_json::Value;
use std::fs;
use std::process::Command;
use tempfile::TempDir;

const OVIR: &str = env!("CARGO_BIN_EXE_ovir");
const WRONG: &str = include_str!("../../../prove/tests/rules/wrong.rules");

/// The status, standard output and standard error of a command line that starts with `ovir`.
fn run(folder: &TempDir, line: &str) -> (i32, String, String) {
    let words = shlex::split(line).unwrap();
    let output = Command::new(OVIR).args(&words[1..]).current_dir(folder).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|s| String::from_utf8(s).unwrap());
    (output.status.code().unwrap(), stdout, stderr)
}

/// The result of a command that ends with `status`, less its time.
fn result(folder: &TempDir, line: &str, status: i32) -> Value {
    let (found, stdout, stderr) = run(folder, &format!("{line} --json"));
    assert_eq!(found, status, "{stdout}{stderr}");
    let mut json: Value = serde_json::from_str(&stdout).unwrap();
    json["seconds"] = 0.into();
    json
}

fn folder_with(name: &str, text: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), text).unwrap();
    folder
}

#[test]
fn each_false_rule_is_named_shrunk_and_reproduced() {
    let folder = folder_with("wrong.rules", WRONG);
    let json = result(
        &folder,
        "ovir fuzz -O1 --no-default-rules --unchecked --rules wrong.rules --size 1 --count 1000",
        1,
    );
    let findings = json["findings"].as_array().unwrap();
    let names =
        WRONG.lines().filter_map(|line| Some(line.strip_prefix("rule ")?.split_once(':')?.0));
    assert_eq!(findings.len(), names.clone().count());
    for name in names {
        let finding = findings.iter().find(|finding| finding["rule"] == name).expect(name);
        assert!(finding["ops"].as_u64().unwrap() <= 10, "{finding}");
        let text = fs::read_to_string(folder.path().join(finding["file"].as_str().unwrap()));
        let (status, _, stderr) = run(&folder, &text.unwrap().lines().next().unwrap()[3..]);
        assert!(status == 1 && stderr.contains(name), "{stderr}");
    }
}

#[test]
fn a_seed_gives_one_result_at_any_thread_count() {
    let folder = folder_with("r.rules", "rule r: (udiv ?x ?x) => 1");
    let line =
        |threads| format!("ovir fuzz --unchecked --rules r.rules --size 3 --count 12 -j {threads}");
    assert_eq!(result(&folder, &line(1), 1), result(&folder, &line(3), 1));
}

#[test]
fn shards_merge_into_the_whole() {
    let folder = tempfile::tempdir().unwrap();
    for shard in 1..=3 {
        let json = result(&folder, &format!("ovir fuzz --count 20 --shard {shard}/3"), 0);
        fs::write(folder.path().join(shard.to_string()), json.to_string()).unwrap();
    }
    let merged = result(&folder, "ovir merge 1 2 3", 0);
    let whole = result(&folder, "ovir fuzz --count 20", 0);
    assert_eq!((&merged["programs"], &merged["rules"]), (&20.into(), &whole["rules"]));
    assert!(!folder.path().join("findings").exists());

    fs::write(folder.path().join("later"), r#"{"format":"ovir-fuzz/99"}"#).unwrap();
    for (files, status, message) in [
        ("1 2", 0, "has 2 of its 3 shards"),
        ("1 1", 2, "shard 1/3 of seed 0 is given twice"),
        ("later", 2, "its format is `ovir-fuzz/99`"),
    ] {
        let (found, _, stderr) = run(&folder, &format!("ovir merge {files}"));
        assert!(found == status && stderr.contains(message), "{stderr}");
    }
}

#[test]
fn mutation_reaches_what_the_original_does_not() {
    let program = "func.func @main(%x: i8, %y: i8) -> i8 {
      %r = arith.divui %x, %y : i8
      return %r : i8
    }";
    let folder = folder_with("p.mlir", program);
    fs::write(folder.path().join("r.rules"), "rule r: (udiv ?x ?x) => 1").unwrap();
    result(&folder, "ovir fuzz p.mlir --unchecked --rules r.rules", 0);
    let json = result(&folder, "ovir fuzz --mutate . --count 100 --unchecked --rules r.rules", 1);
    assert_eq!(json["findings"][0]["rule"], "r");
}

#[test]
fn another_optimizer_is_judged() {
    let folder = folder_with("r.rules", "rule r: (add ?x:i64 ?y) => ?x");
    let against = |flags: &str, format: &str| {
        let command = format!("{} opt --from {format} {flags}", shlex::try_quote(OVIR).unwrap());
        format!("ovir fuzz --emit {format} --against {}", shlex::try_quote(&command).unwrap())
    };
    for format in ["mlir", "bril", "bril-json"] {
        result(&folder, &format!("{} --count 3", against("", format)), 0);
    }
    let program = "@main(x: int) { y: int = add x x; print y; }";
    fs::write(folder.path().join("p.bril"), program).unwrap();
    let wrong = against("--unchecked --rules r.rules", "bril");
    let json = result(&folder, &format!("{wrong} p.bril"), 1);
    assert_eq!(json["findings"][0]["kind"], "wrong-result");
    assert_eq!(run(&folder, &against("-p none", "bril")).0, 2);
    assert_eq!(run(&folder, "ovir fuzz --against ./missing").0, 2);
}

#[cfg(unix)]
#[test]
fn a_command_that_hangs_is_stopped_with_all_that_it_started() {
    let folder = folder_with("p.bril", "@main {}");
    let command = "sh -c '(sleep 0.5; touch survivor) & sleep 60'";
    let json =
        result(&folder, &format!("ovir fuzz p.bril --timeout 0.05 --against {command:?}"), 1);
    assert_eq!(json["findings"][0]["kind"], "timeout");
    std::thread::sleep(std::time::Duration::from_millis(700));
    assert!(!folder.path().join("survivor").exists());
}

#[test]
fn a_false_rule_is_named_though_no_union_shows_it() {
    for rule in [
        "(mul ?x 0) => ?x",
        "(slt ?x #c) => (sle ?x (sub #c 1))",
        "(mem.lea (mem.lea ?p (sub 1 ?i)) ?i) => ?p",
        "(mem.load (mem.store ?m ?p ?v) ?q) => (mem.load ?m ?q)",
        "(mem.store ?m ?p (mem.load ?m ?q)) => ?m",
    ] {
        let folder = folder_with("r.rules", &format!("rule r: {rule}"));
        let line =
            "ovir fuzz -O1 --no-default-rules --unchecked --rules r.rules --size 1 --count 60";
        assert_eq!(result(&folder, line, 1)["findings"][0]["rule"], "r", "{rule}");
    }
}

#[test]
fn true_rules_about_memory_are_not_blamed() {
    let rules = "
        rule forward: (mem.load (mem.store ?m ?p ?v) ?p) => ?v
        rule pass: (mem.load (mem.store ?m ?p ?v) ?q) => (mem.load ?m ?q) if (mem.disjoint ?p ?q)
        rule idle: (mem.store ?m ?p (mem.load ?m ?p)) => ?m
        rule undo: (mem.lea (mem.lea ?p ?i) (sub 0 ?i)) => ?p";
    let folder = folder_with("r.rules", rules);
    let line = "ovir fuzz -O1 --no-default-rules --rules r.rules --size 1 --count 30";
    let json = result(&folder, line, 0);
    assert!(["forward", "idle", "undo"].iter().all(|&rule| json["rules"][rule] != 0), "{json}");
}

#[test]
fn native_code_agrees() {
    result(&tempfile::tempdir().unwrap(), "ovir fuzz --jit --size 2 --count 10", 0);
}

#[test]
fn what_cannot_be_judged_gets_no_clean_verdict() {
    let folder = folder_with("p.bril", "@f {}");
    for (line, message) in [
        ("fuzz p.bril", "could not be run, so its results were not compared: there is no function"),
        ("reduce p.bril -O1", "could not be run"),
        ("fuzz --emit llvm", "cannot fuzz LLVM IR"),
        ("fuzz --out p.bril/findings", "cannot write p.bril/findings"),
    ] {
        let (status, stdout, stderr) = run(&folder, &format!("ovir {line}"));
        assert!(status == 2 && stdout.is_empty() && stderr.contains(message), "{stderr}");
    }
    let json = result(&folder, "ovir fuzz --mutate . -O0 --count 3", 0);
    assert!(json["programs"] == 3 && json["ran"] == 0, "{json}");
    assert_eq!(result(&folder, "ovir fuzz -O0 --count 3", 0)["ran"], 3);
}

#[test]
fn the_rules_under_test_are_those_of_the_pipeline_and_few_are_listed() {
    let folder = tempfile::tempdir().unwrap();
    let line = |pipeline| format!("ovir fuzz --count 0 -p {pipeline}");
    let count = |it| result(&folder, &line(it), 0)["rules"].as_object().unwrap().len();
    let usual = count("saturate{growing=false}");
    assert!(usual < count("O3"));
    let (_, stdout, _) = run(&folder, &line("saturate"));
    assert!(stdout.contains(&format!(" and {} more\n", usual - 8)), "{stdout}");
}

const FALSE_RULE: &str = "ovir fuzz --no-default-rules --unchecked --rules r.rules --size 1";

#[test]
fn the_findings_of_unlike_runs_have_their_own_files() {
    let folder = folder_with("r.rules", "rule r: (udiv ?x ?x) => 1");
    for pipeline in ["O1", "saturate"] {
        result(&folder, &format!("{FALSE_RULE} --count 20 -p {pipeline}"), 1);
    }
    assert_eq!(fs::read_dir(folder.path().join("findings")).unwrap().count(), 2);
}

#[cfg(unix)]
#[test]
fn an_interrupt_keeps_the_summary() {
    use rustix::process::{Pid, Signal, kill_process};
    use std::{io::Read, process::Stdio};
    let folder = folder_with("r.rules", "rule r: (udiv ?x ?x) => 1");
    let mut command = Command::new(OVIR);
    command.args(FALSE_RULE.split(' ').skip(1)).args(["--time", "60"]).current_dir(&folder);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // It speaks once it has found the rule.
    child.stderr.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(130));
    assert!(output.stdout.ends_with(b"findings: 1\n"), "{output:?}");
}

#[cfg(unix)]
#[test]
fn a_crash_is_a_finding_and_leaves_no_process_behind() {
    let folder = folder_with("p.bril", "@main(x: int) { y: int = add x x; print y; }");
    let command = "sh -c '(sleep 0.3; touch survivor) & ! grep -q add'";
    let json = result(&folder, &format!("ovir fuzz p.bril --emit bril --against {command:?}"), 1);
    assert_eq!(json["findings"][0]["kind"], "crash");
    std::thread::sleep(std::time::Duration::from_millis(500));
    assert!(!folder.path().join("survivor").exists());
}

#[test]
fn crashes_with_different_signals_are_told_apart() {
    use ovir::fuzz::{Fault, Kind};
    let crash = |signal, line| {
        let message = format!("it ended with signal: {signal}, after \"at line {line}\"");
        Fault { kind: Kind::Crash, pass: None, rule: None, message }
    };
    assert!(crash("6 (SIGABRT)", 1).is_like(&crash("6 (SIGABRT)", 2)));
    assert!(!crash("6 (SIGABRT)", 1).is_like(&crash("11 (SIGSEGV)", 1)));
}
