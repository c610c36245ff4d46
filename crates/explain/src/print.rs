//! Terms and reasons in words. Terms read as the rule language does, with the source's names.

use crate::chain::{Chain, Why};
use crate::graph::{Form, Graph, Subject, Term};
use crate::naming::Naming;
use crate::proofs::{Hop, Link};
use egg::Id;
use indexmap::IndexSet;
use ovir_ir::{Loc, Meaning, Scalar, Type};
use ovir_rules::op_name;
use ovir_saturate::{Node, Reason};
use std::ops::Range;

/// A changed value, and how it came to change.
pub(crate) struct Change {
    pub name: String,
    pub loc: Loc,
    /// The first has no reason.
    pub lines: Vec<Line>,
}

#[derive(Default)]
pub(crate) struct Line {
    pub term: String,
    /// The part of `term` that this step changed.
    pub focus: Range<usize>,
    pub reason: String,
    /// The text of the rule, if the step is one use of one.
    pub rule: Option<String>,
}

/// A name from the input after its sigil, quoted unless it is plain.
pub(crate) fn quoted(sigil: &str, name: &str) -> String {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "_.$-#%".contains(c));
    if is_plain { format!("{sigil}{name}") } else { format!("{sigil}{name:?}") }
}

pub(crate) fn number(ty: Type, bits: u64) -> String {
    match ty.element().scalar() {
        Some(Scalar::F32) => format!("{:?}", f32::from_bits(bits as u32)),
        Some(scalar) if scalar.is_float() => format!("{:?}", scalar.to_f64(bits)),
        Some(scalar) if scalar != Scalar::BOOL => scalar.signed(bits).to_string(),
        _ => bits.to_string(),
    }
}

pub(crate) fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<IndexSet<_>>().into_iter().collect::<Vec<_>>().join(", ")
}

/// Words one chain or one finding, in which no two values share a name.
pub(crate) struct Printer<'p, 'a> {
    graph: &'p Graph<'a>,
    naming: &'p Naming,
    seen: Vec<(String, usize)>,
}

impl<'p, 'a> Printer<'p, 'a> {
    pub fn new(graph: &'p Graph<'a>, naming: &'p Naming) -> Self {
        Self { graph, naming, seen: Vec::new() }
    }

    /// The name as the source has it.
    pub fn plain_name(&self, name: usize) -> String {
        match self.graph.names[name].subject {
            Subject::State(number, _) => format!("mem{number}"),
            Subject::Value(definition) => {
                self.naming.name(self.graph.run.function, definition.value)
            }
        }
    }

    /// The name, with a prime for each other value of that name that was met first.
    pub fn name(&mut self, name: usize) -> String {
        let entry = (self.plain_name(name), name);
        let earlier = self.seen.iter().take_while(|&seen| *seen != entry);
        let text = entry.0.clone() + &"'".repeat(earlier.filter(|seen| seen.0 == entry.0).count());
        if !self.seen.contains(&entry) {
            self.seen.push(entry);
        }
        text
    }

    /// A node without its operands.
    pub fn head(&self, form: Form) -> String {
        let (graph, node) = (self.graph, self.graph.node(form));
        let (op, ty) = (op_name(node.head.op), node.head.ty);
        if let Some(bits) = node.constant() {
            number(ty, bits)
        } else if node.is_leaf() {
            let mut names = graph.members(graph.class(form)).names.iter();
            let name = names.find(|&&name| graph.names[name].form == form);
            name.map_or("?".into(), |&name| self.plain_name(name))
        } else if let Some(callee) = graph.run.callee(node) {
            format!("{op} {}", quoted("@", callee.as_str()))
        } else if let Some(attrs) = graph.run.attrs(node) {
            let value = |attr: &ovir_ir::NamedAttr| match attrs.text(attr.name) {
                Some(symbol) => Some(quoted("@", symbol.as_str())),
                None => Some(attrs.number(attr.name)?.to_string()),
            };
            attrs.iter().filter_map(value).fold(op.into(), |head, value| head + " " + &value)
        } else if self.converts(node) {
            format!("{op}:{ty}")
        } else {
            op.into()
        }
    }

    fn converts(&self, node: &Node) -> bool {
        !node.is_element()
            && matches!(node.children[..], [only] if self.graph.data(only).ty != node.head.ty)
    }

    pub fn term(&mut self, term: &Term) -> String {
        let mut line = Line::default();
        self.write(term, None, &mut line);
        line.term
    }

    fn write(&mut self, term: &Term, focus: Option<&[usize]>, line: &mut Line) {
        let start = line.term.len();
        match term {
            Term::Name(name) => line.term += &self.name(*name),
            Term::Any(_) => line.term += "...",
            Term::Form(form, args) => {
                let (node, head) = (self.graph.node(*form), self.head(*form));
                let (open, close) = match node {
                    _ if node.is_element() => {
                        (String::new(), if args.len() > 1 { "]" } else { "[]" })
                    }
                    _ if node.is_leaf() || node.constant().is_some() => (head, ""),
                    _ => (format!("({head}"), ")"),
                };
                line.term += &open;
                for (index, arg) in args.iter().enumerate() {
                    line.term +=
                        if node.is_element() { ["", "[", ", "][index.min(2)] } else { " " };
                    self.write(arg, focus.and_then(|way| way.strip_prefix(&[index])), line);
                }
                line.term += close;
            }
        }
        if focus.is_some_and(<[_]>::is_empty) {
            line.focus = start..line.term.len();
        }
    }

