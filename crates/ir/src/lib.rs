//! Ovir's IR: MLIR's model of ops, blocks and regions, held in per-function arenas.
//!
//! A [`Module`] owns its [`Function`]s. Each instruction points at an [`OpDef`], whose [`Meaning`]
//! is all that the rest of the framework knows about it.

pub mod attr;
mod body;
mod builder;
mod check;
mod control;
mod copier;
mod diagnostic;
mod entity;
mod function;
mod interfaces;
mod intern;
mod lanes;
mod layout;
mod linkage;
mod module;
mod names;
mod numeral;
mod op;
mod prim;
mod registry;
mod retyping;
mod scalar;
mod signature;
mod source;
mod substitution;
mod target;
mod term;
mod types;
mod verify;

pub use attr::{Attr, Attrs, NamedAttr};
pub use body::{Action, Body, Part, Step, TypeOf};
pub use builder::Builder;
pub use check::{Bounds, Check};
pub use control::{Choice, Counter, Destination, Edge, RegionFlow, Transfer};
pub use copier::{Binder, Copier, Renaming, SameNames};
pub use diagnostic::{Diagnostic, did_you_mean};
pub use entity::{Block, Inst, Region, Value};
pub use function::{Function, NewInst, Successor, ValueDef};
pub use interfaces::{Launches, Masked, NamedCall, OnlyReads, PassesContinuation};
pub use interfaces::{Scope, Sequential, Straight};
pub use intern::Symbol;
pub use lanes::{Arithmetic, Lane, Lanes};
pub use layout::{DataLayout, Footprint};
pub use linkage::{Linkage, Site, is_in_inner_symbol};
pub use module::{Alias, MODULE, Module, SymbolDef, Symbols};
pub use names::Names;
pub use numeral::Numeral;
pub use op::{Hazard, Meaning, Memory, Op, OpDef, Pure, Upstream};
pub use prim::{LibraryFn, Prim};
pub use registry::{DuplicateOp, Registry, Staples};
pub use retyping::{Port, Retyping};
pub use scalar::Scalar;
pub use signature::{Relation, Signature, Slot, TypeClass};
pub use source::{Loc, Position, Source, Sources};
pub use substitution::Substitution;
pub use target::{Form, Native, Target};
pub use term::{Concrete, Domain, Literal, ResultTerms, Term};
pub use types::{DYNAMIC, Shaped, ShapedKind, Type, TypeData};
pub use verify::{verify_ops, verify_ops_in};
