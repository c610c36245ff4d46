//! What the README and `examples/` say of the examples.

use ovir::interp::Limits;
use ovir::pass::Manager;
use ovir::{Format, Settings, Workbench};
use std::path::{Path, PathBuf};

fn example(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples").join(name)
}

fn text_of(name: &str) -> String {
    std::fs::read_to_string(example(name)).unwrap()
}

fn optimize(text: &str, settings: &Settings) -> String {
    let mut bench = Workbench::new();
    let mut module = bench.read_text("example", text, Format::Mlir).unwrap();
    let pipeline = bench.pipeline("O2", settings, Format::Mlir).unwrap();
    Manager::default().run(&pipeline, &mut module).unwrap();
    bench.write(module, Format::Mlir, Default::default()).unwrap()
}

/// The status of a command that is run in `folder`, and all that it prints.
fn ovir(folder: &str, args: &str) -> (i32, String) {
    let mut ovir = std::process::Command::new(env!("CARGO_BIN_EXE_ovir"));
    let output = ovir.args(args.split(' ')).current_dir(example(folder)).output();
    let std::process::Output { status, stdout, stderr } = output.unwrap();
    (status.code().unwrap(), String::from_utf8([stdout, stderr].concat()).unwrap())
}

/// Runs the commands in the README of `folder`.
fn follow(folder: &str) -> Vec<(i32, String)> {
    let readme = text_of(&format!("{folder}/README.md"));
    readme.lines().filter_map(|line| Some(ovir(folder, line.strip_prefix("ovir ")?))).collect()
}

/// Checks that the first `mlir` block of a README is part of `output`.
fn assert_shown(readme: &str, output: &str) {
    let text = text_of(readme);
    let shown = text.split("```mlir\n").nth(1).and_then(|rest| rest.split("```").next()).unwrap();
    let lines = |text: &str| text.lines().map(str::trim).collect::<Vec<_>>().join("\n");
    assert!(lines(output).contains(&lines(shown)), "{readme} is stale:\n{output}");
}

/// The `arith` ops of `text`, other than constants.
fn arithmetic(text: &str) -> Vec<&str> {
    let ops = text.split_whitespace().filter_map(|word| word.strip_prefix("arith."));
    ops.filter(|&op| op != "constant").collect()
}

#[test]
fn saturation_reaches_what_greedy_rewriting_misses() {
    let [(0, greedy), (0, saturated)] = &follow("beyond-greedy")[..] else {
        panic!("the README has two commands, which succeed")
    };
    assert_eq!(arithmetic(greedy), ["shli", "muli", "addi"]);
    assert_eq!(arithmetic(saturated), ["muli"]);
    assert!(saturated.contains("arith.constant 7 : i32"));
}

#[test]
fn the_readme_shows_what_the_checksum_becomes() {
    let source = text_of("checksum.mlir");
    let optimized = optimize(&source, &Settings::default());
    assert_shown("../README.md", &optimized);

    for text in [source, optimized] {
        let mut bench = Workbench::new();
        let module = bench.read_text("checksum", &text, Format::Mlir).unwrap();
        let outcome = bench.run(module, "main", &[], &Limits::default(), &mut Vec::new()).unwrap();
        // Each word is below 8, so the salt of 72 just adds to it.
        assert_eq!(outcome.results[0].bits(), 4 * 72 + 2 * (2 + 3 + 5 + 7));
    }
}

#[test]
fn a_checked_sum_loses_its_checks_unless_it_is_off_by_one() {
    let [(0, right), (0, sum), (0, wrong), (1, failure)] = &follow("checked-sum")[..] else {
        panic!("the README's commands do not end as it says");
    };
    assert!(right.contains("mem.load") && !right.contains("core.check"));
    assert_eq!(sum, "28\n");
    assert!(wrong.contains("core.check_index"));
    assert!(failure.contains("check failed: index out of bounds"));
}

