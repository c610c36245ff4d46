//! Saved benchmarks: their format, `ovir merge` and `--baseline`.

use crate::Folder;
use crate::bench::COUNT;

/// Results that were saved once must stay readable.
const VERSION_1: &str = include_str!("bench-v1.jsonl");

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("v1", VERSION_1);
    folder.write(
        "right",
        VERSION_1.split_inclusive('\n').take(6).collect::<String>().replace(",4]", ",3]"),
    );
    folder
}

#[test]
fn version_1_reads_and_writes_as_it_did() {
    let folder = folder();
    let table = folder.ovir("merge v1");
    expect_test::expect_file!["bench-v1.expected"].assert_eq(&table.stdout);
    assert_eq!(table.status, 1);
    assert_eq!(folder.ovir("merge v1 --json").stdout, VERSION_1);

    folder.write(
        "dirty",
        format!("\u{feff}\r\n{}", VERSION_1.replace('\n', "\r\n \t\r\n").trim_end()),
    );
    assert_eq!(folder.ovir("merge dirty"), table);
}

#[test]
fn shards_merge_into_the_whole() {
    let folder = Folder::new();
    ["a.bril", "b.bril"].iter().for_each(|name| folder.write(name, COUNT));
    let bench = "bench . -O0 -O1 --ablate --no-time";
    for shard in 1..=4 {
        let ran = folder.ovir(&format!("{bench} --json --shard {shard}/4"));
        assert_eq!(ran.status, 0);
        folder.write(&shard.to_string(), ran.stdout);
    }
    assert_eq!(folder.ovir("merge 4 3 1 2").succeeds(), folder.ovir(bench).succeeds());
    assert!(folder.ovir("merge 1 3").stderr.contains("has 2 of its 3 programs"));
    folder.ovir("merge 1 4").fails(2, "4 is empty");
}

#[test]
fn what_cannot_be_merged_is_refused() {
    let folder = folder();
    folder.write("fuzz", folder.ovir("fuzz --count 1 --json").stdout);
    folder.write("later", VERSION_1.replace("bench/1", "bench/2"));
    folder.write("cut", &VERSION_1[..VERSION_1.len() - 20]);
    folder.write("holed", VERSION_1.replace("\"pipeline\":\"O0\",", ""));
    for (args, message) in [
        (
            "v1 right",
            "right:1:1: error: cannot use this result: `p/sum.bril` through `O0` is given twice",
        ),
        ("v1 fuzz", "do not mix"),
        ("fuzz v1", "do not mix"),
        ("later", "its format is `ovir-bench/2`"),
        ("cut", "cut:8:1: error: cannot use this result: it is cut short"),
        ("holed", "missing field `pipeline`"),
        ("fuzz --csv", "for results of `ovir bench`"),
        ("v1 --baseline fuzz", "not a baseline"),
    ] {
        folder.ovir(&format!("merge {args}")).fails(2, message);
    }
}

#[test]
fn only_a_change_for_the_worse_beyond_noise_is_a_regression() {
    let folder = folder();
    let time = r#""run_ms":4.0,"run_interval":[3.96,4.04]"#;
    for (old, new, flags, regression) in [
        ("\"dynamic_ops\":1000,\"c", "\"dynamic_ops\":999,\"c", "", None),
        (
            "\"dynamic_ops\":1000,\"c",
            "\"dynamic_ops\":1001,\"c",
            "",
            Some("executed ops rose from 1,000 to 1,001"),
        ),
        ("\"static_ops\":0", "\"static_ops\":1", "", Some("static ops rose from 0 to 1")),
        ("\"correct\":true", "\"correct\":false", "", Some("it was right, and is now wrong")),
        ("\"correct\":true", "\"correct\":null", "", Some("it was right, and is now not run")),
        (time, r#""run_ms":9.0,"run_interval":[4.0,12.0]"#, "--tolerance 0", None),
        (time, r#""run_ms":5.0,"run_interval":[4.9,5.1]"#, "", None),
        (time, r#""run_ms":5.0,"run_interval":[4.9,5.1]"#, "--tolerance 10", Some("run time rose")),
    ] {
        assert!(folder.read("right").contains(old));
        folder.write("new", folder.read("right").replacen(old, new, 1));
        let ran = folder.ovir(&format!("merge new --baseline right {flags}"));
        let found: Vec<_> = ran.stdout.lines().filter(|it| it.starts_with("regression:")).collect();
        assert_eq!((ran.status, found.len()), regression.map_or((0, 0), |_| (1, 1)), "{ran:?}");
        assert!(regression.is_none_or(|words| found[0].contains(words)), "{found:?}");
    }
}

#[test]
fn a_run_is_held_against_its_baseline() {
    let folder = Folder::new();
    folder.write("count.bril", COUNT);
    let bench = "bench count.bril -O1 --no-time --json";
    folder.write("saved", folder.ovir(bench).succeeds());
    let compare = || folder.ovir(&format!("{bench} --baseline saved"));
    assert_eq!(compare().lines(0).len(), 1);

    folder.write("count.bril", COUNT.replace("print n;", "print n; print n;"));
    assert!(compare().stderr.contains("count.bril (O1): executed ops rose from 19 to 20"));
    folder.write("count.bril", COUNT.replace("ARGS: 5", "ARGS: 6"));
    assert!(compare().stderr.contains("the baseline has none of these programs"));
}

#[test]
fn a_program_that_is_lost_since_the_baseline_is_reported() {
    let folder = Folder::new();
    ["a.bril", "b.bril"].iter().for_each(|name| folder.write(name, COUNT));
    let bench = "bench . -O0 --no-time";
    folder.write("saved", folder.ovir(&format!("{bench} --json")).succeeds());
    folder.write("a.bril", "@main(");
    std::fs::remove_file(folder.0.path().join("good.mlir")).unwrap();
    let ran = folder.ovir(&format!("{bench} --baseline saved"));
    assert_eq!(ran.status, 1);
    assert!(ran.stdout.contains("a.bril (O0): it was right, and is now skipped"), "{ran:?}");
    assert!(ran.stdout.contains("Only in the baseline, or changed: good.mlir."), "{ran:?}");

    folder.write("b.bril", "@main(");
    let ran = folder.ovir(bench);
    assert!(ran.status == 2 && ran.stderr.contains("nothing was measured"), "{ran:?}");
}

#[test]
fn unlike_or_overlapping_runs_are_not_merged() {
    let folder = Folder::new();
    folder.write("a.bril", COUNT);
    let (bench, fuzz) = ("bench . -O0 --no-time --json", "fuzz -O0 --count 1 --json");
    for (command, first, second, message) in [
        (bench, "1/2", "2/2 --cost count", "--cost count --no-time`, and the earlier ones with"),
        (fuzz, "1/2", "2/2 --size 1", "--size 1`, and the earlier ones with"),
        (fuzz, "1/1", "2/2", "shard 2/2 of seed 0 overlaps shard 1/1"),
        (fuzz, "2/4", "4/6", "shard 4/6 of seed 0 overlaps shard 2/4"),
    ] {
        for (name, shard) in [("1", first), ("2", second)] {
            folder.write(name, folder.ovir(&format!("{command} --shard {shard}")).stdout);
        }
        folder.ovir("merge 1 2").fails(2, message);
    }
    folder.write("2", folder.ovir(&format!("{fuzz} --shard 1/2")).stdout);
    assert_eq!(folder.ovir("merge 1 2").status, 0);
}
