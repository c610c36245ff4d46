//! The parser's entry point, and the top level of a file: aliases, metadata and functions.
//!
//! Functions share nothing, so a first pass reads all that is outside them and skips each body by
//! matching braces, and the functions are then parsed in parallel. If anything at all goes wrong,
//! the file is parsed again from start to end on one thread. So an error is always the first one in
//! the file, and the scan for braces need not be right about every text.

mod affine;
mod alias;
mod attrs;
mod cursor;
mod draft;
mod elements;
mod numbers;
mod op;
mod pieces;
mod region;
mod scope;
mod types;

pub use draft::Draft;
pub use region::Argument;

use crate::Step;
use alias::{Aliases, Expansion};
use ovir_ir::{Attrs, Block, Diagnostic, Function, Inst, MODULE, Module, NewInst, Region};
use ovir_ir::{Registry, Source, Symbol, Type};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use scope::Scope;
use std::borrow::Cow;
use std::mem;
use std::ops::Range;
use std::sync::Mutex;

/// How deep regions, types and attributes may nest, all counted together.
pub const MAX_DEPTH: usize = 5000;

/// A guess that sizes a function's arenas from the length of its text.
const BYTES_PER_OP: usize = 40;

/// The outcome of parsing. The error is boxed to keep the usual outcome in registers.
pub type Parsed<T = ()> = Result<T, Box<Diagnostic>>;

/// Parses a file of MLIR text. The module is not verified.
pub fn parse(source: &Source, registry: &Registry) -> Result<Module, Diagnostic> {
    parse_with(source, registry, &|_| Ok(()))
}

/// Parses a file, and applies `step` to the shell and to each function while it is in the cache.
pub fn parse_with(
    source: &Source,
    registry: &Registry,
    step: &Step<'_>,
) -> Result<Module, Diagnostic> {
    let attempt = |is_parallel| {
        let shared = Shared { source, registry, step, is_parallel, spellings: Mutex::default() };
        Parser::new(&shared, Cow::default()).file()
    };
    attempt(true).or_else(|_| attempt(false)).map_err(|error| *error)
}

/// What all the parsers of one file have in common.
struct Shared<'a> {
    source: &'a Source,
    registry: &'a Registry,
    step: &'a Step<'a>,
    is_parallel: bool,
    /// The first spelling of each dialect type, by its text without white space and aliases.
    spellings: Mutex<FxHashMap<String, Symbol>>,
}

/// A cursor in MLIR text, and the function or shell that it is building.
pub struct Parser<'a> {
    shared: &'a Shared<'a>,
    text: &'a str,
    /// The start of the next token.
    pos: usize,
    /// The end of the last one.
    end: usize,
    depth: usize,
    aliases: Cow<'a, Aliases<'a>>,
    expansion: Expansion,
    /// The places and names of location aliases that were used before their definitions.
    promised_locations: Vec<(usize, &'a str)>,
    /// Shaped types by their text.
    known_types: FxHashMap<&'a str, Type>,
    f: Function,
    unit: Unit,
    scope: Scope<'a>,
    default_dialect: &'static str,
    /// Finished drafts, kept for their buffers.
    spare_drafts: Vec<Draft<'a>>,
    functions: Vec<(Inst, Function)>,
    skimmed: Vec<Skimmed>,
}

/// What the parser is in.
#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Shell,
    /// A function whose body is to be skipped.
    Skim,
    /// A function, with its root's region until that has been read.
    Function(Option<Region>),
}

/// A function that is yet to be parsed.
struct Skimmed {
    anchor: Inst,
    span: Range<usize>,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn new(shared: &'a Shared<'a>, aliases: Cow<'a, Aliases<'a>>) -> Self {
        Self {
            shared,
            text: shared.source.text(),
            pos: 0,
            end: 0,
            depth: 0,
            aliases,
            expansion: Expansion::default(),
            promised_locations: Vec::new(),
            known_types: FxHashMap::default(),
            f: Function::new(&MODULE, Attrs::EMPTY, shared.source.loc(0)),
            unit: Unit::Shell,
            scope: Scope::default(),
            default_dialect: "",
            spare_drafts: Vec::new(),
            functions: Vec::new(),
            skimmed: Vec::new(),
        }
    }

    /// The function, or the shell, that is being built.
    pub fn function(&mut self) -> &mut Function {
        &mut self.f
    }

