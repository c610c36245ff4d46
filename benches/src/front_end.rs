//! Upstream code as a simple front end writes it: every local is a `memref.alloca`, loaded at each
//! use and stored at each assignment. A few locals are small arrays, and a few are passed to a call.
//!
//! Every loop ends and every local is assigned before it is read, so the functions can be run.

use crate::text::Text;
use fastrand::Rng;

const CELL: &str = "memref<i64>";
const ARRAY: &str = "memref<4xi64>";
const OPS: [&str; 6] = ["addi", "addi", "subi", "muli", "ori", "andi"];
const PREDICATES: [&str; 4] = ["slt", "sgt", "ne", "ult"];
/// A statement names only locals among the last few declared.
const IN_SIGHT: usize = 10;

/// The dialect in which a front end writes `if` and loops.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Control {
    Scf,
    Cf,
}

pub struct FrontEndModule {
    pub text: String,
    /// How many slots are passed to a call, and so must stay.
    pub escaping: usize,
}

/// `functions` functions of about `ops_each` ops.
pub fn front_end_module(
    seed: u64,
    control: Control,
    functions: usize,
    ops_each: usize,
) -> FrontEndModule {
    let (out, prologue, locals) = Default::default();
    let mut writer = Writer {
        rng: Rng::with_seed(seed),
        control,
        out,
        prologue,
        locals,
        nesting: 0,
        escaping: 0,
    };
    writer.out.open(&format!("func.func @bump(%cell: {CELL}) {{"));
    let (old, one) = (writer.load(&cell("%cell")), writer.constant(1));
    let new = writer.out.value(format!("arith.addi {old}, {one} : i64"));
    writer.store(&new, &cell("%cell"));
    writer.out.op("return");
    writer.out.close("}");
    (0..functions).for_each(|index| writer.function(index, ops_each));
    FrontEndModule { text: writer.out.text, escaping: writer.escaping }
}

#[derive(Clone)]
struct Local {
    name: String,
    is_array: bool,
}

struct Writer {
    rng: Rng,
    control: Control,
    out: Text,
    /// What goes at the top of the present function.
    prologue: Text,
    locals: Vec<Local>,
    nesting: usize,
    escaping: usize,
}

impl Writer {
    fn function(&mut self, index: usize, ops: usize) {
        (self.out.values, self.out.ops) = (0, 0);
        self.locals.clear();
        self.out.open(&format!("func.func @f{index}(%a: i64, %b: i64) -> i64 {{"));
        let top = self.out.text.len();
        self.prologue = Text { depth: 1, ..Text::default() };
        // Each statement of the outermost block adds to this, so that little code is dead.
        let total = self.declare("%a");
        for argument in ["%a", "%b"] {
            let name = self.declare(argument);
            self.locals.push(Local { name, is_array: false });
        }
        let total = cell(&total);
        while self.out.ops + self.prologue.ops < ops {
            self.statement();
            let more = self.read();
            self.add_to(&total, &more);
        }
        let result = self.load(&total);
        self.out.op(&format!("return {result} : i64"));
        self.out.text.insert_str(top, &self.prologue.text);
        self.out.close("}");
    }

    fn statement(&mut self) {
        let may_nest = self.nesting < 3;
        match self.rng.u32(..100) {
            0..14 if may_nest => self.conditional(),
            14..20 if may_nest => self.counted_loop(),
            20..40 => {
                let value = self.expression();
                let name = self.declare(&value);
                if self.rng.u32(..8) == 0 {
                    self.escaping += 1;
                    self.out.op(&format!("func.call @bump({name}) : ({CELL}) -> ()"));
                }
                self.locals.push(Local { name, is_array: false });
            }
            40..43 => {
                let (value, name) = (self.expression(), self.slot(ARRAY));
                for index in 0..4 {
                    let element = self.element(&name, index);
                    self.store(&value, &element);
                }
                self.locals.push(Local { name, is_array: true });
            }
            _ => {
                let (value, place) = (self.expression(), self.place());
                self.store(&value, &place);
            }
        }
    }

    fn block(&mut self) {
        let outer = self.locals.len();
        self.nesting += 1;
        (0..self.rng.u32(1..4)).for_each(|_| self.statement());
        self.nesting -= 1;
        self.locals.truncate(outer);
    }

