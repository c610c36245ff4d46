//! Random kernels that pass shared tiles through branches and nested loops of every kind.
//!
//! The tiles hold integers, so every engine must agree exactly. `SEEDS=0..1000` runs more of them.

use crate::run_main;
use fastrand::Rng;
use ovir::pass::Manager;
use ovir::{Format, Settings, Workbench};
use std::fmt::Write;
use std::ops::Range;

/// The kernel is launched with a few sets of `%bits`, which decide its branches and its trips.
const FRAME: &str = "
!t = !tile.of<8x8xi32>
!cells = !tile.of<8x8x!mem.ptr<i32>>
core.func private @kernel(%in: !mem.ptr<i32>, %out: !mem.ptr<i32>, %bits: i64)
    attributes {tile.warps = 2} {
  %zero = core.const 0 : i64
  %one = core.const 1 : i64
  %three = core.const 3 : i64
  %line = tile.range : !tile.of<64xi64>
  %lanes = tile.reshape %line : !tile.of<64xi64> to !tile.of<8x8xi64>
  %step = core.const 64 : !tile.of<8x8xi64>
  %ins = tile.splat %in : !cells
  %outs = tile.splat %out : !cells
  %source = mem.lea %ins, %lanes : !cells
  %target = mem.lea %outs, %lanes : !cells
  %first = tile.load %source : !t
  %shared = tile.to_shared %first : !t
BODY
  core.return
}
core.func @main() {
  %zero = core.const 0 : i64
  %one = core.const 1 : i64
  %grid = core.const 1 : i32
  %size = core.const 256 : i64
  %in = mem.alloc(%size) : !mem.ptr<i32>
  %out = mem.alloc(%size) : !mem.ptr<i32>
  direct.for %i = %zero to %size step %one : i64 {
    %square = core.mul %i, %i : i64
    %value = core.trunc %square : i64 to i32
    %in_cell = mem.lea %in, %i : !mem.ptr<i32>
    mem.store %value, %in_cell : !mem.ptr<i32>
    %out_cell = mem.lea %out, %i : !mem.ptr<i32>
    mem.store %value, %out_cell : !mem.ptr<i32>
  }
  %odd = core.const 0x2545F4914F6CDD1D : i64
  %launches = core.const 4 : i64
  %last = direct.for %i = %zero to %launches step %one iter_args(%bits = %odd) -> (i64) : i64 {
    tile.launch @kernel[%grid, %grid, %grid](%in, %out, %bits : !mem.ptr<i32>, !mem.ptr<i32>, i64)
    %next = core.mul %bits, %odd : i64
    direct.yield %next : i64
  }
  mem.free %in : !mem.ptr<i32>
  mem.free %out : !mem.ptr<i32>
  core.return
}";

struct Writer {
    rng: Rng,
    text: String,
    names: usize,
    /// The tiles in scope.
    tiles: Vec<String>,
    /// The counter and the moving pointers of each loop around, and ones that stand still.
    loops: Vec<[String; 2]>,
}

impl Writer {
    fn name(&mut self) -> String {
        self.names += 1;
        format!("%v{}", self.names)
    }

    fn define(&mut self, op: &str) -> String {
        let name = self.name();
        _ = writeln!(self.text, "{name} = {op}");
        name
    }

    /// A tile in scope, most often a recent one.
    fn tile(&mut self) -> String {
        let reach = if self.rng.bool() { 3 } else { self.tiles.len() };
        self.tiles[self.rng.usize(self.tiles.len().saturating_sub(reach)..self.tiles.len())].clone()
    }

    /// Tiles to pass along an edge, many of them fresh copies.
    fn arguments(&mut self, count: usize) -> Vec<String> {
        let argument = |_| {
            let tile = self.tile();
            if self.rng.bool() { tile } else { self.define(&format!("tile.to_shared {tile} : !t")) }
        };
        (0..count).map(argument).collect()
    }

