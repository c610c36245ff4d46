//! The printer, and the tokens that a form writes with it.

mod attrs;
mod module;
mod names;
mod op;
mod parts;
mod pieces;

pub(crate) use attrs::{attr_text, write_symbol};
pub use module::{print, print_with};
pub use op::Entry;
pub use parts::Parts;

use crate::{GENERIC_ONLY, Syntax};
use module::Gap;
use names::{Names, Outer};
use ovir_ir::{Attr, Function, Inst, Loc, Sources, Symbol, Type, Value};

use rustc_hash::FxHashMap;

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

    /// Writes the root, with names other than the `outer` ones.
    fn unit(&mut self, outer: Option<&'a Outer>) {
        self.out.reserve(self.f.inst_capacity() * BYTES_PER_OP);
        self.names = Names::new(self.f, outer);
        self.op(self.f.root());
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
