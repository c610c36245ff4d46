//! `ovir reduce` with a user's command: its words, statuses, time limit and files.
#![cfg(unix)]

use expect_test::expect;
use std::fs;
use std::io::Read;
use std::process::{Command, Output, Stdio};
use tempfile::TempDir;

const PROGRAM: &str = "func.func @f(%x: i8, %y: i8) -> i8 {
  %0 = arith.addi %x, %y : i8
  %1 = arith.muli %0, %y : i8
  %2 = arith.subi %1, %x : i8
  return %2 : i8
}
";
const BRIL: &str = "@main(x: int) {\n  y: int = add x x;\n  z: int = mul y x;\n  print z;\n}\n";

fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a b.mlir"), PROGRAM).unwrap();
    fs::write(folder.path().join("a.bril"), BRIL).unwrap();
    folder
}

fn command(folder: &TempDir, args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ovir"));
    command.arg("reduce").args(args).current_dir(folder);
    command
}

/// The status, standard output and standard error.
fn reduce(folder: &TempDir, args: &[&str]) -> (i32, String, String) {
    let Output { status, stdout, stderr } = command(folder, args).output().unwrap();
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (status.code().unwrap(), stdout, stderr)
}

fn read(folder: &TempDir, name: &str) -> String {
    fs::read_to_string(folder.path().join(name)).unwrap()
}

#[track_caller]
fn assert_reduced(text: &str) {
    assert!(text.contains("mul") && !text.contains("add"), "{text}");
}

#[test]
fn the_result_is_in_the_format_of_the_input_which_stays() {
    let folder = folder();
    for (file, text, word) in [("a b.mlir", PROGRAM, "arith.muli"), ("a.bril", BRIL, "int = mul")] {
        let (status, stdout, stderr) = reduce(&folder, &[file, "--test", "grep mul"]);
        assert!(status == 0 && stdout.contains(word) && stderr.starts_with("reduced "), "{stderr}");
        assert_reduced(&stdout);
        assert_eq!(read(&folder, file), text);
    }
    assert_eq!(reduce(&folder, &["a.bril", "--test", "grep mul", "-o", "a.bril"]).1, "");
    assert_reduced(&read(&folder, "a.bril"));
}

#[test]
fn the_extension_of_the_output_picks_its_format() {
    let folder = folder();
    assert_eq!(reduce(&folder, &["a.bril", "--test", "grep 'int = mul'", "-o", "a.ovir"]).0, 0);
    assert!(read(&folder, "a.ovir").contains("core.mul"));
}

#[test]
fn a_test_that_ignores_its_file_is_pointed_out() {
    let (status, _, stderr) = reduce(&folder(), &["a.bril", "--test", "true"]);
    assert!(status == 0 && stderr.contains("accepts even an empty file"), "{stderr}");
}

#[test]
fn words_are_not_expanded() {
    let test = r#"sh -c 'test "$1" = "$(printf "\044HOME *")" && grep mul "$0"' {} "$HOME *""#;
    assert_reduced(&reduce(&folder(), &["a b.mlir", "--test", test]).1);
}

#[test]
fn a_test_that_cannot_start_the_search_is_explained() {
    let folder = folder();
    fs::write(folder.path().join("crlf.sh"), "#!/bin/sh\r\nexit 0\r\n").unwrap();
    for (test, message) in [
        ("./crlf.sh", "its `#!` line ends with a carriage return"),
        ("sh -c 'echo oops >&2; false'", "exit status: 1\n  | oops"),
        ("false", "not interesting: the test must exit with 0, but ends with exit status: 1"),
        ("sh -c 'sleep 60'", "not interesting: the test runs out of time on it"),
        ("cmp 'a b.mlir'", "the test accepts it as it is written, but not as"),
        ("./missing", "cannot run `./missing`"),
        ("cat {} | grep mul", "no shell runs the test command, so `|`"),
        ("grep 'mul", "has a quote that is not closed"),
        (" ", "the test command is empty"),
    ] {
        let timeout = if test.contains("sleep") { "0.1" } else { "60" };
        let args = ["a b.mlir", "--test", test, "--timeout", timeout, "-o", "out"];
        let (status, _, stderr) = reduce(&folder, &args);
        assert!(status == 2 && stderr.contains(message), "{stderr}");
        assert!(!folder.path().join("out").exists());
    }
}

#[test]
fn an_interrupt_keeps_the_best_result_and_ends_all_that_the_test_started() {
    // The first candidate after one without `addi` opens the pipe, and hangs in a grandchild.
    let script = "if test -e found; then sleep 600 > pipe & wait; fi
        grep mul \"$1\" && { grep add \"$1\" || touch found; }";
    for out in ["-", "out.mlir"] {
        let folder = folder();
        fs::write(folder.path().join("test.sh"), script).unwrap();
        assert!(
            Command::new("mkfifo").arg("pipe").current_dir(&folder).status().unwrap().success()
        );
        let args = ["a b.mlir", "--test", "sh test.sh", "--timeout", "600", "-o", out];
        let child =
            command(&folder, &args).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut pipe = fs::File::open(folder.path().join("pipe")).unwrap();
        if out != "-" {
            assert_reduced(&read(&folder, out));
        }
        let pid = rustix::process::Pid::from_child(&child);
        rustix::process::kill_process(pid, rustix::process::Signal::INT).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(130));
        if out == "-" {
            assert_reduced(&String::from_utf8(output.stdout).unwrap());
        }
        assert_eq!(pipe.read(&mut [0]).unwrap(), 0);
    }
}

#[test]
fn unknown_ops_lose_their_regions_operands_results_and_attributes() {
    let folder = folder();
    let program = r#""acme.unit"() ({
      func.func @kernel(%a: f32, %t: tensor<4xf32>) -> f32 attributes {acme.hot} {
        %0 = "acme.map"(%t) ({
        ^bb0(%x: f32):
          %1:2 = "acme.odd"(%x, %a, %t) {keep = 1, other = "x"} : (f32, f32, tensor<4xf32>) -> (f32, i1)
          "acme.yield"(%1#0) : (f32) -> ()
        }) : (tensor<4xf32>) -> f32
        return %0 : f32
      }
      "acme.note"() : () -> ()
    }) {sym_name = "unit"} : () -> ()"#;
    fs::write(folder.path().join("a.mlir"), program).unwrap();
    expect![[r#"
        module {
          func.func @kernel() {
            %0 = "ub.poison"() : () -> tensor<4xf32>
            "acme.odd"(%0) {keep = 1 : i64} : (tensor<4xf32>) -> ()
            return
          }
        }
    "#]]
    .assert_eq(&reduce(&folder, &["a.mlir", "--test", "grep odd.*keep.*tensor"]).1);
}
