//! An index of a finished e-graph: its distinct nodes, and the names that the source gives them.

use egg::{Id, Language};
use indexmap::IndexMap;
use ovir_ir::{Inst, Loc, Type, Value};
use ovir_rules::{Expr, ExprKind, ShapeTree};
use ovir_saturate::{ClassData, Definition, Head, Match, Node, Role, Run};
use rustc_hash::{FxBuildHasher, FxHashMap};

/// How deep a class that has no name is spelt out.
const DEPTH: usize = 3;

/// A node on the final classes. Nodes that congruence made equal are one form.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Form(pub usize);

/// A small term, cut off at named values.
#[derive(Clone, PartialEq, Debug)]
pub(crate) enum Term {
    /// An index into [`Graph::names`].
    Name(usize),
    Form(Form, Vec<Term>),
    /// Any term of this class.
    Any(Id),
}

impl Term {
    pub fn args(&self) -> &[Self] {
        if let Self::Form(_, args) = self { args } else { &[] }
    }

    /// The term with something in the place of each [`Term::Any`].
    pub fn fill(&self, with: &impl Fn(Id) -> Self) -> Self {
        match self {
            Self::Any(class) => with(*class),
            Self::Form(form, args) => {
                Self::Form(*form, args.iter().map(|it| it.fill(with)).collect())
            }
            Self::Name(_) => self.clone(),
        }
    }

    pub fn size(&self) -> usize {
        1 + self.args().iter().map(Self::size).sum::<usize>()
    }
}

pub(crate) struct Name<'a> {
    pub form: Form,
    pub loc: Loc,
    pub subject: Subject<'a>,
}

