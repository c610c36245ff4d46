//! How many bytes each type takes in memory: the one answer that passes and back ends share.

use crate::{DYNAMIC, Type, TypeData};

/// The layout of a target's data.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct DataLayout {
    /// The size and the alignment of an address.
    pub pointer_bytes: u64,
}

/// The room that a value takes, in bytes. The size is a multiple of the alignment.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Footprint {
    pub size: u64,
    pub alignment: u64,
}

impl Footprint {
    fn natural(size: u64) -> Self {
        Self { size, alignment: size }
    }

    /// Fields in order, each at the next multiple of its alignment, as in a C struct.
    fn record(mut fields: impl Iterator<Item = Option<Self>>) -> Option<Self> {
        let Self { size, alignment } =
            fields.try_fold(Self { size: 0, alignment: 1 }, |so_far, field| {
                let Self { size, alignment } = field?;
                let end = so_far.size.checked_next_multiple_of(alignment)?.checked_add(size)?;
                Some(Self { size: end, alignment: so_far.alignment.max(alignment) })
            })?;
        Some(Self { size: size.checked_next_multiple_of(alignment)?, alignment })
    }
}

impl DataLayout {
    /// The layout of every target that Ovir has.
    pub const DEFAULT: Self = Self { pointer_bytes: 8 };

    /// The room that a value of type `ty` takes in a cell, if that is known.
    pub fn of(self, ty: Type) -> Option<Footprint> {
        let pointer = Some(Footprint::natural(self.pointer_bytes));
        match ty.data() {
            TypeData::Pointer(_) | TypeData::Function { .. } => pointer,
            TypeData::Tuple(fields) => Footprint::record(fields.iter().map(|&ty| self.of(ty))),
            // MLIR's descriptor: two addresses, an offset, and each dimension's size and stride.
            TypeData::Shaped(_) => {
                let rank = ty.as_buffer()?.shape.as_ref()?.len();
                let indices = std::iter::repeat_n(self.of(Type::INDEX), 1 + 2 * rank);
                Footprint::record([pointer; 2].into_iter().chain(indices))
            }
            _ => {
                let bits = u64::from(ty.scalar()?.width());
                Some(Footprint::natural(bits.div_ceil(8).next_power_of_two()))
            }
        }
    }

    /// The bytes of an allocation of the pointer or buffer type `ty` in which every size that is
    /// left to run time is 1. Saturates.
    pub fn static_bytes(self, ty: Type) -> Option<u64> {
        let shape = match ty.as_buffer() {
            Some(buffer) if buffer.layout.is_some() => return None,
            Some(buffer) => buffer.shape.as_deref()?,
            None => &[],
        };
        let sizes = shape.iter().filter(|&&size| size != DYNAMIC).map(|&size| size as u64);
        Some(sizes.fold(self.of(ty.cell()?)?.size, u64::saturating_mul))
    }
}
