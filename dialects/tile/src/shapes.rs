//! The meanings of the pure ops: which shapes each admits, and what a lane of its result holds.

use ovir_ir::{Arithmetic, Lane, Lanes, Relation, Signature, Slot, TypeClass};

const T: Slot = Slot::T;
const U: Slot = Slot::U;
const NUMBER: TypeClass = TypeClass::INT.or(TypeClass::FLOAT);
const MOVE: Signature = Signature::new(&[T], T, NUMBER.or(TypeClass::POINTER));

pub const RANGE: Lanes = Lanes {
    signature: Signature::new(&[], T, TypeClass::INT),
    admits: |_, to| to.len() == 1,
    needs: "a result of one dimension",
    lane: Lane::Number,
};

pub const SPLAT: Lanes = Lanes {
    signature: MOVE,
    admits: |from, to| from[0].is_empty() && !to.is_empty(),
    needs: "a scalar operand and a tile as its result",
    lane: Lane::Moved(|_, _| [0, 0]),
};

pub const BROADCAST: Lanes = Lanes {
    signature: MOVE,
    admits: |from, to| {
        let grows = |(&from, &to)| from == to || from == 1;
        !to.is_empty() && from[0].len() == to.len() && from[0].iter().zip(to).all(grows)
    },
    needs: "tiles of one rank, in which only sizes of 1 grow",
    lane: Lane::Moved(|from, _| {
        let strides = row_major(from);
        std::array::from_fn(|axis| if from.get(axis) == Some(&1) { 0 } else { strides[axis] })
    }),
};

pub const RESHAPE: Lanes = Lanes {
    signature: MOVE,
    admits: |from, to| {
        let lanes = |shape: &[i64]| shape.iter().product::<i64>();
        !from[0].is_empty() && !to.is_empty() && lanes(from[0]) == lanes(to)
    },
    needs: "tiles with the same number of lanes",
    lane: Lane::Moved(|_, to| row_major(to)),
};

pub const TRANSPOSE: Lanes = Lanes {
    signature: MOVE,
    admits: |from, to| matches!(*from[0], [rows, columns] if *to == [columns, rows]),
    needs: "the shapes MxN -> NxM",
    lane: Lane::Moved(|from, _| [1, from[1]]),
};

pub const fn dot(widen: Arithmetic, multiply: Arithmetic, add: Arithmetic) -> Lanes {
    const FACTOR: TypeClass = TypeClass::SIZED_INT.or(TypeClass::FLOAT);
    Lanes {
        signature: Signature::new(&[T, T, U], U, FACTOR).with_u(FACTOR).relating(&[(
            Relation::Extends,
            T,
            U,
        )]),
        admits: |from, to| match *from {
            [&[m, k], &[depth, n], sum] => k == depth && *sum == [m, n] && sum == to,
            _ => false,
        },
        needs: "the shapes (MxK, KxN, MxN) -> MxN",
        lane: Lane::Dot { widen, multiply, add },
    }
}

pub const fn reduced(combine: Arithmetic) -> Lanes {
    Lanes {
        signature: Signature::new(&[T], T, NUMBER),
        admits: |from, to| from[0].len() == to.len() + 1,
        needs: "a result with one dimension less than its operand",
        lane: Lane::Reduced(combine),
    }
}

/// How many lanes a step along each dimension passes.
pub fn row_major(shape: &[i64]) -> [i64; 2] {
    [shape.get(1).copied().unwrap_or(1), 1]
}
