//! Reads the JSON of `egraph-serialize`.
//!
//! That crate's own reader lets a second node of one name replace the first, and panics later on a
//! child that names nothing. Here names stay slices of the source, which gives each error its place.

use crate::{Endless, Graph};
use indexmap::IndexSet;
use ovir_ir::{Diagnostic, Loc, Source};
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use std::borrow::Cow;

#[derive(serde::Deserialize, Clone, PartialEq, Eq, Hash)]
#[serde(transparent)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(serde::Deserialize)]
#[serde(expecting = "an e-graph: an object with `nodes`")]
struct RawGraph<'a> {
    #[serde(borrow, deserialize_with = "entries")]
    nodes: Vec<(Name<'a>, RawNode<'a>)>,
    #[serde(default)]
    root_eclasses: Vec<Name<'a>>,
}

#[derive(serde::Deserialize)]
#[serde(expecting = "a node: an object with `op` and `eclass`")]
struct RawNode<'a> {
    #[serde(borrow)]
    op: Name<'a>,
    eclass: Name<'a>,
    #[serde(default)]
    children: Vec<Name<'a>>,
    #[serde(default = "one")]
    cost: f64,
    #[serde(default)]
    subsumed: bool,
}

fn one() -> f64 {
    1.0
}

/// An object's entries in their order, with any that repeat a key.
fn entries<'de, D: Deserializer<'de>, K: Deserialize<'de>, V: Deserialize<'de>>(
    deserializer: D,
) -> Result<Vec<(K, V)>, D::Error> {
    struct Entries<K, V>(Vec<(K, V)>);

    impl<'de, K: Deserialize<'de>, V: Deserialize<'de>> Visitor<'de> for Entries<K, V> {
        type Value = Vec<(K, V)>;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("an object with each node under its id")
        }

        fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self::Value, A::Error> {
            while let Some(entry) = map.next_entry()? {
                self.0.push(entry);
            }
            Ok(self.0)
        }
    }
    deserializer.deserialize_map(Entries(Vec::new()))
}

/// An e-graph from a file, less its subsumed nodes, and the names that it has there.
pub struct Serialized<'a> {
    pub graph: Graph,
    pub roots: Vec<usize>,
    source: &'a Source,
    classes: IndexSet<Name<'a>, FxBuildHasher>,
    /// The id and the op of each node.
    nodes: Vec<(Name<'a>, Name<'a>)>,
}

impl<'a> Serialized<'a> {
    pub fn read(source: &'a Source) -> Result<Self, Diagnostic> {
        let text = source.text();
        let raw: RawGraph<'a> =
            serde_json::from_str(text).map_err(|error| source.json_error(text, error))?;
        let (graph, classes) = (Graph::default(), IndexSet::default());
        let mut this = Self { graph, roots: Vec::new(), source, classes, nodes: Vec::new() };

        let mut class_of = FxHashMap::default();
        let mut members = Vec::<Vec<_>>::new();
        let mut total = 0.0;
        for entry @ (id, node) in &raw.nodes {
            let class = this.classes.insert_full(node.eclass.clone()).0;
            members.resize_with(this.classes.len(), Vec::new);
            members[class].extend((!node.subsumed).then_some(entry));
            total += node.cost;
            if class_of.insert(id, class).is_some() {
                return Err(this.error(id, "node", "is defined twice"));
            } else if node.cost < 0.0 {
                return Err(this.error(id, "node", "has a negative cost"));
            } else if total > f64::MAX {
                return Err(this.error(id, "node", "takes the sum of the costs out of range"));
            }
        }
        let mut children = Vec::new();
        for of_class in members {
            for (id, node) in of_class {
                for child in &node.children {
                    let why = "is not the id of a node";
                    children
                        .push(*class_of.get(child).ok_or_else(|| this.error(child, "child", why))?);
                }
                children.sort_unstable();
                children.dedup();
                this.graph.add_node(node.cost, children.drain(..));
                this.nodes.push((id.clone(), node.op.clone()));
            }
            this.graph.close_class();
        }
        for root in &raw.root_eclasses {
            let class = this.classes.get_index_of(root);
            this.roots
                .push(class.ok_or_else(|| this.error(root, "root", "is the class of no node"))?);
        }
        Ok(this)
    }

    pub fn class_named(&self, id: &str) -> Option<usize> {
        self.classes.iter().position(|name| name.0 == id)
    }

    pub fn class_id(&self, class: usize) -> &str {
        &self.classes[class].0
    }

    pub fn node_id(&self, node: usize) -> &str {
        &self.nodes[node].0.0
    }

    pub fn op(&self, node: usize) -> &str {
        &self.nodes[node].1.0
    }

    pub fn explain(&self, Endless { root }: Endless) -> Diagnostic {
        let why = "has no finite term: each choice leads to a cycle or to a subsumed node";
        self.error(&self.classes[root], "root", why)
    }

    fn error(&self, name: &Name<'_>, role: &str, why: &str) -> Diagnostic {
        let loc = match name.0 {
            Cow::Borrowed(slice) => self.source.loc_of(slice),
            // It has escapes, which its writer probably spelt as this does.
            Cow::Owned(ref text) => {
                let spelt = serde_json::Value::from(text.as_str()).to_string();
                self.source.text().find(&spelt).map_or(Loc::UNKNOWN, |at| self.source.loc(at + 1))
            }
        };
        Diagnostic::new(loc, format!("the {role} `{}` {why}", name.0.escape_debug()))
    }
}
