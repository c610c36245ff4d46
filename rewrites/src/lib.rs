//! What spans the dialects: passes, the opt-in rule packs and the standard pipelines.

mod closure;
mod control;
mod guard_loads;
mod job;
mod loops;
mod lower;
mod lower_checks;
mod lower_definitions;
mod lower_results;

pub use lower::{Purpose, lower};

use ovir_pass::{PassDef, PipelineDef};

/// The passes that need more than one dialect.
pub fn passes() -> Vec<PassDef> {
    let others = [closure::pass(), guard_loads::pass()];
    control::passes().into_iter().chain(loops::passes()).chain(others).collect()
}

/// A file of rules that is loaded only when asked for by name.
pub struct Pack {
    pub name: &'static str,
    pub text: &'static str,
}

/// The rules that permute or grow a term. `saturate{growing}` adds them.
pub static GROWING: Pack = Pack { name: "growing", text: include_str!("../rules/growing.rules") };

static FAST_MATH: Pack = Pack { name: "fast-math", text: include_str!("../rules/fast-math.rules") };

pub static PACKS: &[&Pack] = &[&GROWING, &FAST_MATH];

pub static PIPELINES: &[PipelineDef] = &[
    PipelineDef { name: "O0", doc: "Only reads, verifies and writes.", text: "" },
    PipelineDef {
        name: "O1",
        doc: "One cheap round.",
        text: "saturate{iterations=1 matches=2 rounds=2 regroup=false},bril-tune",
    },
    PipelineDef {
        name: "O2",
        doc: "The full pipeline, with tight budgets.",
        // What can be reshaped before the first e-graph is, which spares most functions a second.
        text: "inline,ssa-constr,if-convert,unroll,saturate,while(ssa-constr,saturate),\
               while(inline,ssa-constr,saturate),\
               while{rounds=4}(specialize{thrifty},saturate,while(inline,ssa-constr,saturate)),\
               if(tail-recursion,saturate,while(inline,ssa-constr,saturate)),\
               while(copy-prop{calls-only},saturate),while(check-elim,saturate),\
               if((inline-recursion,sccp),saturate),\
               while((thread-jumps,rotate,if-convert,closed-forms,unroll,promote-cells),\
                     saturate,while(ssa-constr,saturate)),\
               while(dead-stores,simplify),while(guard-loads,saturate),\
               if(strength-reduce,saturate),bril-tune",
    },
    PipelineDef {
        name: "O3",
        doc: "Then again with the growing rules and large budgets.",
        text: "O2,O2{growing iterations=2 growth=32 matches=8}",
    },
    PipelineDef {
        name: "greedy",
        doc: "The baseline: `O2` with destructive rewriting in the place of saturation.",
        text: "O2{greedy}",
    },
];
