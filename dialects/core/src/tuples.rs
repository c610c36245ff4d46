//! Tuples, and functions as values.

use ovir_ir::{Meaning, OpDef, ops};

ops! {
    TUPLE = OpDef::new("core.tuple", "The tuple of its operands.", Meaning::Tuple);
    EXTRACT = OpDef::new("core.extract", "One field of a tuple.", Meaning::Extract);
    FUNCTION = OpDef::new("core.function", "A function of the module, as a value.", Meaning::FunctionValue);
}
