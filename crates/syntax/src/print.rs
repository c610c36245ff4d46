//! The printer's entry point, and its tokens.
//!
//! The shell is printed first, with a gap for each function. The functions are printed in parallel
//! and the pieces joined, after the aliases that they mention.

mod attrs;
mod names;
mod op;
mod parts;
mod pieces;

pub(crate) use attrs::{attr_text, write_symbol};
pub use op::Entry;
pub use parts::Parts;

use crate::lexical::{in_name, run_end};
use crate::{GENERIC_ONLY, Syntax};
use names::Names;
use ovir_ir::{Alias, Attr, Function, Inst, Loc, Module, Sources, Symbol, Type, Value};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

/// A guess that sizes a function's text from its count of instructions.
const BYTES_PER_OP: usize = 56;

#[derive(Clone, Copy, Default, Debug)]
pub struct PrintOptions {
    /// Writes every op in generic form.
    pub generic: bool,
    /// Writes the location of every op and parameter.
    pub locations: bool,
}

/// Writes the text of one function, or of the shell.
pub struct Printer<'a> {
    out: String,
    f: &'a Function,
    options: PrintOptions,
    sources: &'a Sources,
    names: Names<'a>,
    type_texts: FxHashMap<Type, String>,
    depth: usize,
    /// The dialect whose ops go without their prefix here.
    default_dialect: &'static str,
    /// The op whose form is being written.
    owner: op::Owner,
    /// Whether this is only a trial of whether an op fits its form, which leaves regions out.
    is_trial: bool,
    /// The index of the function that each anchor stands for.
    anchors: FxHashMap<Inst, usize>,
    gaps: Vec<Gap>,
}

/// The place of a function in the shell's text.
struct Gap {
    offset: usize,
    function: usize,
    depth: usize,
}

/// Prints a module, which need not be verified.
pub fn print(module: &Module, options: PrintOptions, sources: &Sources) -> String {
    let mut shell = Printer::new(&module.shell, options, sources);
    shell.anchors = module.anchors().iter().copied().zip(0..).collect();
    shell.default_dialect = "builtin";
    shell.unit(&module.shell, 0);
    // Upstream does not let a function reuse the names around it.
    let outer = shell.names.all();
    let printer = || Printer::new(&module.shell, options, sources);
    let functions = shell.gaps.par_iter().map_init(printer, |p, gap| {
        p.names.outer = Some(&outer);
        p.unit(&module.functions[gap.function], gap.depth);
        std::mem::take(&mut p.out)
    });
    let functions: Vec<String> = functions.collect();

    let mut pieces = Vec::with_capacity(2 * functions.len() + 2);
    let mut start = 0;
    for (gap, function) in shell.gaps.iter().zip(&functions) {
        pieces.extend([&shell.out[start..gap.offset], function]);
        start = gap.offset;
    }
    pieces.extend([&shell.out[start..], "\n"]);
    pieces.extend(module.metadata.iter().flat_map(|section| ["\n", section, "\n"]));
    let aliases = mentioned(&module.aliases, &pieces);
    pieces.splice(..0, aliases.flat_map(|alias| [&alias.name, " = ", &alias.text, "\n"]));
    pieces.concat()
}

/// The aliases that `texts` refer to, directly or through others, in their order.
fn mentioned<'a>(
    aliases: &'a [Alias],
    texts: &[&str],
) -> impl Iterator<Item = &'a Alias> + use<'a> {
    let mut unseen: FxHashMap<_, _> = aliases.iter().map(|a| (&*a.name, &*a.text)).collect();
    let mut texts = texts.to_vec();
    while let Some(text) = texts.pop().filter(|_| !unseen.is_empty()) {
        let sigils = memchr::memchr2_iter(b'#', b'!', text.as_bytes());
        let names = sigils.map(|at| &text[at..run_end(text.as_bytes(), at + 1, in_name)]);
        texts.extend(names.filter_map(|name| unseen.remove(name)));
    }
    let unseen: FxHashSet<&'a str> = unseen.into_keys().collect();
    aliases.iter().filter(move |alias| !unseen.contains(&*alias.name))
}

/// Checks that an instruction has the operands, results, regions and properties that its op's custom
/// form calls for. An op that has no other verifier can name this as its own.
pub fn check_form(f: &Function, inst: Inst) -> Result<(), String> {
    let Some(syntax) = Syntax::of(f.op(inst)) else { return Ok(()) };
    let sources = Sources::default();
    let mut printer = Printer::new(f, PrintOptions::default(), &sources);
    printer.is_trial = true;
    match printer.form(inst, syntax) {
        Ok(()) | Err(GENERIC_ONLY) => Ok(()),
        Err(misfit) => Err(misfit.into()),
    }
}

