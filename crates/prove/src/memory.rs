//! The model of memory in which rules are tested.
//!
//! A pointer is an allocation and a wrapping offset. Variables range over few pointers, so that
//! equal, adjacent and distinct places are all common. A state is a total function from cells to
//! values: a hash seeded afresh for each trial, under the stores made since. The hash draws from
//! the boundary values that variables get, so a loaded value tests a rule as hard as a variable.
//!
//! Both live in tables, and a register holds an index. Places are entered once each, so equal
//! pointers are equal numbers, and `select` and the comparison of sides need nothing new.

use crate::inputs::Inputs;
use crate::random::Random;
use crate::tape::scalar;
use ovir_ir::{Scalar, Type};

/// The places that any pointer variable may name, with the likeliest to refute first.
const PLACES: [(usize, i64); 5] = [(0, 0), (0, 1), (1, 0), (0, -1), (0, 2)];

/// How many allocations those are in. Each type of cell has its own.
pub const ALLOCATIONS: usize = 2;

/// How many more places come from a rule's own constants.
const OWN_PLACES: usize = 6;

/// Where a pointer points.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Place {
    pub allocation: usize,
    pub offset: i64,
}

impl Place {
    fn moved(self, by: i64) -> Self {
        Self { offset: self.offset.wrapping_add(by), ..self }
    }
}

/// Cells of different types are different cells, wherever they are.
#[derive(Clone, Copy, PartialEq)]
pub struct Cell {
    pub ty: Type,
    pub place: Place,
}

struct Store {
    before: u64,
    cell: Cell,
    value: u64,
}

#[derive(Default)]
pub struct Model {
    /// Those that variables range over, then those that this trial has reached.
    places: Vec<Place>,
    pub first_places: usize,
    /// The states below this are the hash alone. Each one from here on is one of `stores`.
    pub first_states: usize,
    stores: Vec<Store>,
    seed: u64,
    /// The cells that this trial has loaded or stored.
    pub mentioned: Vec<Cell>,
}

impl Model {
    /// A model for a rule with these constants and that many state variables.
    pub fn new(constants: &[(Scalar, u64)], first_states: usize) -> Self {
        let mut model = Self { first_states, ..Self::default() };
        let own = constants.iter().filter(|(scalar, _)| *scalar == Scalar::Int(64));
        let own = own.flat_map(|&(_, bits)| [bits, bits.wrapping_neg()].map(|by| (0, by as i64)));
        for (allocation, offset) in PLACES.into_iter().chain(own) {
            if model.places.len() < PLACES.len() + OWN_PLACES {
                model.pointer(Place { allocation, offset });
            }
        }
        Self { first_places: model.places.len(), ..model }
    }

    /// Starts a trial, with new contents in every cell.
    pub fn reset(&mut self, random: &mut Random) {
        self.places.truncate(self.first_places);
        if self.first_states > 0 {
            self.stores.clear();
            self.mentioned.clear();
            self.seed = random.bits();
        }
    }

    pub fn place(&self, pointer: u64) -> Place {
        self.places[pointer as usize]
    }

    fn pointer(&mut self, place: Place) -> u64 {
        self.places.iter().position(|&known| known == place).unwrap_or_else(|| {
            self.places.push(place);
            self.places.len() - 1
        }) as u64
    }

    pub fn offset(&mut self, pointer: u64, by: u64) -> u64 {
        self.pointer(self.place(pointer).moved(by as i64))
    }

    pub fn load(&mut self, state: u64, ty: Type, pointer: u64, inputs: &Inputs) -> u64 {
        let cell = self.mention(Cell { ty, place: self.place(pointer) });
        self.read(state, cell, inputs)
    }

    pub fn store(&mut self, before: u64, ty: Type, pointer: u64, value: u64) -> u64 {
        let cell = self.mention(Cell { ty, place: self.place(pointer) });
        self.stores.push(Store { before, cell, value });
        (self.first_states + self.stores.len() - 1) as u64
    }

    fn mention(&mut self, cell: Cell) -> Cell {
        if !self.mentioned.contains(&cell) {
            self.mentioned.push(cell);
        }
        cell
    }

    pub fn read(&self, mut state: u64, cell: Cell, inputs: &Inputs) -> u64 {
        while let Some(index) = (state as usize).checked_sub(self.first_states) {
            let store = &self.stores[index];
            if store.cell == cell {
                return store.value;
            }
            state = store.before;
        }
        let Place { allocation, offset } = cell.place;
        let mut hash = Random::hash([self.seed, state, allocation as u64, offset as u64]);
        let bits = inputs[&cell.ty].draw((Scalar::BOOL, 0), &mut hash);
        match cell.ty == Type::CHAR {
            true => char::from_u32(bits as u32).unwrap_or(char::MAX).into(),
            false => bits,
        }
    }

    /// Whether two states agree on the cells mentioned and their neighbours. If not, a cell at which
    /// they differ is among those mentioned afterwards.
    pub fn agree(&mut self, states: [u64; 2], inputs: &Inputs) -> bool {
        let moved =
            |by| self.mentioned.iter().map(move |c| Cell { place: c.place.moved(by), ..*c });
        let difference = [0, 1, -1].into_iter().flat_map(moved).find(|&cell| {
            let [a, b] = states.map(|state| self.read(state, cell, inputs));
            !scalar(cell.ty).same(a, b)
        });
        difference.map(|cell| self.mention(cell)).is_none()
    }
}