    pub fn change(&mut self, chain: &Chain) -> Change {
        let name = self.name(chain.name);
        let mut lines = vec![Line { term: self.term(&chain.start), ..Line::default() }];
        for step in &chain.steps {
            let mut line = Line::default();
            let is_unfolding = matches!(step.why, Why::Definitions(_));
            self.write(&step.term, (!is_unfolding).then_some(&step.focus), &mut line);
            line.reason = self.why(&step.why, &step.term);
            if let Why::Hop(Hop { link: Link::Union(union), .. }) = step.why
                && let Reason::Rule(found) = &self.graph.run.journal.unions[union].reason
            {
                line.rule = Some(self.graph.run.rules[found.rule].to_string());
            }
            lines.push(line);
        }
        let named = &self.graph.names[chain.name];
        let is_store = matches!(named.subject, Subject::State(..));
        Change { name: if is_store { "the store".into() } else { name }, loc: named.loc, lines }
    }

    fn why(&mut self, why: &Why, term: &Term) -> String {
        match why {
            Why::Definitions(names) => {
                format!("definition of {}", list(names.iter().map(|&name| self.name(name))))
            }
            Why::Hop(hop) => self.hop(*hop),
            Why::Lemma(None, hops) if hops.is_empty() => "equal operands".into(),
            Why::Lemma(None, hops) => self.hops(hops),
            Why::Lemma(Some(name), hops) if hops.is_empty() => format!("see {}", self.name(*name)),
            Why::Lemma(Some(name), hops) => format!("{}, by {}", self.name(*name), self.hops(hops)),
            Why::Sharing => match *term {
                Term::Name(name) if self.is_on_memory(self.graph.names[name].form) => {
                    "memory forwarding: repeated load".into()
                }
                _ => "sharing".into(),
            },
            Why::Copy => "another name for it".into(),
            Why::Given => "the only value that reaches it".into(),
        }
    }

    /// Whether `form` takes a state of memory.
    fn is_on_memory(&self, form: Form) -> bool {
        let node = self.graph.node(form);
        matches!(node.head.op.meaning, Meaning::Memory(_))
            && node.children.first().is_some_and(|&state| self.graph.data(state).ty == Type::TOKEN)
    }

    pub fn hops(&self, hops: &[Hop]) -> String {
        list(hops.iter().map(|&hop| self.hop(hop)))
    }

    fn hop(&self, hop: Hop) -> String {
        let reason = match hop.link {
            Link::Folding => "constant folding".into(),
            Link::Facts => "known bits and ranges".into(),
            Link::Union(index) => {
                let old = self.graph.form_of(self.graph.run.journal.unions[index].old);
                let kind = if self.is_on_memory(old) { "memory forwarding: " } else { "" };
                format!("{kind}{}", self.union(index))
            }
        };
        if hop.is_backward { reason + " (backwards)" } else { reason }
    }

    /// The name of the rule behind a union.
    pub fn union(&self, index: usize) -> &'a str {
        let run = self.graph.run;
        match &run.journal.unions[index].reason {
            Reason::Rule(found) => &run.rules[found.rule].name,
            Reason::Rewrite(rewrite) => run.rewrites[*rewrite].name.as_str(),
            Reason::Unwritten => "no write between",
        }
    }

    /// What the analyses know of a class.
    pub fn knowledge(&self, class: Id) -> String {
        let data = self.graph.data(class);
        let Some((facts, scalar)) = data.facts.zip(data.ty.element().scalar()) else {
            return format!("a {}", data.ty);
        };
        if facts.is_unknown() {
            return format!("any {}", data.ty);
        }
        let ((smin, smax), (umin, umax)) = (facts.signed_bounds(), facts.unsigned_bounds());
        let mut text = match smax.abs_diff(smin) <= umax - umin {
            true => format!("{} from {smin} to {smax}", data.ty),
            false => format!("{} from {umin} to {umax} unsigned", data.ty),
        };
        let (zeros, ones) = facts.known_bits();
        let known = (zeros | ones) & scalar.mask();
        // The range implies the bits above the highest unknown one.
        let width = (!known & scalar.mask()).checked_ilog2().map_or(0, |highest| highest + 1);
        let inner = known & u64::MAX.unbounded_shr(64 - width);
        if let Some(highest) = inner.checked_ilog2() {
            let digit =
                |bit: u32| ['?', '0', '1'][((known >> bit & 1) + (ones >> bit & 1)) as usize];
            text += &format!(
                ", ending in bits ?{}",
                (0..=highest).rev().map(digit).collect::<String>()
            );
        }
        text
    }
}