    fn conditional(&mut self) {
        let (a, b, has_else) = (self.read(), self.expression(), self.rng.bool());
        let predicate = PREDICATES[self.rng.usize(..PREDICATES.len())];
        let condition = self.out.value(format!("arith.cmpi {predicate}, {a}, {b} : i64"));
        if self.control == Control::Scf {
            self.out.open(&format!("scf.if {condition} {{"));
            self.block();
            if has_else {
                self.out.reopen("} else {");
                self.block();
            }
            return self.out.close("}");
        }
        let [then, otherwise, end] = self.labels();
        let skip = if has_else { &otherwise } else { &end };
        self.end_block(&format!("cf.cond_br {condition}, {then}, {skip}"), &then);
        self.block();
        if has_else {
            self.end_block(&format!("cf.br {end}"), &otherwise);
            self.block();
        }
        self.end_block(&format!("cf.br {end}"), &end);
    }

    /// A `while` loop on a counter in memory or, half the time in `scf`, an `scf.for`.
    fn counted_loop(&mut self) {
        let trips = self.rng.i64(2..6);
        if self.control == Control::Scf && self.rng.bool() {
            let [zero, upper, one] = [0, trips, 1].map(|bound| self.index(bound));
            let counter = self.out.fresh();
            self.out.open(&format!("scf.for {counter} = {zero} to {upper} step {one} {{"));
            self.block();
            return self.out.close("}");
        }
        let zero = self.constant(0);
        let (counter, [head, body, end]) = (cell(&self.declare(&zero)), self.labels());
        match self.control {
            Control::Scf => self.out.open("scf.while : () -> () {"),
            Control::Cf => self.end_block(&format!("cf.br {head}"), &head),
        }
        let (count, upper) = (self.load(&counter), self.constant(trips));
        let more = self.out.value(format!("arith.cmpi slt, {count}, {upper} : i64"));
        match self.control {
            Control::Scf => {
                self.out.op(&format!("scf.condition({more})"));
                self.out.reopen("} do {");
            }
            Control::Cf => self.end_block(&format!("cf.cond_br {more}, {body}, {end}"), &body),
        }
        self.block();
        let one = self.constant(1);
        self.add_to(&counter, &one);
        match self.control {
            Control::Scf => {
                self.out.op("scf.yield");
                self.out.close("}");
            }
            Control::Cf => self.end_block(&format!("cf.br {head}"), &end),
        }
    }

    fn expression(&mut self) -> String {
        let (left, number) = (self.read(), self.rng.i64(1..100));
        let right = if self.rng.u32(..3) == 0 { self.constant(number) } else { self.read() };
        let op = OPS[self.rng.usize(..OPS.len())];
        self.out.value(format!("arith.{op} {left}, {right} : i64"))
    }

    fn read(&mut self) -> String {
        let place = self.place();
        self.load(&place)
    }

    /// A local or an element of one, as a load or a store names it.
    fn place(&mut self) -> String {
        let count = self.locals.len();
        let local = self.locals[self.rng.usize(count.saturating_sub(IN_SIGHT)..count)].clone();
        let index = self.rng.i64(0..4);
        if local.is_array { self.element(&local.name, index) } else { cell(&local.name) }
    }

    fn element(&mut self, array: &str, index: i64) -> String {
        format!("{array}[{}] : {ARRAY}", self.index(index))
    }

    fn declare(&mut self, value: &str) -> String {
        let name = self.slot(CELL);
        self.store(value, &cell(&name));
        name
    }

    /// In `cf` every slot goes in the entry block, as Clang puts them; in `scf`, where it is declared.
    fn slot(&mut self, ty: &str) -> String {
        let name = self.out.fresh();
        let line = format!("{name} = memref.alloca() : {ty}");
        match self.control {
            Control::Scf => self.out.op(&line),
            Control::Cf => self.prologue.op(&line),
        }
        name
    }

    fn add_to(&mut self, place: &str, amount: &str) {
        let old = self.load(place);
        let new = self.out.value(format!("arith.addi {old}, {amount} : i64"));
        self.store(&new, place);
    }

    fn load(&mut self, place: &str) -> String {
        self.out.value(format!("memref.load {place}"))
    }

    fn store(&mut self, value: &str, place: &str) {
        self.out.op(&format!("memref.store {value}, {place}"));
    }

    fn constant(&mut self, number: i64) -> String {
        self.out.value(format!("arith.constant {number} : i64"))
    }

    fn index(&mut self, number: i64) -> String {
        self.out.value(format!("arith.constant {number} : index"))
    }

    fn labels<const N: usize>(&mut self) -> [String; N] {
        [(); N].map(|()| self.out.fresh().replace('%', "^bb"))
    }

    fn end_block(&mut self, terminator: &str, next: &str) {
        self.out.op(terminator);
        self.out.reopen(&format!("{next}:"));
    }
}

fn cell(slot: &str) -> String {
    format!("{slot}[] : {CELL}")
}
