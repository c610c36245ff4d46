//! Pipeline text, which reads like `mlir-opt`'s.
//!
//! ```text
//! list = [ step { "," step } ]
//! step = name [ "{" { option [ "=" value ] } "}" ] | [ name ] "(" list ")"
//! ```

use crate::{Catalog, Changed, Context, OptionDef, Options, Pass, PassDef, Premises};
use ovir_ir::{Diagnostic, Loc, Source, did_you_mean};

/// How many times `fixpoint` or `while` runs its passes at most, unless told.
pub const FIXPOINT_LIMIT: usize = 16;
const ROUNDS: OptionDef =
    OptionDef::count("rounds", FIXPOINT_LIMIT as u32, "The most repetitions.");
const NESTING_LIMIT: usize = 32;
/// What `mlir-opt` wraps around passes to say where they run. Ovir's passes know.
const ANCHORS: [&str; 4] = ["builtin.module", "func.func", "core.func", "any"];

/// Passes with their options, ready to run.
#[derive(Default)]
pub struct Pipeline {
    pub(crate) premises: Option<Premises>,
    pub(crate) steps: Vec<Step>,
}

/// When a repetition stops: after its last round, or as soon as its test changes nothing.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Until {
    /// Whether the test is the first step, as in `while` and `if`, and not all of them.
    first_is_test: bool,
    pub(crate) rounds: u32,
}

impl Until {
    /// The steps whose changes keep the repetition going, and those that follow them.
    pub(crate) fn split(self, body: &[Step]) -> (&[Step], &[Step]) {
        body.split_at(if self.first_is_test { body.len().min(1) } else { body.len() })
    }
}

pub(crate) enum Step {
    Pass(&'static str, Pass),
    Repeat(Until, Vec<Step>),
}

impl Pipeline {
    pub fn parse(source: &Source, catalog: &Catalog) -> Result<Self, Diagnostic> {
        let locate = |offset| source.loc(offset);
        let (text, inherited) = (source.text(), &[]);
        let mut parser = Parser { catalog, text, at: 0, locate: &locate, depth: 0, inherited };
        Ok(Self { premises: catalog.premises.clone(), steps: parser.whole()? })
    }

    /// `passes` in order, each with its default options.
    pub fn of<'a>(passes: impl IntoIterator<Item = &'a PassDef>, context: &Context) -> Self {
        let options = Options { context, given: Vec::new() };
        let step = |def: &PassDef| Step::Pass(def.name, (def.build)(&options));
        Self { premises: None, steps: passes.into_iter().map(step).collect() }
    }

    /// The same with `pass` doing nothing wherever it stands. A `while` that it leads never repeats.
    #[must_use]
    pub fn without(mut self, pass: &str) -> Self {
        fn idle(steps: &mut [Step], pass: &str) {
            for step in steps {
                match step {
                    Step::Repeat(_, body) => idle(body, pass),
                    Step::Pass(name, _) if *name != pass => {}
                    // Its kind stays, as that decides how its neighbours run.
                    Step::Pass(_, Pass::Function(run)) => *run = Box::new(|_, _| Ok(Changed::No)),
                    Step::Pass(_, Pass::Module(run)) => *run = Box::new(|_, _| Ok(Changed::No)),
                    Step::Pass(_, Pass::Refining(run)) => {
                        *run = Box::new(|_, _, _| Ok(Changed::No))
                    }
                }
            }
        }
        idle(&mut self.steps, pass);
        self
    }

    pub fn is_empty(&self) -> bool {
        self.premises.is_none() && self.steps.is_empty()
    }

    /// The names of its passes, in order.
    pub fn passes(&self) -> Vec<&'static str> {
        fn names(step: &Step) -> Vec<&'static str> {
            match step {
                Step::Pass(name, _) => vec![name],
                Step::Repeat(_, body) => body.iter().flat_map(names).collect(),
            }
        }
        self.steps.iter().flat_map(names).collect()
    }
}

/// An option's name and its value, each with its place.
type Setting<'a> = ((Loc, &'a str), Option<(Loc, &'a str)>);

struct Parser<'a> {
    catalog: &'a Catalog,
    text: &'a str,
    at: usize,
    locate: &'a dyn Fn(usize) -> Loc,
    depth: usize,
    /// What was given to the named pipelines that this text is part of.
    inherited: &'a [Setting<'a>],
}

