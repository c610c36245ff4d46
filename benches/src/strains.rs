//! Single functions that strain the handling of memory, each in one way and at any size.

use crate::text::Text;

const BUFFER: &str = "memref<?xi64>";

/// One kind of function.
pub struct Strain {
    pub name: &'static str,
    /// Writes a body of about this many ops, and gives the value to return.
    body: fn(&mut Text, usize) -> String,
}

pub const STRAINS: [Strain; 8] = [
    Strain {
        name: "Loads of one address",
        body: |out, ops| sum(out, ops / 2, |out, _| load(out, "%i")),
    },
    Strain { name: "Slots", body: |out, ops| slots(out, ops / 4, |out, store| out.op(store)) },
    Strain {
        name: "Slots, each set under an `if`",
        body: |out, ops| {
            slots(out, ops / 7, |out, store| {
                out.op(&store.replace("%x", "%y"));
                out.open("scf.if %c {");
                out.op(store);
                out.close("}");
            })
        },
    },
    Strain {
        name: "Slots, all set in one loop",
        body: |out, ops| {
            let names = allocate(out, ops / 7);
            names
                .iter()
                .for_each(|slot| out.op(&format!("memref.store %x, {slot}[] : memref<i64>")));
            out.open("scf.for %k = %i to %n step %n {");
            names.iter().fold("%y".to_owned(), |last, slot| {
                let old = out.value(format!("memref.load {slot}[] : memref<i64>"));
                let new = out.value(format!("arith.xori {old}, {last} : i64"));
                out.op(&format!("memref.store {new}, {slot}[] : memref<i64>"));
                new
            });
            out.close("}");
            sum_slots(out, &names)
        },
    },
    Strain {
        name: "Slots, each used across an early exit",
        body: |out, ops| {
            let names = allocate(out, ops / 6);
            names.iter().enumerate().fold("%x".to_owned(), |last, (at, slot)| {
                out.op(&format!("memref.store {last}, {slot}[] : memref<i64>"));
                let is_done = out.value(format!("arith.cmpi eq, {last}, %y : i64"));
                out.op(&format!("cf.cond_br {is_done}, ^exit({last} : i64), ^next{at}"));
                out.reopen(&format!("^next{at}:"));
                let old = out.value(format!("memref.load {slot}[] : memref<i64>"));
                out.value(format!("arith.muli {old}, %y : i64"))
            });
            out.op("cf.br ^exit(%x : i64)");
            out.reopen("^exit(%result: i64):");
            "%result".into()
        },
    },
    Strain { name: "Stores to one cell", body: |out, ops| chain(out, ops / 4, |_, _| "%i".into()) },
    Strain {
        name: "Stores to distinct constant cells",
        body: |out, ops| {
            chain(out, ops / 5, |out, at| out.value(format!("arith.constant {at} : index")))
        },
    },
    Strain {
        name: "Stores to unknown cells",
        body: |out, ops| {
            chain(out, ops / 6, |out, at| {
                let mask = out.value(format!("arith.constant {at} : index"));
                out.value(format!("arith.xori %i, {mask} : index"))
            })
        },
    },
];

impl Strain {
    /// The text of a function of about `ops` ops.
    pub fn module(&self, ops: usize) -> String {
        let mut out = Text::default();
        out.open(&format!(
            "func.func @f(%m: {BUFFER}, %i: index, %n: index, %c: i1, %x: i64, %y: i64) -> i64 {{"
        ));
        let result = (self.body)(&mut out, ops);
        out.op(&format!("return {result} : i64"));
        out.close("}");
        out.text
    }
}

/// Makes `count` slots, lets `write` place a store to each, and then sums them.
fn slots(out: &mut Text, count: usize, write: fn(&mut Text, &str)) -> String {
    let names = allocate(out, count);
    names.iter().for_each(|slot| write(out, &format!("memref.store %x, {slot}[] : memref<i64>")));
    sum_slots(out, &names)
}

fn allocate(out: &mut Text, count: usize) -> Vec<String> {
    (0..count).map(|_| out.value("memref.alloca() : memref<i64>".into())).collect()
}

fn sum_slots(out: &mut Text, names: &[String]) -> String {
    sum(out, names.len(), |out, at| out.value(format!("memref.load {}[] : memref<i64>", names[at])))
}

/// Stores a new value at each of `count` indices, and then loads them all.
fn chain(out: &mut Text, count: usize, index: fn(&mut Text, usize) -> String) -> String {
    let indices: Vec<_> = (0..count).map(|at| index(out, at)).collect();
    indices.iter().fold("%x".to_owned(), |last, index| {
        let value = out.value(format!("arith.muli {last}, %y : i64"));
        out.op(&format!("memref.store {value}, %m[{index}] : {BUFFER}"));
        value
    });
    sum(out, count, |out, at| load(out, &indices[at]))
}

fn load(out: &mut Text, index: &str) -> String {
    out.value(format!("memref.load %m[{index}] : {BUFFER}"))
}

fn sum(out: &mut Text, count: usize, term: impl Fn(&mut Text, usize) -> String) -> String {
    (0..count).fold("%y".to_owned(), |sum, at| {
        let term = term(out, at);
        out.value(format!("arith.addi {sum}, {term} : i64"))
    })
}
