//! Types. They are interned, so one is a pointer that compares in one instruction.

use crate::intern::{Cache, Interner};
use crate::{Scalar, Symbol};
use std::fmt;
use std::hash::{Hash, Hasher};

/// The size of a dimension that is known only at run time.
pub const DYNAMIC: i64 = i64::MIN;

#[derive(Clone, Copy, Eq)]
pub struct Type(&'static TypeData);

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum TypeData {
    /// `i1` to `i64`, `f16`, `bf16`, `f32` or `f64`.
    Number(Scalar),
    /// A 64-bit integer that counts elements.
    Index,
    /// A Unicode scalar value.
    Char,
    /// The state of memory, which orders effects where they pass it along.
    Token,
    /// The address of a cell in a flat allocation.
    Pointer(Type),
    Shaped(Shaped),
    Function {
        params: Vec<Type>,
        results: Vec<Type>,
    },
    Tuple(Vec<Type>),
    /// A type that Ovir gives no meaning to, as its normalized text.
    Opaque(Symbol),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum ShapedKind {
    /// A `memref`.
    Buffer,
    Tensor,
    Vector,
    /// A value of fixed shape, to whose lanes the pure ops apply one by one.
    Tile,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Shaped {
    pub kind: ShapedKind,
    /// The size of each dimension, or `None` if the rank is unknown.
    pub shape: Option<Vec<i64>>,
    /// The positions of a vector's scalable dimensions.
    pub scalable: Vec<usize>,
    pub element: Type,
    /// The text of a buffer's layout, unless that is row-major, or of a tensor's encoding.
    pub layout: Option<Symbol>,
    /// The text of a buffer's address space, unless that is the default.
    pub space: Option<Symbol>,
}

static INTEGERS: [TypeData; 64] = {
    let mut types = [const { TypeData::Index }; 64];
    let mut index = 0;
    while index < types.len() {
        let integer = TypeData::Number(Scalar::Int(index as u8 + 1));
        // A constant may not drop the placeholder.
        std::mem::forget(std::mem::replace(&mut types[index], integer));
        index += 1;
    }
    types
};

static SIMPLE: [TypeData; 7] = [
    TypeData::Number(Scalar::F16),
    TypeData::Number(Scalar::BF16),
    TypeData::Number(Scalar::F32),
    TypeData::Number(Scalar::F64),
    TypeData::Index,
    TypeData::Char,
    TypeData::Token,
];

impl Type {
    /// The most lanes that a tile may have.
    pub const LANE_LIMIT: i64 = 1 << 20;

    pub const I1: Self = Self::number(Scalar::BOOL);
    pub const I8: Self = Self::number(Scalar::Int(8));
    pub const I16: Self = Self::number(Scalar::Int(16));
    pub const I32: Self = Self::number(Scalar::Int(32));
    pub const I64: Self = Self::number(Scalar::Int(64));
    pub const F16: Self = Self(&SIMPLE[0]);
    pub const BF16: Self = Self(&SIMPLE[1]);
    pub const F32: Self = Self(&SIMPLE[2]);
    pub const F64: Self = Self(&SIMPLE[3]);
    pub const INDEX: Self = Self(&SIMPLE[4]);
    pub const CHAR: Self = Self(&SIMPLE[5]);
    pub const TOKEN: Self = Self(&SIMPLE[6]);

    pub fn new(data: &TypeData) -> Self {
        thread_local!(static CACHE: Cache<TypeData> = const { Cache::new() });
        static TYPES: Interner<TypeData> = Interner::new(&CACHE);
        match *data {
            TypeData::Number(scalar) => Self::number(scalar),
            TypeData::Index => Self::INDEX,
            TypeData::Char => Self::CHAR,
            TypeData::Token => Self::TOKEN,
            _ => Self(TYPES.intern(data)),
        }
    }

    pub const fn number(scalar: Scalar) -> Self {
        match scalar {
            Scalar::Int(width) => Self(&INTEGERS[width as usize - 1]),
            Scalar::F16 => Self::F16,
            Scalar::BF16 => Self::BF16,
            Scalar::F32 => Self::F32,
            Scalar::F64 => Self::F64,
        }
    }

    /// The number or index type called `name`, such as `i32`.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "index" => Self::INDEX,
            "f16" => Self::F16,
            "bf16" => Self::BF16,
            "f32" => Self::F32,
            "f64" => Self::F64,
            _ => {
                let digits = name.strip_prefix('i').filter(|digits| !digits.starts_with('+'))?;
                let width = digits.parse().ok().filter(|width| (1..=64).contains(width))?;
                Self::number(Scalar::Int(width))
            }
        })
    }

    pub fn pointer(element: Self) -> Self {
        Self::new(&TypeData::Pointer(element))
    }

    /// A row-major buffer in the default address space.
    pub fn buffer(shape: Vec<i64>, element: Self) -> Self {
        Self::plain(ShapedKind::Buffer, shape, element)
    }

    /// A tile, or just `element` if the shape is empty.
    #[inline]
    pub fn tile(shape: &[i64], element: Self) -> Self {
        if shape.is_empty() {
            element
        } else {
            Self::plain(ShapedKind::Tile, shape.into(), element)
        }
    }

    fn plain(kind: ShapedKind, shape: Vec<i64>, element: Self) -> Self {
        Self::new(&TypeData::Shaped(Shaped {
            kind,
            shape: Some(shape),
            scalable: Vec::new(),
            element,
            layout: None,
            space: None,
        }))
    }

    pub fn function(params: Vec<Self>, results: Vec<Self>) -> Self {
        Self::new(&TypeData::Function { params, results })
    }

    #[inline]
    pub fn data(self) -> &'static TypeData {
        self.0
    }

    /// The machine number that holds a value of this type, if one does.
    #[inline]
    pub fn scalar(self) -> Option<Scalar> {
        match *self.0 {
            TypeData::Number(scalar) => Some(scalar),
            TypeData::Index => Some(Scalar::Int(64)),
            TypeData::Char => Some(Scalar::Int(32)),
            _ => None,
        }
    }

    /// The shape and the element of a tile. Any other type is its own element, with an empty shape.
    #[inline]
    pub fn lanes(self) -> (&'static [i64], Self) {
        match self.0 {
            TypeData::Shaped(Shaped { kind: ShapedKind::Tile, shape, element, .. }) => {
                (shape.as_deref().unwrap_or_default(), *element)
            }
            _ => (&[], self),
        }
    }

    #[inline]
    pub fn is_tile(self) -> bool {
        matches!(self.0, TypeData::Shaped(Shaped { kind: ShapedKind::Tile, .. }))
    }

    /// The first half of [`Self::lanes`].
    #[inline]
    pub fn shape(self) -> &'static [i64] {
        self.lanes().0
    }

    /// The second half of [`Self::lanes`].
    #[inline]
    pub fn element(self) -> Self {
        self.lanes().1
    }

    pub fn lane_count(self) -> i64 {
        self.shape().iter().product()
    }

    /// The type that has the shape of this one, and `element` in its lanes.
    #[inline]
    pub fn with_element(self, element: Self) -> Self {
        Self::tile(self.shape(), element)
    }

    pub fn as_buffer(self) -> Option<&'static Shaped> {
        match self.0 {
            TypeData::Shaped(shaped) if shaped.kind == ShapedKind::Buffer => Some(shaped),
            _ => None,
        }
    }

    /// The parameters and results of a function type.
    pub fn as_function(self) -> Option<(&'static [Self], &'static [Self])> {
        match self.0 {
            TypeData::Function { params, results } => Some((params, results)),
            _ => None,
        }
    }

    pub fn tuple(fields: Vec<Self>) -> Self {
        Self::new(&TypeData::Tuple(fields))
    }

    pub fn as_tuple(self) -> Option<&'static [Self]> {
        match self.0 {
            TypeData::Tuple(fields) => Some(fields),
            _ => None,
        }
    }

    /// The type of the cells of a pointer or a buffer.
    pub fn cell(self) -> Option<Self> {
        match *self.0 {
            TypeData::Pointer(element) => Some(element),
            _ => self.as_buffer().map(|buffer| buffer.element),
        }
    }

    /// Displays types as MLIR lists them, in parentheses.
    pub fn list(types: &[Self]) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            f.write_str("(")?;
            write_separated(f, types)?;
            f.write_str(")")
        })
    }
}

