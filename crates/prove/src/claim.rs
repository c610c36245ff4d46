//! What a rule claims at one assignment of types, and what a model that denies it means.

use crate::encoder::{Cell, Encoder, Lanes, State};
use crate::{Counterexample, Place, Value};
use indexmap::IndexMap;
use ovir_ir::Type;
use ovir_rules::Rule;
use ovir_solve::{Graph, Node};

/// That a rule's sides are equal wherever its guard holds.
pub struct Claim<'a> {
    rule: &'a Rule,
    types: &'a [Type],
    encoder: Encoder<'a>,
    /// The left side and the right.
    sides: [Symbolic; 2],
    /// An `i1` of the [graph](Self::graph), which is true everywhere if the claim is.
    pub node: Node,
}

#[derive(Clone)]
enum Symbolic {
    Value(Type, Lanes),
    State(State),
}

impl<'a> Claim<'a> {
    /// `rule` must admit `types`, and not be [about lanes](Rule::is_about_lanes).
    pub fn new(rule: &'a Rule, types: &'a [Type]) -> Self {
        let (mut encoder, ty) = (Encoder::new(rule, types), types[rule.lhs.ty]);
        let sides = [&rule.lhs, &rule.rhs].map(|side| match ty == Type::TOKEN {
            true => Symbolic::State(encoder.state(side)),
            false => Symbolic::Value(ty, encoder.value(side)),
        });
        let equal = match &sides {
            [Symbolic::Value(_, a), Symbolic::Value(_, b)] => encoder.same(a, b),
            [Symbolic::State(a), Symbolic::State(b)] => agree(&mut encoder, [a, b], types),
            _ => unreachable!("the sides have one type"),
        };
        let guard = encoder.guard(rule);
        let node = encoder.graph.implies(guard, equal);
        Self { rule, types, encoder, sides, node }
    }

    pub fn graph(&self) -> &Graph {
        &self.encoder.graph
    }

    /// The case that `model`, a value for each variable of the graph, stands for.
    pub fn counterexample(mut self, mut model: Vec<u64>) -> Counterexample {
        let input =
            |(index, variable): (usize, &ovir_rules::Variable)| match self.types[variable.ty] {
                ty if ty == Type::TOKEN => Symbolic::State(State::first(index)),
                ty => Symbolic::Value(ty, self.encoder.inputs[index].clone()),
            };
        let inputs: Vec<_> = self.rule.variables.iter().enumerate().map(input).collect();
        // Showing a state may read cells that the claim did not. Those can hold anything.
        for symbolic in inputs.iter().chain(&self.sides) {
            contents(&mut self.encoder, symbolic);
        }
        model.resize(self.graph().variables().len(), 0);
        let values = self.graph().evaluate(&model);
        let saw_nan_bits = self.encoder.nan_tests.iter().any(|test| values[test.index()] == 1);
        let mut decoder = Decoder { values, origins: IndexMap::new() };
        let mut decode = |symbolic: &Symbolic| match symbolic {
            Symbolic::Value(ty, lanes) => decoder.value(*ty, lanes),
            Symbolic::State(_) => decoder.state(&contents(&mut self.encoder, symbolic)),
        };
        let inputs = inputs.iter().map(&mut decode).collect();
        let [lhs, rhs] = self.sides.each_ref().map(decode);
        Counterexample {
            types: self.types.to_vec(),
            inputs,
            lhs,
            rhs,
            saw_nan_bits,
            lane_claim: None,
        }
    }
}

/// Two states are equal if they agree at an arbitrary cell of each type.
fn agree(encoder: &mut Encoder<'_>, states: [&State; 2], types: &[Type]) -> Node {
    let mut all = encoder.graph.boolean(true);
    for (&pointer, ty) in types.iter().filter_map(|pointer| Some((pointer, pointer.cell()?))) {
        let cell = Cell { ty, pointer: encoder.unknown(pointer) };
        let [a, b] = states.map(|state| encoder.read(state, &cell));
        let same = encoder.same(&a, &b);
        all = encoder.graph.and(all, same);
        encoder.mentioned.push(cell);
    }
    all
}

/// What a state holds in the cells that matter.
fn contents(encoder: &mut Encoder<'_>, symbolic: &Symbolic) -> Vec<(Lanes, Cell)> {
    let Symbolic::State(state) = symbolic else { return Vec::new() };
    let cells = encoder.mentioned.clone();
    cells.into_iter().map(|cell| (encoder.read(state, &cell), cell)).collect()
}

struct Decoder {
    /// One for each node.
    values: Vec<u64>,
    /// The first offset seen in each allocation. Only differences matter, so it is shown as 0.
    origins: IndexMap<(Type, u64), u64>,
}

impl Decoder {
    fn value(&mut self, ty: Type, lanes: &Lanes) -> Value {
        match ty.cell() {
            Some(cell) => Value::Pointer(self.place(cell, lanes)),
            None => Value::Scalar(ty, self.values[lanes[0].index()]),
        }
    }

    fn place(&mut self, cell: Type, pointer: &Lanes) -> Place {
        let [allocation, offset] = [0, 1].map(|lane| self.values[pointer[lane].index()]);
        let entry = self.origins.entry((cell, allocation));
        let allocation = entry.index();
        Place { allocation, offset: offset.wrapping_sub(*entry.or_insert(offset)) as i64 }
    }

    fn state(&mut self, contents: &[(Lanes, Cell)]) -> Value {
        let mut cells: Vec<(Place, Value)> = Vec::new();
        for (held, cell) in contents {
            let place = self.place(cell.ty, &cell.pointer);
            if cells.iter().all(|(seen, _)| *seen != place) {
                cells.push((place, self.value(cell.ty, held)));
            }
        }
        Value::State(cells)
    }
}
