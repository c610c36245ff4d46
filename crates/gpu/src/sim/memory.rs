//! The memory that one block sees, and the checks on every access to it.
//!
//! Only a barrier orders two threads. So two accesses race if they come between the same two barriers,
//! from different threads, to the same byte, and one of them writes; the order in which the simulator
//! happens to run them does not matter. Each line of 16 bytes keeps its accesses since the last barrier.
//! An asynchronous copy stays there, and races even with its own thread, until that has waited for it.

use crate::ops::VECTOR_BYTES;
use ovir_ir::{Diagnostic, Loc};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::collections::VecDeque;

const LINE: u64 = VECTOR_BYTES as u64;
/// Allocations lie this many bits apart, so that an address tells which one it has strayed from.
const SPACING: u32 = 48;

pub fn address(allocation: usize, offset: i64) -> u64 {
    ((allocation as u64 + 1) << SPACING).wrapping_add_signed(offset)
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Space {
    Shared,
    Global,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Read,
    Write,
    Add,
    /// A write that has not landed.
    Copy,
}

#[derive(Clone, Copy)]
pub struct Access {
    pub thread: u32,
    pub loc: Loc,
    /// The step that makes it. One place in the source may give many.
    pub step: usize,
    pub kind: Kind,
    pub space: Space,
    pub address: u64,
    pub bytes: usize,
}

impl Access {
    fn line(&self) -> (Space, u64) {
        (self.space, self.address / LINE)
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.address < other.address + other.bytes as u64
            && other.address < self.address + self.bytes as u64
    }

    fn is_like(&self, other: &Self) -> bool {
        (self.kind, self.address, self.bytes) == (other.kind, other.address, other.bytes)
    }

    fn describe(&self) -> String {
        let verb = match self.kind {
            Kind::Read => "reads",
            Kind::Write => "writes",
            Kind::Add => "adds to",
            Kind::Copy => "copies to",
        };
        let (space, offset) = match self.space {
            Space::Shared => ("shared memory", self.address.cast_signed()),
            Space::Global => ("an allocation", locate(self.address).1),
        };
        format!("thread {} {verb} {} bytes at offset {offset} of {space}", self.thread, self.bytes)
    }

    fn fault(&self, cause: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::new(self.loc, format!("{cause}: {}", self.describe()))
    }
}

/// The allocation that `address` is nearest to, and its offset from that.
fn locate(address: u64) -> (usize, i64) {
    let base = address.wrapping_add(1 << (SPACING - 1)) >> SPACING;
    ((base as usize).wrapping_sub(1), address.wrapping_sub(base << SPACING).cast_signed())
}

/// One thread's asynchronous copies.
#[derive(Clone, Default)]
struct Flights {
    committed: u64,
    /// Each with the number of its group, oldest first.
    copies: VecDeque<(u64, Access)>,
}

pub struct Memory<'a> {
    global: &'a mut [Vec<u8>],
    shared: Vec<u8>,
    is_written: Vec<bool>,
    /// The first read of bytes that nothing had written. It may yet turn out to be half of a race.
    early_read: Option<Access>,
    recent: FxHashMap<(Space, u64), SmallVec<[Access; 2]>>,
    flights: Vec<Flights>,
}

impl<'a> Memory<'a> {
    pub fn new(global: &'a mut [Vec<u8>], shared_bytes: u32, threads: u32) -> Self {
        Self {
            global,
            shared: vec![0; shared_bytes as usize],
            is_written: vec![false; shared_bytes as usize],
            early_read: None,
            recent: FxHashMap::default(),
            flights: vec![Flights::default(); threads as usize],
        }
    }

    pub fn read(&mut self, access: Access) -> Result<u128, Diagnostic> {
        let bits = self.peek(access)?;
        self.record(access, false)?;
        if self.marks(access).contains(&false) {
            self.early_read.get_or_insert(access);
        }
        Ok(bits)
    }

    pub fn write(&mut self, access: Access, bits: u128) -> Result<(), Diagnostic> {
        let is_unchanged = self.peek(access)? == bits;
        self.record(access, is_unchanged)?;
        self.bytes(access)?.copy_from_slice(&bits.to_le_bytes()[..access.bytes]);
        self.marks(access).fill(true);
        if access.kind == Kind::Copy {
            let flights = &mut self.flights[access.thread as usize];
            flights.copies.push_back((flights.committed, access));
        }
        Ok(())
    }

