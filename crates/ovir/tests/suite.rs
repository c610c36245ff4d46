//! The built-in benchmark programs compute what they should, before and after `-O2`.

use ovir::interp::Limits;
use ovir::pass::Manager;
use ovir::{Format, Settings, Workbench};
use ovir_measure::suite::SUITE;
use std::path::Path;

/// Each program's result at small sizes, as CPython computed it from the same algorithm.
const KNOWN: &[(&str, &str, &str)] = &[
    ("bellman-ford", "12", "45782616098222611"),
    ("blur", "7 5", "-1792635782072733059"),
    ("bytecode", "10", "385"),
    ("chacha", "10", "2311296502921371147"),
    ("closure-tree", "3 5", "70423260"),
    ("crc32", "100", "3732657120"),
    ("edit-distance", "14 11", "7"),
    ("fenwick", "40 16", "362"),
    ("fir", "40 6", "68237523"),
    ("fixed-point", "5 8", "6999709"),
    ("hash-table", "50 6", "1277"),
    ("heapsort", "30", "-3958296671027317674"),
    ("inverses", "20 101", "940"),
    ("k-means", "30 3 2", "16184595"),
    ("knapsack", "8 40", "105"),
    ("knights", "4 4", "20"),
    ("lorenz", "50", "43794423"),
    ("maze", "9", "67 415"),
    ("merge-sort", "30 10", "2247434083505796338"),
    ("morton", "9", "288"),
    ("page-rank", "12 3", "71414293"),
    ("pseudoprimes", "100", "1055"),
    ("radix-sort", "30", "-3235234020665397886"),
    ("rising-run", "50", "11"),
    ("sandpile", "7 5", "3751435435821970912"),
    ("shell-sort", "30", "-4762599223113433926"),
    ("simpson", "4", "2.55804335149592843"),
    ("string-search", "200 4", "1494"),
    ("takeuchi", "9 6 3", "6"),
    ("transducers", "40 7", "28961"),
    ("union-find", "40", "6 818"),
    ("walks", "5 3", "257"),
];

#[test]
fn each_program_gives_its_known_result() {
    let names = SUITE.iter().map(|program| program.name);
    assert!(names.eq(KNOWN.iter().map(|known| known.0)), "each program needs a known result");

    let mut bench = Workbench::new();
    for level in ["O0", "O2"] {
        let pipelines = [Format::Mlir, Format::Bril]
            .map(|format| bench.pipeline(level, &Settings::default(), format).unwrap());
        for (program, (name, args, known)) in SUITE.iter().zip(KNOWN) {
            let format = Format::of(Path::new(program.file_name)).unwrap();
            let mut module = bench.read_text(program.file_name, program.text, format).unwrap();
            Manager::default().run(&pipelines[usize::from(format.is_bril())], &mut module).unwrap();

            let (args, mut printed) = (Vec::from_iter(args.split(' ')), Vec::new());
            let outcome =
                bench.run(module, "main", &args, &Limits::default(), &mut printed).unwrap();
            let mut shown = String::from_utf8(printed).unwrap();
            shown.extend(outcome.results.iter().map(|result| format!("{result}\n")));
            assert_eq!(shown, format!("{known}\n"), "{name} at -{level}");
        }
    }
}

#[test]
fn each_program_gives_a_default_for_each_size() {
    for (program, (name, args, _)) in SUITE.iter().zip(KNOWN) {
        let line = program.text.lines().nth(1).and_then(|line| line.split_once("ARGS: "));
        let defaults = line.map(|(_, defaults)| defaults.split(' ').count());
        assert_eq!(defaults, Some(args.split(' ').count()), "{name}");
    }
}
