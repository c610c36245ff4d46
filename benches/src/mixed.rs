//! A module of ordinary upstream code: arithmetic with some redundancy, `scf.if`, `scf.for`, loads,
//! stores and calls. Nearly every value is used, so that removing dead code alone gains little.

use crate::text::Text;
use fastrand::Rng;

const BUFFER: &str = "memref<64xi64>";
const INTEGER_OPS: [&str; 8] = ["addi", "addi", "subi", "muli", "andi", "ori", "xori", "maxsi"];
const FLOAT_OPS: [&str; 3] = ["addf", "mulf", "subf"];
const PREDICATES: [&str; 6] = ["eq", "ne", "slt", "sle", "sgt", "ult"];
const CONSTANTS: [i64; 12] = [0, 1, 1, 2, 3, 4, 7, 8, -1, 10, 255, 1000];

/// The text of `functions` functions of about `ops_each` ops.
pub fn mixed_module(seed: u64, functions: usize, ops_each: usize) -> String {
    let mut writer = Writer { rng: Rng::with_seed(seed), ..Writer::default() };
    for index in 0..functions {
        writer.function(index, ops_each);
    }
    writer.out.text
}

/// The values in sight.
#[derive(Clone, Default)]
struct Scope {
    integers: Vec<String>,
    floats: Vec<String>,
    indices: Vec<String>,
    conditions: Vec<String>,
    /// The right sides of earlier integer ops, to repeat.
    expressions: Vec<String>,
    /// The integers of this region that nothing uses yet.
    unused: Vec<String>,
}

#[derive(Default)]
struct Writer {
    rng: Rng,
    out: Text,
    scope: Scope,
    function: usize,
}

impl Writer {
    fn function(&mut self, index: usize, ops: usize) {
        (self.function, self.out.values, self.out.ops) = (index, 0, 0);
        self.out.open(&format!(
            "func.func @f{index}(%a: i64, %b: i64, %x: f64, %n: index, %m: {BUFFER}) -> i64 {{"
        ));
        let strings = |names: &[&str]| names.iter().map(ToString::to_string).collect();
        self.scope = Scope {
            integers: strings(&["%a", "%b"]),
            floats: strings(&["%x"]),
            ..Scope::default()
        };
        for position in [0, 1, 5] {
            let index = self.out.value(format!("arith.constant {position} : index"));
            self.scope.indices.push(index);
        }
        self.finish_region(ops, "return");
        self.out.close("}");
    }

    /// Writes about `ops` ops, and ends the region with all that they compute.
    fn finish_region(&mut self, ops: usize, terminator: &str) {
        let end = self.out.ops + ops;
        while self.out.ops + self.scope.unused.len() < end {
            self.statement(end - self.out.ops);
        }
        let first = self.integer();
        let rest = std::mem::take(&mut self.scope.unused).into_iter();
        let result =
            rest.fold(first, |sum, next| self.out.value(format!("arith.addi {sum}, {next} : i64")));
        self.out.op(&format!("{terminator} {result} : i64"));
    }

    fn statement(&mut self, room: usize) {
        let may_nest = self.out.depth < 3 && room > 8;
        let result = match self.rng.u32(..100) {
            0..4 if may_nest => self.conditional(),
            4..7 if may_nest => self.counted_loop(),
            7..17 => {
                let index = self.index();
                self.out.value(format!("memref.load %m[{index}] : {BUFFER}"))
            }
            17..23 => {
                let (value, index) = (self.integer(), self.index());
                return self.out.op(&format!("memref.store {value}, %m[{index}] : {BUFFER}"));
            }
            23..25 if self.function > 0 => {
                let (callee, a, b) =
                    (self.rng.usize(..self.function), self.integer(), self.integer());
                let x = recent(&mut self.rng, &self.scope.floats);
                self.out.value(format!("func.call @f{callee}({a}, {b}, {x}, %n, %m) : (i64, i64, f64, index, {BUFFER}) -> i64"))
            }
            25..30 => {
                let (condition, a, b) = (self.condition(), self.integer(), self.integer());
                self.out.value(format!("arith.select {condition}, {a}, {b} : i64"))
            }
            30..36 => return self.float(),
            36..48 if !self.scope.expressions.is_empty() => {
                let expression = recent(&mut self.rng, &self.scope.expressions);
                self.out.value(expression)
            }
            _ => self.arithmetic(),
        };
        self.scope.unused.push(result.clone());
        self.scope.integers.push(result);
    }