    fn file(mut self) -> Parsed<Module> {
        let top = self.f.add_block(self.f.body());
        let (mut aliases, mut metadata) = (Vec::new(), Vec::new());
        self.advance_to(0);
        while self.pos < self.text.len() {
            match self.peek() {
                b'#' | b'!' => aliases.push(self.alias_definition()?),
                _ if self.at("{-#") => metadata.push(self.metadata()?),
                _ => self.op(top)?,
            }
        }
        self.check_labels()?;
        self.check_values()?;
        self.check_locations()?;
        self.scope.forward_values.apply(&mut self.f);
        self.parse_skimmed()?;
        unwrap_sole_module(&mut self.f, top);
        (self.shared.step)(&mut self.f)?;
        let mut module = Module::from_parts(self.f, self.functions);
        (module.aliases, module.metadata) = (aliases, metadata);
        Ok(module)
    }

    fn metadata(&mut self) -> Parsed<String> {
        let start = self.pos;
        self.expect("{-#")?;
        if !self.eat("#-}") {
            self.separated(|p| {
                p.word("a key such as `dialect_resources`")?;
                p.expect(":")?;
                if p.at("{") { p.bracketed(true).map(drop) } else { Err(p.expected("`{`")) }
            })?;
            self.expect("#-}")?;
        }
        Ok(self.text[start..self.end].replace('\r', ""))
    }

    /// Reads a function of the shell, whose name has just been read, or skims it for later.
    fn anchored_function(&mut self, block: Block, op: &mut Draft<'a>) -> Parsed {
        let mut anchor = NewInst::new(op.op, op.loc);
        if self.shared.is_parallel {
            self.unit = Unit::Skim;
            self.op_body(op)?;
            self.unit = Unit::Shell;
            anchor.loc = op.loc;
            let anchor = self.f.add(block, anchor);
            self.skimmed.push(Skimmed { anchor, span: op.start..self.pos, depth: self.depth });
        } else {
            let function = self.own_function(op, 0)?;
            anchor.loc = op.loc;
            self.functions.push((self.f.add(block, anchor), function));
        }
        Ok(())
    }

    fn parse_skimmed(&mut self) -> Parsed {
        let (shared, aliases) = (self.shared, &*self.aliases);
        let parser = || Parser::new(shared, Cow::Borrowed(aliases));
        let functions = self.skimmed.par_iter().map_init(parser, |p, skimmed| {
            (p.pos, p.depth) = (skimmed.span.start, skimmed.depth);
            let mut op = p.op_name()?;
            let function = p.own_function(&mut op, skimmed.span.len() / BYTES_PER_OP)?;
            p.spare_drafts.push(op);
            p.check_locations()?;
            match p.pos == skimmed.span.end {
                true => Ok((skimmed.anchor, function)),
                false => Err(p.error("this function's braces were mismatched")),
            }
        });
        self.functions.extend(functions.collect::<Parsed<Vec<_>>>()?);
        Ok(())
    }

    /// Parses the rest of `op` into arenas of its own, with room for `capacity` instructions.
    fn own_function(&mut self, op: &mut Draft<'a>, capacity: usize) -> Parsed<Function> {
        let outer = mem::replace(&mut self.f, Function::new(op.op, Attrs::EMPTY, op.loc));
        let outer_values = mem::take(&mut self.scope.forward_values);
        self.f.reserve(capacity);
        self.unit = Unit::Function(Some(self.f.body()));
        self.op_body(op)?;
        self.unit = Unit::Shell;
        if op.operand_count() + op.result_count() + op.successors.len() > 0 || op.regions.len() != 1
        {
            return Err(op.error("needs one region, and no operands, results or successors"));
        }
        let mut function = mem::replace(&mut self.f, outer);
        mem::replace(&mut self.scope.forward_values, outer_values).apply(&mut function);
        function.set_attrs(function.root(), op.take_attrs()?);
        function.set_loc(function.root(), op.loc);
        (self.shared.step)(&mut function)?;
        Ok(function)
    }
}

/// Makes a module that is alone in its file the root, in place of the implicit one around it.
fn unwrap_sole_module(shell: &mut Function, top: Block) {
    let &[sole] = shell.insts(top) else { return };
    let &[region] = shell.regions(sole) else { return };
    let &[block] = shell.blocks(region) else { return };
    if shell.op(sole) == &MODULE && shell.operands(sole).len() + shell.results(sole).len() == 0 {
        let (root, body) = (shell.root(), shell.body());
        shell.set_attrs(root, shell.attrs(sole).clone());
        shell.set_loc(root, shell.loc(sole));
        shell.retain_blocks(region, |_| false);
        shell.retain_blocks(body, |_| false);
        shell.append_block(body, block);
    }
}