#[test]
fn map_and_fold_become_one_loop() {
    let [(0, fused)] = &follow("map-fold")[..] else { panic!("the command fails") };
    assert_shown("map-fold/README.md", fused);
    assert_eq!(fused.matches("direct.for").count(), 1);
    assert!(!fused.contains("call") && !fused.contains("core.function"));
}

#[test]
fn pow_is_unrolled_only_by_its_filter() {
    let [(0, cloned), (0, unrolled)] = &follow("pow")[..] else { panic!("a command fails") };
    assert!([5, 2, 1, 0].iter().all(|n| cloned.contains(&format!("private @pow_{n}("))));
    assert_shown("pow/README.md", unrolled);
    assert!(!unrolled.contains("@pow"));
    let marked = text_of("pow/pow.mlir").replace("constant 5 ", "constant 5000 ");
    let loops = |text: &str| optimize(text, &Settings::default()).contains("scf.while");
    assert!(!loops(&marked) && loops(&marked.replace(" {ovir.specialize}", "")));
}

#[test]
fn a_cost_file_changes_the_chosen_form() {
    let [(0, usual), (0, small), (0, listed)] = &follow("no-multiplier")[..] else {
        panic!("a command fails")
    };
    assert_eq!(arithmetic(usual), ["muli", "muli"]);
    assert_shown("no-multiplier/README.md", small);
    let rows = listed.lines().map(|row| Vec::from_iter(row.split_whitespace().take(3)).join(" "));
    let rows: Vec<_> = rows.filter(|row| row.starts_with("core.mul")).collect();
    assert_eq!(rows, ["core.mul cost 32", "core.mul:i8 cost 2"]);
}

#[test]
fn the_tutorial_shows_what_its_commands_print() {
    let tutorial = text_of("../docs/tutorial.md") + &text_of("../docs/benchmarking.md");
    let blocks = tutorial.split("```console").skip(1).filter_map(|rest| rest.split("```").next());
    let steps: Vec<_> = blocks.flat_map(|block| block.split("\n$ ").skip(1)).collect();
    assert_eq!(steps.len(), tutorial.matches("\n$ ").count());
    for (command, shown) in steps.into_iter().map(|step| step.split_once('\n').unwrap()) {
        let printed = match command.split_once(' ').unwrap() {
            ("cat", file) => text_of(&format!("tutorial/{file}")),
            (_, args) => ovir("tutorial", args).1,
        };
        let mut rest = &*printed;
        for (index, part) in shown.split("...").map(|part| part.trim_matches('\n')).enumerate() {
            let at = rest.find(part).filter(|&at| index > 0 || at == 0);
            rest =
                &rest[at.unwrap_or_else(|| panic!("`{command}` prints\n{printed}")) + part.len()..];
        }
    }
}

/// The checksums are NumPy's, from arithmetic in `f64` on the same inputs.
#[test]
fn tile_kernels_agree_with_numpy() {
    for (kernel, checksum) in [
        ("vector-add", -1220.0625),
        ("softmax", 20.016633857),
        ("layernorm", 1856.982820239),
        ("matmul", -15447.14453125),
        ("matmul-f16", -49003.40625),
        ("attention", 9213.542663574),
    ] {
        for level in ["-O0", "-O3"] {
            let (status, output) = ovir("tile", &format!("run {kernel}.ovir {level} --engine jit"));
            assert_eq!(status, 0, "{output}");
            let error = output.trim().parse::<f64>().unwrap() / checksum - 1.0;
            assert!(error.abs() < 1e-5, "{kernel} at {level} gives {output}");
        }
    }
}

#[test]
fn the_rules_about_tiles_are_proved() {
    let rules = "../../dialects/tile/rules";
    let command = format!("prove {rules}/shapes.rules {rules}/repeats.rules");
    let (status, output) = ovir("tile", &command);
    assert!(status == 0 && output.contains("33 proved, 0 tested"), "{output}");
}
