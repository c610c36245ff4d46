//! The classes of bytes in MLIR text, and scans that need no parser.

const DIGIT: u8 = 1;
const LETTER: u8 = 2;
const DOT_OR_DOLLAR: u8 = 4;
const DASH: u8 = 8;

static CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0;
    while byte < 128 {
        classes[byte] = match byte as u8 {
            b'0'..=b'9' => DIGIT,
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => LETTER,
            b'.' | b'$' => DOT_OR_DOLLAR,
            b'-' => DASH,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

#[inline]
pub fn starts_word(byte: u8) -> bool {
    CLASSES[usize::from(byte)] == LETTER
}

/// Whether a keyword, an op's name or a symbol may go on with this byte.
#[inline]
pub fn in_word(byte: u8) -> bool {
    CLASSES[usize::from(byte)] & !DASH != 0
}

/// Whether the name after `%`, `^`, `#` or `!` may go on with this byte.
#[inline]
pub fn in_name(byte: u8) -> bool {
    CLASSES[usize::from(byte)] != 0
}

pub fn is_word(text: &str) -> bool {
    text.bytes().next().is_some_and(starts_word) && text.bytes().all(in_word)
}

/// The end of the run of bytes from `start` that pass `test`.
#[inline]
pub fn run_end(bytes: &[u8], start: usize, test: impl Fn(u8) -> bool) -> usize {
    let mut end = start;
    while bytes.get(end).is_some_and(|&byte| test(byte)) {
        end += 1;
    }
    end
}

pub fn line_end(bytes: &[u8], start: usize) -> usize {
    memchr::memchr(b'\n', &bytes[start..]).map_or(bytes.len(), |length| start + length)
}

/// The end of the string whose opening quote is at `start`, if it closes on its line.
pub fn string_end(bytes: &[u8], start: usize) -> Option<usize> {
    let mut at = start + 1;
    loop {
        at += memchr::memchr3(b'"', b'\\', b'\n', bytes.get(at..)?)?;
        match bytes[at] {
            b'"' => return Some(at + 1),
            b'\\' => at += 2,
            _ => return None,
        }
    }
}

/// The end of the braces that open at `start`, looking at nothing but strings and comments.
pub fn braces_end(bytes: &[u8], start: usize) -> Option<usize> {
    let find = |a, b, from: usize| memchr::memchr2(a, b, &bytes[from..]).map(|at| from + at);
    let (mut at, mut depth) = (start, 0usize);
    let mut brace = start;
    loop {
        if brace < at {
            brace = find(b'{', b'}', at)?;
        }
        at = match memchr::memchr2(b'"', b'/', &bytes[at..brace]).map(|length| at + length) {
            Some(quote) if bytes[quote] == b'"' => string_end(bytes, quote)?,
            Some(slash) if bytes[slash + 1] == b'/' => line_end(bytes, slash),
            Some(slash) => slash + 1,
            None => {
                depth = if bytes[brace] == b'{' { depth + 1 } else { depth.checked_sub(1)? };
                if depth == 0 {
                    return Some(brace + 1);
                }
                brace + 1
            }
        };
    }
}

/// Each string, name with its sigil, or other character of `text` outside comments, and whether
/// white space comes before it.
pub fn tokens(text: &str) -> impl Iterator<Item = (&str, bool)> {
    let (bytes, mut end) = (text.as_bytes(), 0);
    std::iter::from_fn(move || {
        let mut start = run_end(bytes, end, |byte| byte.is_ascii_whitespace());
        while bytes[start..].starts_with(b"//") {
            start = run_end(bytes, line_end(bytes, start), |byte| byte.is_ascii_whitespace());
        }
        let is_spaced = start > end;
        end = match *bytes.get(start)? {
            b'"' => string_end(bytes, start).unwrap_or(bytes.len()),
            b'#' | b'!' => run_end(bytes, start + 1, in_name),
            byte if in_word(byte) => run_end(bytes, start, in_word),
            _ => text.ceil_char_boundary(start + 1),
        };
        Some((&text[start..end], is_spaced))
    })
}

/// `text` on one line, without comments.
pub fn tidy(text: &str) -> String {
    tokens(text).flat_map(|(token, is_spaced)| [if is_spaced { " " } else { "" }, token]).collect()
}
