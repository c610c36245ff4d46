//! How many buffers each ring needs, which rings are in use at once, and what each site touches.
//!
//! A value's *age* is how many copies its ring has taken since its own. Each copy is followed, through
//! parameters and round loops, for as long as it is live, and a ring needs one buffer more than the
//! greatest age that it reaches. Within a ring, an age then tells one buffer from the others, although
//! which buffer that is changes from trip to trip.

use super::buffer_info::{BufferInfo, Feed};
use super::sites::Search;
use super::{SCRATCH, name_after};
use crate::ops::TO_SHARED;
use cranelift_entity::SecondaryMap;
use indexmap::{IndexMap, IndexSet};
use ovir_flow::{Edit, Flow};
use ovir_ir::{DataLayout, Function, Inst, Staples, Type, Value};
use ovir_pass::Changed;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::fmt::Write;

/// A value that gets this old is taken to age without end.
pub(super) const AGE_LIMIT: u32 = 32;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Owner {
    Reference(Value),
    /// An op with [`SCRATCH`], whose ring has one buffer.
    Scratch(Inst),
}

#[derive(Default)]
pub(super) struct Ring {
    /// Of one buffer.
    pub bytes: u64,
    pub buffers: u32,
    pub writers: Vec<Inst>,
    /// The rings that it may not overlap.
    pub rivals: IndexSet<usize, FxBuildHasher>,
}

impl Ring {
    pub fn size(&self) -> u64 {
        self.bytes.saturating_mul(self.buffers.into())
    }
}

impl std::fmt::Display for Ring {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let plural = if self.buffers == 1 { "" } else { "s" };
        write!(f, "{} buffer{plural} of {} bytes", self.buffers, self.bytes)
    }
}

/// One buffer of the ring at an index.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Buffer {
    pub ring: usize,
    pub age: u32,
}

/// What one site does to shared memory, in this order.
#[derive(Clone, Default)]
pub(super) struct Touched {
    /// Each buffer that an operand may be in.
    pub reads: SmallVec<[Buffer; 2]>,
    pub scratch: Option<usize>,
    /// The ring whose oldest buffer it fills.
    pub fills: Option<usize>,
}

impl Touched {
    pub fn writes(&self) -> impl Iterator<Item = usize> + use<> {
        self.scratch.into_iter().chain(self.fills)
    }

    /// What `buffer` is called after the site.
    pub fn aged(&self, buffer: Buffer) -> Buffer {
        Buffer { age: buffer.age + u32::from(self.fills == Some(buffer.ring)), ..buffer }
    }
}

pub(super) struct Rings {
    pub info: BufferInfo,
    pub all: IndexMap<Owner, Ring, FxBuildHasher>,
    pub touched: SecondaryMap<Inst, Touched>,
}

impl Rings {
    /// Makes the copies without which some value would have no buffer, and gives the rings after that.
    pub fn separate(f: &mut Function, staples: Staples) -> (Self, Changed) {
        let mut changed = Changed::No;
        loop {
            let flow = Flow::new(f);
            let rings = Self::new(f, &flow);
            // One value may stay while others of its ring come and go. If every input is a fresh
            // copy, each parameter has a ring to itself, in which nothing can.
            let is_endless = |feed: &&Feed| rings.all[rings.of(feed.param)].buffers > AGE_LIMIT;
            let copied = match rings.info.clashes.is_empty() {
                true => rings.info.feeds.iter().filter(is_endless).copied().collect(),
                false => rings.info.clashes.clone(),
            };
            if copied.is_empty() {
                return (rings, changed);
            }
            copy_arguments(f, staples, &copied);
            changed = Changed::Yes;
        }
    }

    fn new(f: &Function, flow: &Flow) -> Self {
        let info = BufferInfo::new(f, flow);
        let mut all = IndexMap::<Owner, Ring, FxBuildHasher>::default();
        for &reference in info.references.values() {
            let buffers = 1 + u32::from(info.is_double_buffered(reference));
            let ring = Ring { bytes: bytes(f.ty(reference)), buffers, ..Ring::default() };
            all.insert(Owner::Reference(reference), ring);
        }
        let mut rings = Self { info, all, touched: SecondaryMap::new() };
        for site in rings.info.sites.all.clone() {
            let scratch = f.attrs(site).number(SCRATCH).map(|bytes| {
                let ring = Ring { bytes, buffers: 1, ..Ring::default() };
                rings.all.insert_full(Owner::Scratch(site), ring).0
            });
            let fills = (f.op(site) == &TO_SHARED).then(|| rings.of(f.result(site)));
            rings.touched[site] = Touched { reads: SmallVec::new(), scratch, fills };
            rings.touched[site].writes().for_each(|ring| rings.all[ring].writers.push(site));
            scratch.zip(fills).into_iter().for_each(|(a, b)| rings.keep_apart(a, b));
        }
        rings.follow_copies(f, flow);
        rings
    }