/// Fails unless each of `settings` is for one of the `options` of `owner`.
fn check_names(
    settings: &[Setting<'_>],
    owner: &str,
    options: &[OptionDef],
) -> Result<(), Diagnostic> {
    let names = || options.iter().map(|def| def.name);
    let unknown = settings.iter().find(|((_, name), _)| names().all(|known| known != *name));
    unknown.map_or(Ok(()), |&((loc, name), _)| {
        let hint = did_you_mean(name, names());
        Err(Diagnostic::new(loc, format!("`{owner}` has no option `{name}`{hint}")))
    })
}

impl<'a> Parser<'a> {
    fn whole(&mut self) -> Result<Vec<Step>, Diagnostic> {
        let steps = self.list()?;
        match self.peek() {
            None => Ok(steps),
            Some(other) => Err(self.error(format!("expected `,` before `{other}`"))),
        }
    }

    fn list(&mut self) -> Result<Vec<Step>, Diagnostic> {
        self.depth += 1;
        if self.depth > NESTING_LIMIT {
            return Err(self.error(format!("the pipeline nests past its limit of {NESTING_LIMIT}")));
        }
        let mut steps = Vec::new();
        while !matches!(self.peek(), None | Some(')')) {
            self.step(&mut steps)?;
            if !self.eat(',') {
                break;
            }
        }
        self.depth -= 1;
        Ok(steps)
    }

    fn step(&mut self, steps: &mut Vec<Step>) -> Result<(), Diagnostic> {
        if self.peek() == Some('(') {
            steps.push(Step::Repeat(
                Until { first_is_test: false, rounds: 1 },
                self.parenthesized()?,
            ));
            return Ok(());
        }
        let (loc, name) = self.word("the name of a pass")?;
        if let Some(def) = self.catalog.passes.get(name) {
            let options = self.options(def.name, def.options, self.inherited)?;
            steps.push(Step::Pass(def.name, (def.build)(&options)));
        } else if let Some(def) = self.catalog.pipelines.get(name) {
            let (locate, own) = (&|_| loc, self.settings()?);
            let inherited = &[&own, self.inherited].concat();
            let mut parser = Parser { text: def.text, at: 0, locate, inherited, ..*self };
            let inner = Pipeline { premises: None, steps: parser.whole()? };
            let known = inner.passes().into_iter().flat_map(|it| self.catalog.passes[it].options);
            check_names(&own, name, &known.copied().collect::<Vec<_>>())?;
            steps.extend(inner.steps);
        } else if name == "fixpoint" || name == "while" {
            let rounds = self.options(name, &[ROUNDS], &[])?.count(&ROUNDS);
            let until = Until { first_is_test: name == "while", rounds };
            steps.push(Step::Repeat(until, self.parenthesized()?));
        } else if name == "if" {
            steps.push(Step::Repeat(
                Until { first_is_test: true, rounds: 1 },
                self.parenthesized()?,
            ));
        } else if ANCHORS.contains(&name) {
            steps.extend(self.parenthesized()?);
        } else {
            let hint = did_you_mean(name, self.catalog.names().chain(ANCHORS));
            let hint = if hint.is_empty() { "; `ovir list passes` shows them all" } else { &hint };
            return Err(Diagnostic::new(loc, format!("there is no pass `{name}`{hint}")));
        }
        Ok(())
    }

    fn parenthesized(&mut self) -> Result<Vec<Step>, Diagnostic> {
        self.expect('(')?;
        let steps = self.list()?;
        self.expect(')')?;
        Ok(steps)
    }

    /// Reads the options of `owner`, to which it adds those of `inherited` that it has.
    fn options(
        &mut self,
        owner: &str,
        defs: &[OptionDef],
        inherited: &[Setting<'a>],
    ) -> Result<Options<'a>, Diagnostic> {
        let mut options = Options { context: &self.catalog.context, given: Vec::new() };
        let own = self.settings()?;
        check_names(&own, owner, defs)?;
        for &((loc, name), value) in own.iter().chain(inherited) {
            let Some(def) = defs.iter().find(|def| def.name == name) else { continue };
            let parsed = def.parse(value.map(|(_, text)| text));
            let loc = value.map_or(loc, |(loc, _)| loc);
            options.given.push((def.name, parsed.map_err(|why| Diagnostic::new(loc, why))?));
        }
        Ok(options)
    }

    fn settings(&mut self) -> Result<Vec<Setting<'a>>, Diagnostic> {
        let (mut settings, is_open) = (Vec::new(), self.eat('{'));
        while is_open && !self.eat('}') {
            let name = self.word("an option or `}`")?;
            settings.push((name, self.eat('=').then(|| self.word("a value")).transpose()?));
            self.eat(',');
        }
        Ok(settings)
    }

    fn word(&mut self, what: &str) -> Result<(Loc, &'a str), Diagnostic> {
        self.peek();
        let rest = &self.text[self.at..];
        let end = rest.find(|c: char| c.is_whitespace() || "(){},=".contains(c));
        let word = &rest[..end.unwrap_or(rest.len())];
        if word.is_empty() {
            return Err(self.error(format!("expected {what}")));
        }
        let loc = (self.locate)(self.at);
        self.at += word.len();
        Ok((loc, word))
    }

    /// The next character that is not white space.
    fn peek(&mut self) -> Option<char> {
        let rest = self.text[self.at..].trim_start();
        self.at = self.text.len() - rest.len();
        rest.chars().next()
    }

    fn eat(&mut self, punctuation: char) -> bool {
        let found = self.peek() == Some(punctuation);
        self.at += usize::from(found);
        found
    }

    fn expect(&mut self, punctuation: char) -> Result<(), Diagnostic> {
        if self.eat(punctuation) {
            Ok(())
        } else {
            Err(self.error(format!("expected `{punctuation}`")))
        }
    }

    fn error(&self, message: String) -> Diagnostic {
        Diagnostic::new((self.locate)(self.at), message)
    }
}
