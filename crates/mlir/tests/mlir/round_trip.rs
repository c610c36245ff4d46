//! The files under `tests/upstream`, whole and damaged.

use crate::{CUSTOM, GENERIC, registry, to_native, to_upstream};
use ovir_ir::Sources;
use ovir_syntax::PrintOptions;
use rayon::prelude::*;

const NATIVE: &str = include_str!("native.ovir");
const LOCATED: PrintOptions = PrintOptions { locations: true, ..CUSTOM };

fn files() -> Vec<String> {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/upstream")).unwrap();
    folder.map(|entry| std::fs::read_to_string(entry.unwrap().path()).unwrap()).collect()
}

#[test]
fn the_files_hold_every_upstream_op() {
    let generic: String = files().iter().map(|text| to_upstream(text, GENERIC).unwrap()).collect();
    for op in ovir_mlir::upstream_ops() {
        assert!(generic.contains(&format!("\"{}\"", op.name)), "no file has {}", op.name);
    }
}

#[test]
fn every_form_reads_back_as_the_same_module() {
    for text in files() {
        // The custom form of flags does not keep how their attribute was spelt.
        let text = text.replace("#arith<fastmath <afn>>", "#arith.fastmath<afn>");
        let expected = to_upstream(&text, GENERIC).unwrap();
        for write in [to_upstream, to_native] {
            for options in [CUSTOM, GENERIC, LOCATED] {
                let written = write(&text, options).unwrap();
                assert_eq!(write(&written, options).unwrap(), written);
                assert_eq!(to_upstream(&written, GENERIC).unwrap(), expected);
            }
        }
    }
}

#[test]
fn native_text_is_printed_as_it_was_written() {
    assert_eq!(to_native(NATIVE, CUSTOM).unwrap(), NATIVE);
    assert_eq!(to_native(&to_native(NATIVE, GENERIC).unwrap(), CUSTOM).unwrap(), NATIVE);
}

#[test]
fn line_endings_and_tabs_make_no_difference() {
    for text in files() {
        let untidy = text.trim_end().replace("\n  ", "\n\t").replace('\n', "\r\n");
        let [untidy, tidy] = [&untidy, &text].map(|text| to_upstream(text, CUSTOM).unwrap());
        // Metadata is kept as it was written.
        assert_eq!(untidy.replace('\t', "  "), tidy);
    }
}

#[test]
fn written_locations_survive() {
    let text = include_str!("../upstream/structure.mlir");
    let written = to_upstream(text, LOCATED).unwrap();
    for line in text.lines().filter(|line| !line.starts_with("#unused")) {
        let location =
            line.rfind("loc(").map_or("", |at| line[at..].trim_end_matches([')', ' ', '{', ':']));
        let location = location.split(", %").next().unwrap();
        assert!(written.contains(location), "{location} is missing from\n{written}");
    }
    assert!(!to_upstream(text, CUSTOM).unwrap().contains("loc("));
}

/// Cuts each file short, and deletes, repeats or replaces one word, at places all through it.
#[test]
fn damaged_files_never_panic() {
    const STRIDE: usize = 23;
    const WORDS: [&str; 10] =
        ["%a", "i1", "()", "{}", "0", "\"", "^bb1", "é", "memref<*xf32>", "<{}>"];
    let registry = registry();
    let originals = files().into_iter().chain([NATIVE.to_owned()]);
    let texts: Vec<_> =
        originals.flat_map(|text| [to_native(&text, GENERIC).unwrap(), text]).collect();
    texts.par_iter().for_each(|text| {
        let words: Vec<_> = text.split_inclusive([' ', ',', '(', '<', '\n']).collect();
        for (round, at) in (0..words.len()).step_by(STRIDE).enumerate() {
            let (before, after) = (words[..at].concat(), words[at + 1..].concat());
            let middles = ["", &words[at].repeat(2), WORDS[round % WORDS.len()]];
            let damaged = middles.map(|middle| [&before, middle, &after].concat());
            for text in damaged.into_iter().chain([before.clone()]) {
                let mut sources = Sources::default();
                let source = sources.add("in", text).unwrap();
                let outcome = ovir_mlir::read(&source, &registry).and_then(|module| {
                    ovir_syntax::print(&module, LOCATED, &sources);
                    ovir_ir::verify_ops(&module)?;
                    ovir_mlir::write(module, &registry, GENERIC, &sources)
                });
                if let Err(error) = outcome {
                    assert!(ovir_syntax::render(&error, &sources, false).starts_with("in:"));
                }
            }
        }
    });
}
