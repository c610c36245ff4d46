//! The passes that put a kernel's tiles in shared memory, and the marks that they leave for a
//! GPU lowering. They run in the order in which they are listed here.
//!
//! The shared values that have one [reference](BufferInfo::reference) take turns in a *ring* of
//! buffers. Each run of a `tile.to_shared` fills the next buffer of its ring, and a parameter only
//! names a buffer, so passing one round a loop moves no data.

mod allocate;
mod barriers;
mod buffer_info;
mod lookahead;
mod pipeline;
mod rings;
mod sites;
mod stage;
mod waits;

pub use allocate::allocate_shared;
pub use barriers::insert_barriers;
pub use buffer_info::BufferInfo;
pub use pipeline::pipeline;
pub use stage::stage_shared;

pub use crate::ops::WAIT;

use crate::ops::{DOT, TO_SHARED};
use ovir_flow::{is_transparent, tokens::by_position};
use ovir_ir::{Attr, Diagnostic, Function, Inst, NamedAttr, Staples, Type, Value};
use ovir_pass::{Changed, OptionDef, Options, Pass, PassDef};
use rustc_hash::FxHashMap;

/// On a copy, where its ring starts; on an op with [`SCRATCH`], where that starts. In bytes.
pub const OFFSET: &str = "tile.offset";
/// On a copy, how many buffers its ring has. They lie end to end.
pub const BUFFERS: &str = "tile.buffers";
/// A unit on a copy of the load just before it. The two run as one group of asynchronous copies.
pub const ASYNC: &str = "tile.async";
/// The bytes through which an op's threads exchange data: they write, meet at a barrier, and read.
pub const SCRATCH: &str = "tile.scratch";
/// On a [`WAIT`], how many of the newest asynchronous copies may stay in flight.
pub const PENDING: &str = "tile.pending";
/// On a kernel, all the shared memory that it needs.
pub const BYTES: &str = "tile.shared_bytes";

const STAGES: OptionDef = OptionDef::count(
    "stages",
    0,
    "How many trips are in flight. 0 takes the kernel's `tile.stages`, or else 2.",
);
const CAPACITY: OptionDef =
    OptionDef::count("capacity", 163 * 1024, "The bytes of shared memory that a program may have.");

pub(crate) fn passes() -> Vec<PassDef> {
    let stage = "Copies the operands of each `tile.dot` to shared memory.";
    let info = "Lists the shared values of each function, and their buffers, on standard error.";
    let early = "Starts the loads that feed a `tile.dot` some trips early.";
    let allocate = "Gives each buffer of shared memory an offset, and reuses space.";
    let barriers = "Adds the barriers and waits that shared memory needs, and no others.";
    vec![
        PassDef::new("stage-shared", stage, &[], |options| {
            pass(options, |f, staples| Ok(stage_shared(f, staples)))
        }),
        PassDef::new("buffer-info", info, &[], |options| {
            let staples = options.context.staples();
            Pass::module(move |module, _| {
                for f in module.functions.iter().filter(|f| may_share(f) && is_transparent(f)) {
                    eprint!("{}", rings::describe(f.clone(), staples));
                }
                Ok(Changed::No)
            })
        }),
        PassDef::new("pipeline", early, &[STAGES], |options| {
            let stages = Some(options.count(&STAGES)).filter(|&stages| stages > 0);
            pass(options, move |f, staples| pipeline(f, staples, stages))
        }),
        PassDef::new("allocate-shared", allocate, &[CAPACITY], |options| {
            let capacity = options.count(&CAPACITY);
            pass(options, move |f, staples| allocate_shared(f, staples, capacity))
        }),
        PassDef::new("insert-barriers", barriers, &[], |options| pass(options, insert_barriers)),
    ]
}

fn pass(
    options: &Options<'_>,
    work: impl Fn(&mut Function, Staples) -> Result<Changed, Diagnostic> + Send + Sync + 'static,
) -> Pass {
    let staples = options.context.staples();
    Pass::function(move |f, _| {
        if !may_share(f) {
            return Ok(Changed::No);
        }
        if !is_transparent(f) {
            let message = "shared memory cannot be planned around an unknown op that has regions \
                           or successors";
            return Err(Diagnostic::refusal(f.loc(f.root()), message));
        }
        by_position(f, staples.begin, |f| work(f, staples))
    })
}

fn may_share(f: &Function) -> bool {
    f.walk().any(|inst| [&DOT, &TO_SHARED].contains(&f.op(inst)) || f.attrs(inst).has(SCRATCH))
}

/// Sets an annotation, and tells whether that changed anything.
fn annotate(f: &mut Function, inst: Inst, name: &'static str, value: Attr) -> Changed {
    if f.attrs(inst).get(name) == Some(&value) {
        return Changed::No;
    }
    let others = f.attrs(inst).without(name);
    let added = NamedAttr { name, value, is_property: false };
    f.set_attrs(inst, others.iter().cloned().chain([added]).collect());
    Changed::Yes
}

fn number(value: u64) -> Attr {
    Attr::Number(value, Type::I64)
}

/// How many operands of `insts` each value is.
fn count_uses(f: &Function, insts: impl Iterator<Item = Inst>) -> FxHashMap<Value, u32> {
    let mut uses = FxHashMap::default();
    insts
        .flat_map(|inst| f.operands(inst))
        .for_each(|&operand| *uses.entry(operand).or_default() += 1);
    uses
}

/// Names `new` after `old`, if that has a name.
fn name_after(f: &mut Function, new: Value, old: Value, suffix: &str) {
    if let Some(name) = f.value_name(old).map(|name| format!("{name}_{suffix}")) {
        f.set_value_name(new, &name);
    }
}