impl<'a> Printer<'a> {
    fn new(f: &'a Function, options: PrintOptions, sources: &'a Sources) -> Self {
        Self {
            out: String::new(),
            f,
            options,
            sources,
            names: Names::default(),
            type_texts: FxHashMap::default(),
            depth: 0,
            default_dialect: "",
            owner: op::Owner::default(),
            is_trial: false,
            anchors: FxHashMap::default(),
            gaps: Vec::new(),
        }
    }

    fn unit(&mut self, f: &'a Function, depth: usize) {
        (self.f, self.depth) = (f, depth);
        self.out.reserve(f.inst_capacity() * BYTES_PER_OP);
        self.names.start(f);
        self.op(f.root());
    }

    /// Writes a space, except at the start of a line or after an opening bracket.
    #[inline]
    fn space(&mut self) {
        if !matches!(self.out.as_bytes().last(), None | Some(b' ' | b'(' | b'[' | b'<')) {
            self.out.push(' ');
        }
    }

    /// Writes a keyword or punctuation. A comma or a bracket follows what is before it closely,
    /// unless it is given with a space in front; anything else is set off by a space.
    #[inline(always)]
    pub fn token(&mut self, token: &str) {
        match *token.as_bytes() {
            [byte @ (b',' | b'(' | b')' | b'[' | b']' | b'<' | b'>')] => self.out.push(byte.into()),
            [byte @ ..0x80] => {
                self.space();
                self.out.push(byte.into());
            }
            _ => {
                self.space();
                self.out.push_str(token.trim_ascii_start());
            }
        }
    }

    /// Writes text with no space before it.
    #[inline]
    pub fn attach(&mut self, text: &str) {
        self.out.push_str(text);
    }

    /// Starts a line, indented by `extra` levels more than the op.
    #[inline]
    pub fn newline(&mut self, extra: usize) {
        self.out.push('\n');
        (0..self.depth + extra).for_each(|_| self.out.push_str("  "));
    }

    /// Writes items, separated by commas.
    #[inline]
    pub fn separated<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T),
    ) {
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                self.out.push(',');
            }
            write(self, item);
        }
    }

    #[inline]
    pub fn value(&mut self, value: Value) {
        self.space();
        if !self.is_trial {
            self.names.write_use(&mut self.out, self.f, value);
        }
    }

    #[inline]
    pub fn values(&mut self, values: &[Value]) {
        self.separated(values.iter().copied(), Self::value);
    }

    #[inline]
    pub fn ty(&mut self, ty: Type) {
        self.space();
        if !self.is_trial && !attrs::write_common_type(&mut self.out, ty) {
            self.out.push_str(self.type_texts.entry(ty).or_insert_with(|| ty.to_string()));
        }
    }

    pub fn types_of(&mut self, values: &[Value]) {
        self.separated(self.f.types(values), Self::ty);
    }

    /// Writes types as after an arrow: in parentheses, unless there is one and it is no function's.
    pub fn result_types(&mut self, types: impl ExactSizeIterator<Item = Type> + Clone) {
        match types.clone().next() {
            Some(only) if types.len() == 1 && only.as_function().is_none() => self.ty(only),
            _ => {
                self.token(" (");
                self.separated(types, Self::ty);
                self.token(")");
            }
        }
    }

    #[inline]
    pub fn attr(&mut self, attr: &Attr) {
        self.space();
        attrs::write_attr(&mut self.out, attr);
    }

    /// Writes an attribute without the type that would follow it.
    pub fn untyped_attr(&mut self, attr: &Attr) {
        self.space();
        attrs::write_untyped(&mut self.out, attr);
    }

    pub fn integer(&mut self, value: i64) {
        self.token(itoa::Buffer::new().format(value));
    }

    pub fn symbol(&mut self, name: Symbol) {
        self.space();
        write_symbol(&mut self.out, name);
    }

    #[inline]
    fn location(&mut self, loc: Loc) {
        if !self.options.locations || self.is_trial {
            return;
        }
        self.out.push_str(" loc(");
        if let Some(written) = loc.written {
            self.out.push_str(written.as_str());
        } else if let Some(position) = self.sources.position(loc) {
            attrs::write_string(&mut self.out, position.source.name());
            for number in [position.line, position.column] {
                self.out.extend([":", itoa::Buffer::new().format(number)]);
            }
        } else {
            self.out.push_str("unknown");
        }
        self.out.push(')');
    }
}