    /// What is there now. This is no access of its own.
    pub fn peek(&mut self, access: Access) -> Result<u128, Diagnostic> {
        let mut bytes = [0; LINE as usize];
        bytes[..access.bytes].copy_from_slice(self.bytes(access)?);
        Ok(u128::from_le_bytes(bytes))
    }

    pub fn commit(&mut self, thread: u32) {
        self.flights[thread as usize].committed += 1;
    }

    /// Lands all but the newest `pending` groups of `thread`. What is in no group yet stays in flight.
    pub fn wait(&mut self, thread: u32, pending: u64) {
        let Flights { committed, copies } = &mut self.flights[thread as usize];
        let landed = copies.partition_point(|&(group, _)| *committed - group > pending);
        for (_, copy) in copies.drain(..landed) {
            let mut line = self.recent.get_mut(&copy.line()).into_iter().flatten();
            let record = line.find(|other| other.thread == thread && other.is_like(&copy));
            record.expect("a copy is on record until it lands").kind = Kind::Write;
        }
    }

    /// Every thread has come to a barrier, or to its end.
    pub fn synchronize(&mut self) -> Result<(), Diagnostic> {
        self.recent.retain(|_, line| {
            line.retain(|access| access.kind == Kind::Copy);
            !line.is_empty()
        });
        self.early_read.map_or(Ok(()), |read| Err(read.fault("nothing has been written there")))
    }

    fn bytes(&mut self, access: Access) -> Result<&mut [u8], Diagnostic> {
        let (all, offset) = match access.space {
            Space::Shared => (&mut self.shared, access.address.cast_signed()),
            Space::Global => {
                let (allocation, offset) = locate(access.address);
                let nowhere = || access.fault("the pointer leads to no allocation");
                (self.global.get_mut(allocation).ok_or_else(nowhere)?, offset)
            }
        };
        if !access.address.is_multiple_of(access.bytes as u64) {
            return Err(access.fault("misaligned access"));
        }
        let (size, start) = (all.len(), usize::try_from(offset).ok());
        let inside = start.and_then(|start| all.get_mut(start..start + access.bytes));
        inside.ok_or_else(|| access.fault(format!("out of the bounds of {size} bytes")))
    }

    /// Whether each byte has been written, if they are shared ones.
    fn marks(&mut self, access: Access) -> &mut [bool] {
        match access.space {
            Space::Shared => &mut self.is_written[access.address as usize..][..access.bytes],
            Space::Global => &mut [],
        }
    }

    fn record(&mut self, access: Access, is_unchanged: bool) -> Result<(), Diagnostic> {
        let line = self.recent.entry(access.line()).or_default();
        let races = |earlier: &&Access| {
            let commute =
                earlier.kind == access.kind && matches!(access.kind, Kind::Read | Kind::Add);
            // Threads that hold the same lane of a tile may all store it.
            let is_replica = is_unchanged && earlier.step == access.step;
            let is_ordered = earlier.thread == access.thread && earlier.kind != Kind::Copy;
            !(commute || is_replica || is_ordered) && earlier.overlaps(&access)
        };
        if let Some(earlier) = line.iter().find(races) {
            return Err(race(earlier, &access));
        }
        // Of two threads, one differs from whichever comes next, so a third would tell no more.
        let mut alike = line.iter().filter(|other| other.is_like(&access));
        let is_known = match (alike.next(), alike.next()) {
            (Some(only), None) => only.thread == access.thread,
            (first, _) => first.is_some(),
        };
        if !is_known || access.kind == Kind::Copy {
            line.push(access);
        }
        Ok(())
    }
}

fn race(earlier: &Access, later: &Access) -> Diagnostic {
    let (cause, gap) = match (earlier.kind, later.kind) {
        (Kind::Copy, Kind::Read) => ("read before an asynchronous copy has landed", "wait"),
        (Kind::Copy, _) => ("write before an asynchronous copy has landed", "wait"),
        _ if later.space == Space::Shared => ("race in shared memory", "barrier"),
        _ => ("race in global memory", "barrier"),
    };
    later.fault(cause).note(earlier.loc, format!("{}, with no {gap} between", earlier.describe()))
}