    fn arithmetic(&mut self) -> String {
        let left = self.integer();
        let (op, right) = match self.rng.u32(..20) {
            0 => (self.pick(&["shli", "shrsi", "divui", "remsi"]), self.constant(&[1, 2, 3, 8])),
            1..7 => (self.pick(&INTEGER_OPS), self.constant(&CONSTANTS)),
            _ => (self.pick(&INTEGER_OPS), self.integer()),
        };
        let expression = format!("arith.{op} {left}, {right} : i64");
        self.scope.expressions.push(expression.clone());
        self.out.value(expression)
    }

    fn float(&mut self) {
        let (integer, op) = (self.integer(), self.pick(&FLOAT_OPS));
        let converted = self.out.value(format!("arith.sitofp {integer} : i64 to f64"));
        let other = recent(&mut self.rng, &self.scope.floats);
        let result = self.out.value(format!("arith.{op} {converted}, {other} : f64"));
        self.scope.floats.push(result);
    }

    fn condition(&mut self) -> String {
        if self.scope.conditions.is_empty() || self.rng.u32(..4) > 0 {
            let condition = if self.rng.u32(..4) == 0 {
                let last = recent(&mut self.rng, &self.scope.floats);
                format!("arith.cmpf olt, {last}, %x : f64")
            } else {
                let (predicate, a, b) = (self.pick(&PREDICATES), self.integer(), self.integer());
                format!("arith.cmpi {predicate}, {a}, {b} : i64")
            };
            let condition = self.out.value(condition);
            self.scope.conditions.push(condition.clone());
            return condition;
        }
        recent(&mut self.rng, &self.scope.conditions)
    }

    fn conditional(&mut self) -> String {
        let (condition, result) = (self.condition(), self.out.fresh());
        self.out.open(&format!("{result} = scf.if {condition} -> (i64) {{"));
        self.region(0..7, |_| ());
        self.out.reopen("} else {");
        self.region(0..5, |_| ());
        self.out.close("}");
        result
    }

    fn counted_loop(&mut self) -> String {
        let (start, [result, counter, carried]) =
            (self.integer(), [(); 3].map(|()| self.out.fresh()));
        let [zero, one, five] = [0, 1, 2].map(|at| self.scope.indices[at].clone());
        let upper = if self.rng.bool() { "%n" } else { &five };
        self.out.open(&format!("{result} = scf.for {counter} = {zero} to {upper} step {one} iter_args({carried} = {start}) -> (i64) {{"));
        self.region(3..12, |scope| {
            scope.indices.push(counter);
            scope.integers.push(carried.clone());
            scope.unused.push(carried);
        });
        self.out.close("}");
        result
    }

    fn region(&mut self, ops: std::ops::Range<usize>, add_params: impl FnOnce(&mut Scope)) {
        let unused = std::mem::take(&mut self.scope.unused);
        let lengths = self.scope.lists().map(|list| list.len());
        add_params(&mut self.scope);
        let ops = self.rng.usize(ops);
        self.finish_region(ops, "scf.yield");
        self.scope
            .lists()
            .into_iter()
            .zip(lengths)
            .for_each(|(list, length)| list.truncate(length));
        self.scope.unused = unused;
    }

    fn integer(&mut self) -> String {
        let unused = (self.rng.u32(..4) > 0).then(|| self.scope.unused.pop()).flatten();
        unused.unwrap_or_else(|| recent(&mut self.rng, &self.scope.integers))
    }

    fn index(&mut self) -> String {
        recent(&mut self.rng, &self.scope.indices)
    }

    fn constant(&mut self, values: &[i64]) -> String {
        let value = self.pick(values);
        self.out.value(format!("arith.constant {value} : i64"))
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }
}

impl Scope {
    fn lists(&mut self) -> [&mut Vec<String>; 5] {
        [
            &mut self.integers,
            &mut self.floats,
            &mut self.indices,
            &mut self.conditions,
            &mut self.expressions,
        ]
    }
}

/// One of the last few items, as real code mostly uses what it has just computed.
fn recent(rng: &mut Rng, items: &[String]) -> String {
    items[rng.usize(items.len().saturating_sub(12)..items.len())].clone()
}
