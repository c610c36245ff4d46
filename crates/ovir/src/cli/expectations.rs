//! `--verify-diagnostics`: comments that say which error a test expects, as `mlir-opt` reads them.
//!
//! `// expected-error @+1 {{text}}` expects an error on the next line whose message holds `text`.
//! The place may also be `@-1`, `@above` or `@below`, and is otherwise the comment's own line.

use crate::Error;
use ovir_ir::{Diagnostic, Loc, Source, Sources};

const MARKER: &str = "expected-";
const KINDS: [&str; 4] = ["error", "note", "warning", "remark"];

struct Expectation<'a> {
    loc: Loc,
    kind: &'a str,
    /// Counted from 0 at the start of the source.
    line: Option<usize>,
    text: &'a str,
}

/// Checks that `found`, the error of `source` if it had one, is just what its comments expect.
pub fn verify(source: &Source, sources: &Sources, found: Option<&Diagnostic>) -> Result<(), Error> {
    let first_line = sources.position(source.loc(0)).map_or(0, |start| start.line);
    let meets = |expected: &Expectation<'_>, loc: Loc, message: &str| {
        let position = sources.position(loc).filter(|at| std::ptr::eq(at.source, source));
        position.map(|at| at.line - first_line) == expected.line && message.contains(expected.text)
    };
    let expectations = parse(source)?;
    if let Some(error) = found
        && !expectations.iter().any(|e| e.kind == "error" && meets(e, error.loc, &error.message))
    {
        let message = format!("unexpected error: {}", error.message);
        return Err(Error::Finding(Diagnostic { message, ..error.clone() }));
    }
    let is_met = |expected: &&Expectation<'_>| match (expected.kind, found) {
        ("error", Some(error)) => meets(expected, error.loc, &error.message),
        ("note", Some(error)) => error.notes.iter().any(|(loc, note)| meets(expected, *loc, note)),
        _ => false,
    };
    expectations.iter().find(|expected| !is_met(expected)).map_or(Ok(()), |unmet| {
        let message = format!("expected {} \"{}\" was not produced", unmet.kind, unmet.text);
        Err(Error::Finding(Diagnostic::new(unmet.loc, message)))
    })
}

fn parse(source: &Source) -> Result<Vec<Expectation<'_>>, Diagnostic> {
    let lines: Vec<_> = source.text().split_inclusive('\n').collect();
    let is_code = |&line: &usize| designator(lines[line]).is_none();
    let mut expectations = Vec::new();
    let mut start = 0;
    for (number, line) in lines.iter().enumerate() {
        if let Some((column, kind, rest)) = designator(line) {
            let loc = source.loc(start + column);
            let malformed =
                || Diagnostic::new(loc, format!("write this as `{MARKER}{kind} @+1 {{{{text}}}}`"));
            let (place, rest) = rest.split_once("{{").ok_or_else(malformed)?;
            let (text, _) = rest.rsplit_once("}}").ok_or_else(malformed)?;
            let line = match place.trim() {
                "" => Some(number),
                "@above" => (0..number).rfind(is_code),
                "@below" => (number..lines.len()).find(is_code),
                "@unknown" => None,
                offset => {
                    let offset = offset.strip_prefix('@').and_then(|offset| offset.parse().ok());
                    number.checked_add_signed(offset.ok_or_else(malformed)?)
                }
            };
            expectations.push(Expectation { loc, kind, line, text });
        }
        start += line.len();
    }
    Ok(expectations)
}

/// The column and kind of the expectation in a line's comment, and the text after the kind.
fn designator(line: &str) -> Option<(usize, &'static str, &str)> {
    let comment = line.find("//")?;
    let column = comment + line[comment..].find(MARKER)?;
    let rest = &line[column + MARKER.len()..];
    KINDS.into_iter().find_map(|kind| Some((column, kind, rest.strip_prefix(kind)?)))
}