#[derive(Clone, Copy)]
pub(crate) enum Subject<'a> {
    Value(Definition<'a>),
    /// A numbered state of memory, and the store that makes it if one does.
    State(usize, Option<(Inst, &'a Node)>),
}

#[derive(Clone, Default)]
pub(crate) struct Members {
    /// Oldest first.
    pub forms: Vec<Form>,
    pub names: Vec<usize>,
    /// The first name, and those that the result keeps.
    lasting_names: Vec<usize>,
}

pub(crate) struct Graph<'a> {
    pub run: &'a Run<'a>,
    /// Each form, with the id of its first node.
    forms: IndexMap<Node, Id, FxBuildHasher>,
    form_of: Vec<Form>,
    members: Vec<Members>,
    /// The values in the order of the source, then the states.
    pub names: Vec<Name<'a>>,
    by_value: FxHashMap<Value, usize>,
    /// The first name that each output stands for.
    owners: FxHashMap<usize, usize>,
    /// For each node, the union that it was added for.
    makers: Vec<Option<usize>>,
}

impl<'a> Graph<'a> {
    pub fn new(run: &'a Run<'a>) -> Self {
        let size = run.egraph.nodes().len();
        let mut graph = Self {
            run,
            forms: IndexMap::default(),
            form_of: Vec::with_capacity(size),
            members: vec![Members::default(); size],
            names: Vec::new(),
            by_value: FxHashMap::default(),
            owners: FxHashMap::default(),
            makers: vec![None; size],
        };
        for (index, node) in run.egraph.nodes().iter().enumerate() {
            let (id, node) = (Id::from(index), graph.canonical(node));
            let entry = graph.forms.entry(node);
            let form = Form(entry.index());
            if *entry.or_insert(id) == id {
                graph.members[usize::from(run.egraph.find(id))].forms.push(form);
            }
            graph.form_of.push(form);
        }
        for (index, union) in run.journal.unions.iter().enumerate() {
            graph.makers[union.added.clone()].iter_mut().for_each(|it| *it = it.or(Some(index)));
        }
        run.definitions().for_each(|definition| graph.name_value(definition));
        graph.name_states();
        graph
    }

    fn name_value(&mut self, definition: Definition<'a>) {
        let (index, Definition { value, class, role, output, .. }) = (self.names.len(), definition);
        let own = self.form_of(class);
        let form = match role {
            Role::Node(node) => self.find(node),
            _ if self.node(own).is_leaf() => None,
            _ => self.constant(class).or(self.first_name(class).map(|name| self.names[name].form)),
        };
        let is_captured = matches!(role, Role::Captured);
        if !is_captured {
            self.by_value.insert(value, index);
        }
        let lasts = !is_captured && *self.owners.entry(output).or_insert(index) == index;
        let loc = self.run.function.value_loc(value);
        self.add(
            Name { form: form.unwrap_or(own), loc, subject: Subject::Value(definition) },
            lasts,
        );
    }

    fn name_states(&mut self) {
        let (run, f) = (self.run, self.run.function);
        let leaves = run.journal.leaves.iter().map(|&(id, _)| (run.egraph.id_to_node(id), None));
        let stores = run.skeleton().filter_map(|(inst, store)| Some((store?, Some(inst))));
        let states = leaves.chain(stores).filter(|(node, _)| node.head.ty == Type::TOKEN);
        for (number, (node, store)) in states.enumerate() {
            let Some(form) = self.find(node) else { continue };
            let subject = Subject::State(number, store.map(|inst| (inst, node)));
            self.add(Name { form, loc: f.loc(store.unwrap_or(f.root())), subject }, false);
        }
    }

    fn add(&mut self, name: Name<'a>, lasts: bool) {
        let class = self.class(name.form);
        let members = &mut self.members[usize::from(class)];
        if lasts || members.names.is_empty() {
            members.lasting_names.push(self.names.len());
        }
        members.names.push(self.names.len());
        self.names.push(name);
    }

    fn canonical(&self, node: &Node) -> Node {
        node.clone().map_children(|child| self.run.egraph.find(child))
    }

    pub fn forms(&self) -> impl ExactSizeIterator<Item = Form> + use<> {
        (0..self.forms.len()).map(Form)
    }

    pub fn form_of(&self, node: Id) -> Form {
        self.form_of[usize::from(node)]
    }

    pub fn find(&self, node: &Node) -> Option<Form> {
        self.forms.get_index_of(&self.canonical(node)).map(Form)
    }

    pub fn node(&self, form: Form) -> &Node {
        self.forms.get_index(form.0).expect("a form is an index").0
    }

    pub fn class(&self, form: Form) -> Id {
        self.run.egraph.find(self.forms[form.0])
    }

    /// The form at the top of `term`. That of a name is the source's.
    pub fn root(&self, term: &Term) -> Option<Form> {
        match *term {
            Term::Name(name) => Some(self.names[name].form),
            Term::Form(form, _) => Some(form),
            Term::Any(_) => None,
        }
    }

    pub fn class_of(&self, term: &Term) -> Id {
        match *term {
            Term::Name(name) => self.class(self.names[name].form),
            Term::Form(form, _) => self.class(form),
            Term::Any(class) => class,
        }
    }

    pub fn data(&self, class: Id) -> &ClassData {
        &self.run.egraph[class].data
    }

    pub fn members(&self, class: Id) -> &Members {
        &self.members[usize::from(self.run.egraph.find(class))]
    }

    pub fn first_name(&self, class: Id) -> Option<usize> {
        self.members(class).names.first().copied()
    }

    pub fn name_of(&self, value: Value) -> Option<usize> {
        self.by_value.get(&value).copied()
    }

    /// The first name that an output stands for.
    pub fn owner(&self, output: usize) -> Option<usize> {
        self.owners.get(&output).copied()
    }

    /// The union that first added `form`, unless the source did.
    pub fn maker(&self, form: Form) -> Option<usize> {
        self.makers[usize::from(self.forms[form.0])]
    }

    pub fn constant(&self, class: Id) -> Option<Form> {
        let data = self.data(class);
        self.find(&self.run.egraph.analysis.constant_node(data.ty, data.constant?))
    }

    /// How the source writes a use of `name`: a constant as itself.
    pub fn mention(&self, name: usize) -> Term {
        let Name { form, subject, .. } = self.names[name];
        match subject {
            Subject::Value(Definition { role: Role::Node(node), .. })
                if node.constant().is_some() =>
            {
                Term::Form(form, Vec::new())
            }
            _ => Term::Name(name),
        }
    }

    /// The op that defines `name`, on its own operands.
    pub fn definition(&self, name: usize) -> Option<Term> {
        let f = self.run.function;
        let (inst, node) = match self.names[name].subject {
            Subject::Value(Definition { value, role: Role::Node(node), .. }) => {
                (f.defining_inst(value)?, node)
            }
            Subject::Value(_) => return None,
            Subject::State(_, store) => store?,
        };
        let operands = f.operands(inst);
        let arg = |(index, &child): (usize, &Id)| {
            let named = operands.get(index).into_iter().chain(operands);
            let mut named = named.filter_map(|&value| Some(self.mention(self.name_of(value)?)));
            let own = named.find(|term| self.class_of(term) == self.run.egraph.find(child));
            own.unwrap_or_else(|| self.term(child, name))
        };
        let args = node.children.iter().enumerate().map(arg).collect();
        Some(Term::Form(self.names[name].form, args))
    }

    /// The shortest way to write `class` where the name `at` is defined.
    pub fn term(&self, class: Id, at: usize) -> Term {
        self.term_within(class, at, DEPTH)
    }

    /// `form` on the shortest terms for its operands.
    pub fn spell(&self, form: Form, at: usize) -> Term {
        self.spell_within(form, at, DEPTH)
    }

    fn term_within(&self, class: Id, at: usize, depth: usize) -> Term {
        let Members { forms, lasting_names: names, .. } = self.members(class);
        let latest = names.partition_point(|&name| name < at).saturating_sub(1);
        match (self.constant(class), names.get(latest), forms.first()) {
            (Some(constant), ..) => Term::Form(constant, Vec::new()),
            (_, Some(&name), _) => Term::Name(name),
            (.., Some(&oldest)) if depth > 0 => self.spell_within(oldest, at, depth),
            _ => Term::Any(self.run.egraph.find(class)),
        }
    }

    fn spell_within(&self, form: Form, at: usize, depth: usize) -> Term {
        let node = self.node(form);
        if let Some(name) = self.first_name(self.class(form)).filter(|_| node.is_leaf()) {
            return Term::Name(name);
        }
        let args = node.children.iter().map(|&child| self.term_within(child, at, depth - 1));
        self.tidy(form, args.collect())
    }

    /// `form` on `args`, with a constant last if the order is free.
    pub fn tidy(&self, form: Form, mut args: Vec<Term>) -> Term {
        if self.node(form).head.op.is_commutative
            && self.constant(self.class_of(&args[0])).is_some()
        {
            args.swap(0, 1);
        }
        Term::Form(form, args)
    }

    /// A side of a rule at one match, with [`Term::Any`] for each variable that is not constant.
    pub fn instantiate(&self, side: &Expr, found: &Match) -> Option<Term> {
        self.part(side, found.shapes_of(&self.run.rules[found.rule], side).as_ref(), found)
    }

    fn part(&self, expr: &Expr, shapes: Option<&ShapeTree>, found: &Match) -> Option<Term> {
        let ty = ovir_ir::Type::tile(shapes.map_or(&[], |it| it.shape), found.types[expr.ty]);
        let egraph = self.run.egraph;
        let atom = |form| Term::Form(form, Vec::new());
        if let ExprKind::Variable(variable) = expr.kind {
            let class = egraph.find(found.variables[variable]);
            return match egraph[class].data.constant.filter(|_| egraph[class].data.ty != ty) {
                Some(bits) => self.find(&egraph.analysis.constant_node(ty, bits)).map(atom),
                None => Some(self.constant(class).map_or(Term::Any(class), atom)),
            };
        }
        let as_written = || {
            let (op, detail) = self.run.head(expr)?;
            let args = expr.args().iter().enumerate();
            let args = args.map(|(at, arg)| self.part(arg, shapes.map(|it| &it.args[at]), found));
            let args: Vec<_> = args.collect::<Option<_>>()?;
            let children = args.iter().map(|arg| self.class_of(arg)).collect();
            Some(Term::Form(self.find(&Node { head: Head { op, detail, ty }, children })?, args))
        };
        as_written().or_else(|| {
            let bits = self.run.evaluate(expr, &found.types, &found.variables)?.as_constant()?;
            self.find(&egraph.analysis.constant_node(ty, bits)).map(atom)
        })
    }

    /// The form that an output has.
    pub fn form_of_output(&self, index: usize) -> Option<Form> {
        let output = self.run.output(index);
        match output.node.filter(|_| output.is_new) {
            Some(node) => self.find(node),
            None => self.owner(index).map(|name| self.names[name].form),
        }
    }

    /// The name whose rewriting led to `form`, and so says where that is in the source.
    pub fn anchor(&self, mut form: Form) -> Option<usize> {
        loop {
            if let Some(name) = self.first_name(self.class(form)) {
                return Some(name);
            }
            form = self.form_of(self.run.journal.unions[self.maker(form)?].old);
        }
    }
}
