//! Moves vectors between memory and registers. Cells narrower than a word travel packed in words.

use super::WORD;
use super::code::{ADDRESS, Code, Operand, line, list};
use super::integers::{room, word};
use ovir_ir::{Domain, Prim, Scalar};

/// The bits of a cell.
fn cell_bits(scalar: Scalar) -> u32 {
    scalar.width().next_power_of_two().max(8)
}

fn is_half(scalar: Scalar) -> bool {
    matches!(scalar, Scalar::F16 | Scalar::BF16)
}

/// The type of an access to `count` cells, and the kind and the number of the registers it takes.
fn shape(cell: Scalar, count: usize) -> (String, Scalar, usize) {
    let bits = cell_bits(cell) * count as u32;
    let (unit, kind) = (room(cell).min(bits), Scalar::Int(room(cell) as u8));
    match bits / unit {
        1 => (format!("u{unit}"), kind, 1),
        words => (format!("v{words}.u{unit}"), kind, words as usize),
    }
}

impl Code {
    /// The bits of a number, in a whole register.
    fn bits_of(&mut self, number: Operand) -> Operand {
        let (from, integer) = (number.scalar, Scalar::Int(number.scalar.width() as u8));
        let bits = self.apply(Prim::Bitcast, from, integer, &[number]);
        self.extend(bits, false)
    }

    /// The number in the low bits of a whole register.
    fn number_in(&mut self, register: Operand, to: Scalar) -> Operand {
        let bits = self.fit(register, Scalar::Int(to.width() as u8));
        self.apply(Prim::Bitcast, bits.scalar, to, &[bits])
    }

    pub fn pack(&mut self, cells: &[Operand]) -> Vec<Operand> {
        let (scalar, bits) = (cells[0].scalar, cell_bits(cells[0].scalar));
        let pack = |cells: &[Operand]| match *cells {
            [low, high] if is_half(scalar) => {
                self.words.get(&[low, high]).copied().unwrap_or_else(|| {
                    let (halves, word) =
                        ([low, high].map(|h| self.in_register(h)), self.register(WORD));
                    line!(self, "mov.b32 {word}, {{{}}}", list(&halves));
                    word
                })
            }
            _ => {
                let first = self.bits_of(cells[0]);
                let first = self.in_register(first);
                (1..).zip(&cells[1..]).fold(first, |packed, (place, &cell)| {
                    let cell = self.bits_of(cell);
                    self.on_integers("bfi.b", &[cell, packed, word(place * bits), word(bits)])
                })
            }
        };
        cells.chunks((room(scalar) / bits) as usize).map(pack).collect()
    }

    pub fn unpack(&mut self, words: &[Operand], cell: Scalar, count: usize) -> Vec<Operand> {
        let (each, mut cells) = ((count / words.len()) as u32, Vec::new());
        for &packed in words {
            if is_half(cell) && each == 2 {
                let halves = [(); 2].map(|()| self.register(cell));
                line!(self, "mov.b32 {{{}}}, {packed}", list(&halves));
                self.words.insert(halves, packed);
                cells.extend(halves);
                continue;
            }
            for place in 0..each {
                let shift = word(place * cell_bits(cell));
                let low =
                    if place == 0 { packed } else { self.on_integers("shr.u", &[packed, shift]) };
                cells.push(self.number_in(low, cell));
            }
        }
        cells
    }

    /// Reads `count` cells. If it is `masked`, it may give those other values instead.
    pub fn load(
        &mut self,
        space: &str,
        address: &str,
        cell: Scalar,
        count: usize,
        masked: Option<(Operand, &[Operand])>,
    ) -> Vec<Operand> {
        let (ty, kind, words) = shape(cell, count);
        let (guard, words): (_, Vec<_>) = match masked.filter(|(mask, _)| mask.bits() != Some(1)) {
            Some((mask, others)) => {
                (self.guard(mask), self.pack(others).into_iter().map(|w| self.copy(w)).collect())
            }
            None => (String::new(), (0..words).map(|_| self.register(kind)).collect()),
        };
        line!(self, "{guard}ld.{space}.{ty} {{{}}}, [{address}]", list(&words));
        self.unpack(&words, cell, count)
    }

    pub fn store(&mut self, space: &str, address: &str, mask: Operand, cells: &[Operand]) {
        let (ty, ..) = shape(cells[0].scalar, cells.len());
        let (words, guard) = (self.pack(cells), self.guard(mask));
        line!(self, "{guard}st.{space}.{ty} [{address}], {{{}}}", list(&words));
    }

    pub fn atomic_add(&mut self, address: Operand, mask: Operand, value: Operand) {
        let ty = match value.scalar {
            Scalar::Int(32) => "u32",
            Scalar::Int(64) => "u64",
            Scalar::F16 => "noftz.f16",
            Scalar::F32 => "f32",
            Scalar::F64 => "f64",
            _ => return self.add_by_swapping(address, mask, value),
        };
        let (value, guard) = (self.in_register(value), self.guard(mask));
        line!(self, "{guard}red.global.add.{ty} [{address}], {value}");
    }

    /// Swaps a new word in around the cell, until no other thread has got in between.
    fn add_by_swapping(&mut self, address: Operand, mask: Operand, value: Operand) {
        let (cell, bits) = (value.scalar, room(value.scalar));
        let [again, done] = [(); 2].map(|()| self.new_label());
        let mask = self.in_register(mask);
        line!(self, "@!{mask} bra {done}");
        let within = Operand::known(ADDRESS, (bits / 8 - 1).into());
        let byte = self.on_integers("and.b", &[address, within]);
        let (start, byte) = (self.on_integers("sub.u", &[address, byte]), self.fit(byte, WORD));
        let shift = self.on_integers("shl.b", &[byte, word(3)]);
        let old = self.copy(Operand::known(Scalar::Int(bits as u8), 0));
        self.label(&again);
        let low = self.on_integers("shr.u", &[old, shift]);
        let before = self.number_in(low, cell);
        let add = if cell.is_float() { Prim::FAdd } else { Prim::Add };
        let sum = self.apply(add, cell, cell, &[before, value]);
        let sum = self.bits_of(sum);
        let new = self.on_integers("bfi.b", &[sum, old, shift, word(cell_bits(cell))]);
        let expected = self.copy(old);
        line!(self, "atom.global.cas.b{bits} {old}, [{start}], {expected}, {new}");
        let is_swapped = self.apply(Prim::Eq, old.scalar, Scalar::BOOL, &[old, expected]);
        line!(self, "@!{is_swapped} bra {again}");
        self.label(&done);
    }

    pub fn shuffle(&mut self, value: Operand, flip: Operand) -> Operand {
        let shuffle = |code: &mut Self, part: Operand| {
            code.compute(WORD, "shfl.sync.bfly.b32", &[part, flip, word(31), word(u32::MAX)])
        };
        let bits = self.pack(&[value])[0];
        let moved = if bits.scalar == WORD {
            shuffle(self, bits)
        } else {
            let (parts, whole) = ([(); 2].map(|()| self.register(WORD)), self.register(ADDRESS));
            line!(self, "mov.b64 {{{}}}, {bits}", list(&parts));
            let parts = parts.map(|part| shuffle(self, part));
            line!(self, "mov.b64 {whole}, {{{}}}", list(&parts));
            whole
        };
        self.number_in(moved, value.scalar)
    }
}