    /// The index of a shared value's ring.
    fn of(&self, value: Value) -> usize {
        let owner = Owner::Reference(self.info.references[&value]);
        self.all.get_index_of(&owner).expect("each reference has a ring")
    }

    fn keep_apart(&mut self, a: usize, b: usize) {
        self.all[a].rivals.insert(b);
        self.all[b].rivals.insert(a);
    }

    fn follow_copies(&mut self, f: &Function, flow: &Flow) {
        let mut handed = FxHashMap::<(Inst, Value), Vec<Feed>>::default();
        let mut is_handed = FxHashSet::default();
        for &feed in &self.info.feeds {
            handed.entry((feed.inst, feed.arg)).or_default().push(feed);
            is_handed.insert((feed.inst, feed.operand));
        }
        let mut search = Search::default();
        for &copy in self.info.sites.all.iter().filter(|&&site| f.op(site) == &TO_SHARED) {
            search.add(&self.info.sites.next[copy], (f.result(copy), 0));
        }
        while let Some((site, (value, age))) = search.next() {
            if age == AGE_LIMIT || !self.info.is_live_before(site, value) {
                continue;
            }
            let (buffer, touched) = (Buffer { ring: self.of(value), age }, &mut self.touched[site]);
            let reads = |(index, &operand)| operand == value && !is_handed.contains(&(site, index));
            if f.operands(site).iter().enumerate().any(reads) {
                touched.reads.push(buffer);
            }
            let Buffer { ring, age } = touched.aged(buffer);
            for written in touched.writes().filter(|&written| written != ring) {
                self.keep_apart(written, ring);
            }
            self.all[ring].buffers = self.all[ring].buffers.max(age + 1);
            let (info, sites) = (&self.info, &self.info.sites);
            let segment = flow.segment_of(site).expect("a site is in a segment");
            if flow.exit(segment).is_none_or(|(exit, _)| exit != site) {
                search.add(&sites.next[site], (value, age));
                continue;
            }
            for to in flow.successors(segment).filter(|&to| info.outlives(f, flow, value, to)) {
                search.add(&[sites.first(to)], (value, age));
            }
            for feed in handed.get(&(site, value)).into_iter().flatten() {
                search.add(&[sites.first(feed.to)], (feed.param, age));
            }
        }
    }
}

fn bytes(tile: Type) -> u64 {
    let cell = DataLayout::DEFAULT.of(tile.element()).expect("a shared tile holds numbers");
    cell.size * tile.lane_count().unsigned_abs()
}

fn copy_arguments(f: &mut Function, staples: Staples, feeds: &[Feed]) {
    let mut edit = Edit::new(f, staples);
    for &Feed { inst, operand, arg, point, .. } in feeds {
        // Two edges may share an operand.
        if edit.f.operands(inst)[operand] == arg {
            let copy = edit.build(point, |b| b.value(&TO_SHARED, &[arg], b.f.ty(arg)));
            name_after(edit.f, copy, arg, "copy");
            edit.f.operands_mut(inst)[operand] = copy;
        }
    }
    edit.finish();
}

/// What `buffer-info` prints: each shared value as it will be once `f` has the copies that it needs.
pub(super) fn describe(mut f: Function, staples: Staples) -> String {
    let first_new = f.value_capacity();
    let (rings, _) = Rings::separate(&mut f, staples);
    let (mut names, mut namesakes) = (FxHashMap::default(), FxHashMap::default());
    for &value in rings.info.references.keys() {
        let hint = f.value_name(value).unwrap_or("_");
        let count = namesakes.entry(hint).and_modify(|count| *count += 1).or_insert(1);
        names.insert(
            value,
            if *count == 1 { format!("%{hint}") } else { format!("%{hint}.{count}") },
        );
    }
    let name = |value| &names[&value];
    let mut text = format!("@{}\n", f.name().map_or("", |name| name.as_str()));
    for (&value, &reference) in &rings.info.references {
        _ = write!(text, "  {}: shared", name(value));
        if rings.info.is_double_buffered(value) {
            text += ", double-buffered";
        }
        if let Some(copy) = f.defining_inst(value).filter(|_| value.as_u32() as usize >= first_new)
        {
            _ = write!(text, ", a new copy of {}", name(f.operands(copy)[0]));
        }
        _ = match value == reference {
            true => writeln!(text, ", {}", rings.all[rings.of(value)]),
            false => writeln!(text, ", reference {}", name(reference)),
        };
    }
    text
}
