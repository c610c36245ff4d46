//! Writes a program as LLVM IR that needs only the C library.
//!
//! The text is the program's functions and data, a C `main` that reads the arguments and writes the
//! results, and the hand-written `runtime.ll`. A function's symbol starts with a number, and so can
//! be none of the C library's.

mod spell;

use crate::failure::Failure;
use crate::machine::{Bytes, Data, End, Operand, Program, Shown};
use indexmap::IndexSet;
use ovir_interp::{Limit, Limits, Stop};
use ovir_ir::{Diagnostic, Sources, Type};
use std::fmt::{self, Display, Write};

/// The stack that a C `main` can count on.
const MAIN_STACK_BYTES: usize = 512 << 10;

/// `writeln!` to a `String`, which cannot fail.
macro_rules! emit {
    ($out:expr, $($text:tt)*) => {{
        let _ = writeln!($out, $($text)*);
    }};
}
use emit;

struct Writer<'a> {
    program: &'a Program,
    sources: &'a Sources,
    out: String,
    /// What the calling convention is written as. Only `tailcc` guarantees tail calls.
    convention: &'static str,
    texts: IndexSet<String>,
    declarations: IndexSet<String>,
    /// The types of the cells that are accessed, for the type-based alias analysis.
    cells: IndexSet<&'static str>,
    /// How many names were made for what has none in the machine form.
    temporaries: usize,
}

impl Program {
    /// LLVM IR, which `clang out.ll -lm` makes into a program that behaves as `ovir run` does.
    /// Its messages quote `sources`.
    pub fn to_llvm(&self, sources: &Sources) -> String {
        let mut blocks = self.functions.values().flat_map(|function| function.blocks.values());
        let has_tail_calls = blocks.any(|block| matches!(block.end, End::TailCall(_)));
        let mut writer = Writer {
            program: self,
            sources,
            out: "; Build with `clang -O2 THIS.ll -lm`.\n".into(),
            convention: if has_tail_calls { "tailcc " } else { "" },
            texts: IndexSet::new(),
            declarations: IndexSet::new(),
            cells: IndexSet::new(),
            temporaries: 0,
        };
        self.functions.keys().for_each(|code| writer.function(code));
        writer.main();
        writer.finish()
    }
}