    /// A number from 0 to 3, which changes with the trip if `varies`.
    fn small_number(&mut self, varies: bool) -> String {
        let (place, counter) = (self.rng.u32(..56), self.loops[self.loops.len() - 1][0].clone());
        let mut place = self.define(&format!("core.const {place} : i64"));
        if varies {
            place = self.define(&format!("core.add {place}, {counter} : i64"));
        }
        let shifted = self.define(&format!("core.lshr %bits, {place} : i64"));
        self.define(&format!("core.and {shifted}, %three : i64"))
    }

    fn statements(&mut self, depth: u32) {
        for _ in 0..self.rng.u32(1..4) {
            let [a, b, c] = [(); 3].map(|()| self.tile());
            let cells = self.loops[self.loops.len() - 1][1].clone();
            let op = match self.rng.u32(..if depth == 0 { 11 } else { 19 }) {
                0..2 => format!("tile.to_shared {a} : !t"),
                2 => format!("core.add {a}, {b} : !t"),
                3..5 => format!("tile.dot {a}, {b}, {c} : !t, !t to !t"),
                5..9 => {
                    let mut factor = self.define(&format!("tile.load {cells} : !t"));
                    if self.rng.u32(..4) == 0 {
                        factor = self.define(&format!("tile.transpose {factor} : !t to !t"));
                    }
                    format!("tile.dot {a}, {factor}, {c} : !t, !t to !t")
                }
                9 => {
                    let sums = self.define(&format!("tile.sum {a} axis 0 : !t to !tile.of<8xi32>"));
                    let sum =
                        self.define(&format!("tile.sum {sums} axis 0 : !tile.of<8xi32> to i32"));
                    format!("tile.splat {sum} : !t")
                }
                10 => {
                    _ = writeln!(self.text, "tile.store %source, {a} : !t");
                    continue;
                }
                kind => {
                    let count = self.rng.usize(1..4);
                    let name = match kind {
                        11..14 => self.branch(count, depth - 1),
                        _ => self.repeat(count, depth - 1, kind < 17),
                    };
                    self.tiles.extend((0..count).map(|index| format!("{name}#{index}")));
                    continue;
                }
            };
            let tile = self.define(&op);
            self.tiles.push(tile);
        }
    }

    /// The statements of a region with `params`, and then the `count` tiles that it yields.
    fn region(&mut self, params: &[String], count: usize, depth: u32) -> String {
        let outer = self.tiles.len();
        self.tiles.extend_from_slice(params);
        self.statements(depth);
        let yielded = self.arguments(count).join(", ");
        self.tiles.truncate(outer);
        yielded
    }

    fn branch(&mut self, count: usize, depth: u32) -> String {
        let (number, name, types) = (self.small_number(true), self.name(), types(count));
        let condition = self.define(&format!("core.sgt {number}, %one : i64"));
        _ = writeln!(self.text, "{name}:{count} = direct.if {condition} -> ({types}) {{");
        for end in ["} else {", "}"] {
            let yielded = self.region(&[], count, depth);
            _ = writeln!(self.text, "direct.yield {yielded} : {types}\n{end}");
        }
        name
    }

