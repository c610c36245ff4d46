//! The cargo-fuzz targets, on the test files and on seeded mutants of them.

#[path = "../../../fuzz/src/lib.rs"]
mod targets;

use fastrand::Rng;
use ovir::{Format, Workbench};
use std::path::Path;

const MUTANTS: u64 = 1_000;
const PROGRAMS: u64 = 30;

fn test_files(extensions: &[&str]) -> Vec<String> {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests");
    let entries = walkdir::WalkDir::new(tests).sort_by_file_name().into_iter().flatten();
    let is_wanted = |path: &Path| extensions.iter().any(|e| path.extension() == Some(e.as_ref()));
    let texts = entries.filter(|entry| is_wanted(entry.path()));
    let texts = texts.map(|entry| std::fs::read_to_string(entry.path()).unwrap());
    texts.flat_map(|text| text.split("// -----").map(String::from).collect::<Vec<_>>()).collect()
}

/// `text` with a few words or lines dropped, or replaced by others of its own, or cut short.
fn mutant(text: &str, rng: &mut Rng) -> String {
    let by_line = rng.u8(..4) == 0;
    let ends = |c: char| if by_line { c == '\n' } else { !c.is_alphanumeric() };
    let mut parts: Vec<_> = text.split_inclusive(ends).collect();
    for _ in 0..rng.u8(1..3) {
        let [at, other] = [(); 2].map(|()| rng.u32(..parts.len() as u32) as usize);
        match rng.u8(..8) {
            0 => parts.truncate(at + 1),
            1..3 => parts[at] = "",
            3 => parts.insert(at, ["é", "\"", "-", "18446744073709551616"][other % 4]),
            _ => parts[at] = parts[other],
        }
    }
    parts.concat()
}

fn try_mutants(target: fn(&[u8]) -> bool, texts: &[String]) {
    texts.iter().for_each(|text| _ = target(text.as_bytes()));
    let is_accepted = |&(seed, text): &(u64, &String)| {
        let mutant = mutant(text, &mut Rng::with_seed(seed));
        let result = std::panic::catch_unwind(|| target(mutant.as_bytes()));
        result.unwrap_or_else(|_| panic!("on this input:\n{mutant}"))
    };
    let accepted = (0..MUTANTS).zip(texts.iter().cycle()).filter(is_accepted).count() as u64;
    assert!((MUTANTS / 20..MUTANTS * 19 / 20).contains(&accepted), "{accepted} were accepted");
}

#[test]
fn mlir() {
    try_mutants(targets::mlir, &test_files(&["mlir", "ovir"]));
}

#[test]
fn bril() {
    let (mut bench, mut texts) = (Workbench::new(), test_files(&["bril"]));
    let as_json = |text: &String| {
        let module = bench.read_text("input", text, Format::Bril).ok()?;
        bench.write(module, Format::BrilJson, Default::default()).ok()
    };
    texts.extend(texts.iter().filter_map(as_json).collect::<Vec<_>>());
    try_mutants(targets::bril, &texts);
}

#[test]
fn rules() {
    try_mutants(targets::rules, &test_files(&["rules"]));
}

#[test]
fn optimizer() {
    for mut rng in (0..PROGRAMS).map(Rng::with_seed) {
        let bytes: Vec<_> = (0..rng.u16(5..2000)).map(|_| rng.u8(..)).collect();
        assert!(targets::optimizer(&bytes));
    }
}