impl PartialEq for Type {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Hash for Type {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

fn write_separated(f: &mut fmt::Formatter<'_>, types: &[Type]) -> fmt::Result {
    for (index, ty) in types.iter().enumerate() {
        write!(f, "{}{ty}", if index == 0 { "" } else { ", " })?;
    }
    Ok(())
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            TypeData::Number(Scalar::Int(width)) => write!(f, "i{width}"),
            TypeData::Number(Scalar::BF16) => f.write_str("bf16"),
            TypeData::Number(float) => write!(f, "f{}", float.width()),
            TypeData::Index => f.write_str("index"),
            TypeData::Char => f.write_str("!core.char"),
            TypeData::Token => f.write_str("!mem.token"),
            TypeData::Pointer(element) => write!(f, "!mem.ptr<{element}>"),
            TypeData::Shaped(shaped) => write!(f, "{shaped}"),
            TypeData::Function { params, results } => match results[..] {
                [only] if only.as_function().is_none() => {
                    write!(f, "{} -> {only}", Self::list(params))
                }
                _ => write!(f, "{} -> {}", Self::list(params), Self::list(results)),
            },
            TypeData::Tuple(types) => {
                f.write_str("tuple<")?;
                write_separated(f, types)?;
                f.write_str(">")
            }
            TypeData::Opaque(text) => f.write_str(text.as_str()),
        }
    }
}

impl fmt::Display for Shaped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.kind {
            ShapedKind::Buffer => "memref<",
            ShapedKind::Tensor => "tensor<",
            ShapedKind::Vector => "vector<",
            ShapedKind::Tile => "!tile.of<",
        })?;
        if self.shape.is_none() {
            f.write_str("*x")?;
        }
        for (index, &size) in self.shape.iter().flatten().enumerate() {
            match size {
                DYNAMIC => f.write_str("?x")?,
                _ if self.scalable.contains(&index) => write!(f, "[{size}]x")?,
                _ => write!(f, "{size}x")?,
            }
        }
        write!(f, "{}", self.element)?;
        for text in [self.layout, self.space].into_iter().flatten() {
            write!(f, ", {text}")?;
        }
        f.write_str(">")
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