    /// A loop whose pointers would leave their allocation on a fourth trip.
    fn repeat(&mut self, count: usize, depth: u32, is_counted: bool) -> String {
        let (trips, starts, types) =
            (self.small_number(false), self.arguments(count), types(count));
        let [name, i, cells, j, moved] = [(); 5].map(|()| self.name());
        let params: Vec<_> = (0..count).map(|_| self.name()).collect();
        let pairs = params.iter().zip(starts).map(|(param, start)| format!("{param} = {start}, "));
        let carried = format!("{}{cells} = %source", pairs.collect::<String>());
        let all = format!("{types}, !cells");
        let (head, counter) = match is_counted {
            true => {
                let bounds = format!("{i} = %zero to {trips} step %one");
                let head = format!("direct.for {bounds} iter_args({carried}) -> ({all}) : i64 {{");
                (format!("{name}:{} = {head}", count + 1), [String::new(), String::new()])
            }
            false => {
                let ([goes_on, loaded, product], first) =
                    ([(); 3].map(|()| self.name()), &params[0]);
                let passed = [if self.rng.bool() { &product } else { first }];
                let list: String =
                    passed.into_iter().chain(&params[1..]).map(|it| format!("{it}, ")).collect();
                let typed: String = params.iter().map(|param| format!("{param}: !t, ")).collect();
                let head = format!(
                    "{name}:{} = direct.while ({carried}, {i} = %zero) : ({all}, i64) -> ({all}, i64) {{
                    {goes_on} = core.slt {i}, {trips} : i64
                    {loaded} = tile.load {cells} : !t
                    {product} = tile.dot {loaded}, {first}, {first} : !t, !t to !t
                    direct.condition({goes_on}) {list}{cells}, {i} : {all}, i64
                    }} do {{
                    ^body({typed}{cells}: !cells, {i}: i64):
                    {j} = core.add {i}, %one : i64",
                    count + 2
                );
                (head, [format!(", {j}"), ", i64".into()])
            }
        };
        _ = writeln!(self.text, "{head}\n{moved} = mem.lea {cells}, %step : !cells");
        self.loops.push([i, moved.clone()]);
        let (yielded, [next, ty]) = (self.region(&params, count, depth), counter);
        self.loops.pop();
        _ = writeln!(self.text, "direct.yield {yielded}, {moved}{next} : {all}{ty}\n}}");
        name
    }
}

fn types(count: usize) -> String {
    vec!["!t"; count].join(", ")
}

fn program(seed: u64) -> String {
    let (tiles, loops) = (vec!["%first".into(), "%shared".into()], ["%zero", "%source"]);
    let (rng, loops) = (Rng::with_seed(seed), vec![loops.map(String::from)]);
    let mut writer = Writer { rng, text: String::new(), names: 0, tiles, loops };
    writer.statements(3);
    let mut sum = String::from("%first");
    for tile in writer.tiles.clone().iter().rev().take(4) {
        sum = writer.define(&format!("core.add {sum}, {tile} : !t"));
    }
    FRAME.replace("BODY", &format!("{}tile.store %target, {sum} : !t", writer.text))
}

fn seeds() -> Range<u64> {
    let text = std::env::var("SEEDS").unwrap_or("0..24".into());
    let (start, end) = text.split_once("..").unwrap();
    start.parse().unwrap()..end.parse().unwrap()
}

/// Runs `passes` on a program, and then turns its kernel's regions into blocks.
fn in_blocks(text: &str, passes: &str) -> String {
    let mut bench = Workbench::new();
    let mut module = bench.read_text("program", text, Format::Ovir).unwrap();
    let pipeline = bench.pipeline(passes, &Settings::default(), Format::Ovir).unwrap();
    Manager::default().run(&pipeline, &mut module).unwrap();
    ovir::flow::verify(&module).unwrap();
    ovir::flow::flatten(&mut module.functions[0], bench.registry().staples().unwrap(), |_, _| true);
    bench.write(module, Format::Ovir, Default::default()).unwrap()
}

#[test]
fn they_agree_with_the_interpreter_and_have_no_race() {
    for seed in seeds() {
        let text = if seed % 8 < 4 { program(seed) } else { in_blocks(&program(seed), "O0") };
        let mut kernel = None;
        let checked = run_main(&text, true, |launch| {
            // `%bits` is always odd, so every launch takes the same code.
            let compile = || launch.compile(1 + seed as u32 % 4, |_| {});
            launch.simulate(kernel.get_or_insert_with(compile))
        });
        checked.unwrap_or_else(|error| panic!("{text}\nseed {seed}: {error}"));
    }
}

/// The simulator sees only barriers that were placed among blocks.
#[test]
fn barriers_that_are_placed_in_regions_are_enough_for_blocks() {
    for seed in seeds() {
        let passes = format!("pipeline{{stages={}}},allocate-shared,insert-barriers", 1 + seed % 4);
        let fenced = in_blocks(&program(seed), &passes);
        let [before, after] = ["O0", "insert-barriers"].map(|passes| in_blocks(&fenced, passes));
        assert!(before == after, "{before}\n{after}\nseed {seed}");
    }
}