impl Writer<'_> {
    /// Writes an instruction that has a result, and gives the name of that.
    fn temporary(&mut self, instruction: impl Display) -> String {
        self.temporaries += 1;
        emit!(self.out, "  %t{} = {instruction}", self.temporaries);
        format!("%t{}", self.temporaries)
    }

    fn word_address(&mut self, index: usize) -> String {
        let words = Program::WORDS;
        self.temporary(format_args!("getelementptr i64, ptr @{words}, i64 {index}"))
    }

    fn print_text(&mut self, text: &str) {
        let (index, _) = self.texts.insert_full(text.into());
        emit!(self.out, "  call void @ovir.text(ptr @text{index}, i64 {})", text.len());
    }

    fn print(&mut self, shown: Shown, word: impl Display) {
        let printer = match shown {
            Shown::Integer => "integer",
            Shown::Float => "float",
            Shown::Character => "character",
            Shown::Truth => "truth",
            Shown::Type(ty) => return self.print_text(&ty.to_string()),
        };
        emit!(self.out, "  call void @ovir.print_{printer}(i64 {word})");
    }

    fn print_word(&mut self, shown: Shown, index: usize) {
        let address = self.word_address(index);
        let word = self.temporary(format_args!("load i64, ptr {address}"));
        self.print(shown, word);
    }

    /// Reports an error and exits. `error` makes it from the text of a hole, and `fill` prints what
    /// is known only at run time into each.
    fn report(
        &mut self,
        status: u8,
        error: impl Fn(&str) -> Diagnostic,
        fill: impl Fn(&mut Self, usize),
    ) {
        // A program's own text may hold any marker, so holes are where two renderings differ.
        let [one, other] =
            ["0", "1"].map(|hole| ovir_syntax::render(&error(hole), self.sources, false));
        let holes = one.bytes().zip(other.bytes()).enumerate().filter(|(_, (a, b))| a != b);
        emit!(self.out, "  call void @ovir.begin_error()");
        let mut start = 0;
        for (index, (at, _)) in holes.enumerate() {
            self.print_text(&one[start..at]);
            fill(self, index);
            start = at + 1;
        }
        self.print_text(&one[start..]);
        emit!(self.out, "  call void @exit(i32 {status})\n  unreachable");
    }

    fn fail(&mut self, failure: &Failure, shown: &[Shown]) {
        let stop = |hole: &str| failure.stop(&vec![hole.into(); shown.len()], &Limits::default());
        let error = |hole: &str| match stop(hole) {
            // An executable's limits are its machine's.
            Stop::Limit(Limit::Memory, why) => Diagnostic::new(why.loc, "out of memory"),
            Stop::Limit(_, why) => {
                Diagnostic::new(why.loc, "calls are nested too deep for the stack")
            }
            stop => stop.diagnostic().expect("a failure has a place").clone(),
        };
        let status = if matches!(stop(""), Stop::CannotRun(_)) { 2 } else { 1 };
        self.report(status, error, |this, index| this.print_word(shown[index], index));
    }

    fn main(&mut self) {
        let (program, usage) = (self.program, self.program.usage);
        let start = self.operand(Operand::Code(Program::START));
        emit!(self.out, "\ndefine internal void @ovir.start() {{");
        emit!(self.out, "  call {}void {start}()\n  ret void\n}}", self.convention);

        emit!(self.out, "\ndefine i32 @main(i32 %argc, ptr %argv) {{");
        emit!(self.out, "  %given = sub i32 %argc, 1\n  %count = sext i32 %given to i64");
        emit!(self.out, "  %fits = icmp eq i64 %count, {}", usage.params.len());
        emit!(self.out, "  br i1 %fits, label %argument0, label %miscounted\nmiscounted:");
        self.report(
            2,
            |hole| usage.wrong_count(hole),
            |this, _| this.print(Shown::Integer, "%count"),
        );
        for (index, &ty) in usage.params.iter().enumerate() {
            emit!(self.out, "argument{index}:");
            let next = index + 1;
            let place = self.temporary(format_args!("getelementptr ptr, ptr %argv, i64 {next}"));
            let text = self.temporary(format_args!("load ptr, ptr {place}"));
            let is_read = self.read(ty, &text, index);
            emit!(
                self.out,
                "  br i1 {is_read}, label %argument{next}, label %bad{index}\nbad{index}:"
            );
            let quote =
                |this: &mut Self, _| emit!(this.out, "  call void @ovir.string(ptr {text})");
            self.report(2, |hole| usage.wrong_text(index, hole), quote);
        }
        emit!(self.out, "argument{}:", usage.params.len());

        // Even unoptimized, a frame takes no more than its slots and two words for each value.
        let frames = program.functions.values().map(|f| {
            16 * (4 + f.values.len()) + f.slots.values().map(|&size| size as usize).sum::<usize>()
        });
        let (once, limit) = (frames.sum::<usize>() + MAIN_STACK_BYTES / 2, Program::STACK_LIMIT);
        if once > MAIN_STACK_BYTES || program.functions.values().any(|f| f.recurs) {
            let size = Limits::default().memory;
            emit!(
                self.out,
                "  call void @ovir.start_on_stack(ptr @{limit}, i64 {size}, i64 {once})"
            );
        } else {
            emit!(self.out, "  call void @ovir.start()");
        }
        for (index, &ty) in program.results.iter().enumerate() {
            self.print_word(Shown::of(ty), index);
            self.print_text("\n");
        }
        emit!(self.out, "  %status = call i32 @ovir.close()\n  ret i32 %status\n}}");
    }

    /// Reads an argument into the word at `index`, and gives whether it was one.
    fn read(&mut self, ty: Type, text: &str, index: usize) -> String {
        let Some(scalar) = ty.scalar() else { return "false".into() };
        let (reader, more) = match ty {
            _ if ty == Type::CHAR => ("character", String::new()),
            _ if ty == Type::I1 => ("truth", String::new()),
            _ if scalar.is_float() => ("float", format!(", i1 {}", ty == Type::F32)),
            _ => ("integer", format!(", i128 {}, i128 {}", scalar.sign_bit(), scalar.mask())),
        };
        let word = self.word_address(index);
        self.temporary(format_args!("call i1 @ovir.read_{reader}(ptr {text}, ptr {word}{more})"))
    }

    fn finish(mut self) -> String {
        self.out.push('\n');
        self.program
            .data
            .iter()
            .for_each(|(data, bytes)| emit!(self.out, "{}", global(data, bytes)));
        for (index, text) in self.texts.iter().enumerate() {
            let text = string(text.as_bytes());
            emit!(self.out, "@text{index} = private unnamed_addr constant {text}");
        }
        self.declarations.iter().for_each(|declaration| emit!(self.out, "declare {declaration}"));
        emit!(self.out, "\n!0 = !{{!\"cells\"}}");
        for (index, cell) in self.cells.iter().enumerate() {
            let (tag, ty) = (2 * index + 1, 2 * index + 2);
            emit!(
                self.out,
                "!{tag} = !{{!{ty}, !{ty}, i64 0}}\n!{ty} = !{{!\"{cell}\", !0, i64 0}}"
            );
        }
        self.out + "\n" + include_str!("llvm/runtime.ll")
    }
}

fn global(data: Data, Bytes { size, initial, is_constant }: &Bytes) -> String {
    let contents = match initial.is_empty() {
        true => format!("[{size} x i8] zeroinitializer"),
        false => string(initial).to_string(),
    };
    let class = if *is_constant { "constant" } else { "global" };
    format!("@{data} = internal {class} {contents}, align 16")
}

/// An array of bytes, with its type.
fn string(bytes: &[u8]) -> impl Display {
    fmt::from_fn(move |f| {
        write!(f, "[{} x i8] c\"", bytes.len())?;
        for &byte in bytes {
            match byte {
                b' '..=b'~' if !b"\"\\".contains(&byte) => f.write_char(byte.into()),
                _ => write!(f, "\\{byte:02X}"),
            }?;
        }
        f.write_char('"')
    })
}
