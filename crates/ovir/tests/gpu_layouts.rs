//! Random kernels whose tiles pass through many layouts, on the GPU engines against the reference.
//!
//! They mix shapes, element types, strides, alignments and counts of warps, and they load what they
//! have stored. Every result is an integer, so all must agree exactly. `KERNELS=1000` runs more.

use fastrand::Rng;
use std::fmt::Write;
use std::process::Command;

const CELLS: u32 = 12_000;

const FRAME: &str = "
core.func private @kernel(%in: !mem.ptr<CELL>, %out: !mem.ptr<CELL>, %n: i32, %stride: i32, %unit: i32)
    attributes {tile.warps = WARPS, tile.stages = STAGES} {
  %zero = core.const 0 : i32
  %one = core.const 1 : i32
  %trips = core.const 3 : i32
BODY  core.return
}

core.func @main() {
  %zero = core.const 0 : i64
  %one = core.const 1 : i64
  %count = core.const CELLS : i64
  %factor = core.const 0x1E3779B97F4A7C15 : i64
  %shift = core.const 29 : i64
  %in = mem.alloc(%count) : !mem.ptr<CELL>
  %out = mem.alloc(%count) : !mem.ptr<CELL>
  direct.for %i = %zero to %count step %one : i64 {
    %product = core.mul %i, %factor : i64
    %bits = core.lshr %product, %shift : i64
    %value = core.trunc %bits : i64 to CELL
    %x = mem.lea %in, %i : !mem.ptr<CELL>
    %y = mem.lea %out, %i : !mem.ptr<CELL>
    mem.store %value, %x : !mem.ptr<CELL>
    mem.store %value, %y : !mem.ptr<CELL>
  }
  %unit = core.const 1 : i32
  %n = core.const LIMIT : i32
  %stride = core.const STRIDE : i32
  tile.launch @kernel[%unit, %unit, %unit](%in, %out, %n, %stride, %unit
    : !mem.ptr<CELL>, !mem.ptr<CELL>, i32, i32, i32)
  mem.free %in : !mem.ptr<CELL>
  mem.free %out : !mem.ptr<CELL>
  core.return
}
";

type Shape = [u32; 2];

fn tile([rows, columns]: Shape, element: &str) -> String {
    format!("!tile.of<{rows}x{columns}x{element}>")
}

struct Writer {
    random: Rng,
    body: String,
    names: usize,
    /// The tiles of cells that are in scope.
    tiles: Vec<(Shape, String)>,
}

impl Writer {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn size(&mut self) -> u32 {
        self.pick(&[1, 2, 4, 8, 16, 16, 32, 32, 64])
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("%v{}", self.names)
    }

    fn line(&mut self, text: String) {
        writeln!(self.body, "  {text}").unwrap();
    }

    fn value(&mut self, text: String) -> String {
        let name = self.name();
        self.line(format!("{name} = {text}"));
        name
    }

    fn convert(&mut self, op: &str, x: &str, from: String, to: String) -> String {
        self.value(format!("{op} {x} : {from} to {to}"))
    }

    /// Repeats a tile of one dimension along the other one than `axis`.
    fn spread(&mut self, line: &str, shape: Shape, axis: usize, element: &str) -> String {
        let thin = tile(if axis == 0 { [shape[0], 1] } else { [1, shape[1]] }, element);
        let flat = format!("!tile.of<{}x{element}>", shape[axis]);
        let line = self.convert("tile.reshape", line, flat, thin.clone());
        self.convert("tile.broadcast", &line, thin, tile(shape, element))
    }

    /// The operands of an access that touches no cell twice: its pointers, and perhaps a mask.
    fn place(&mut self, array: &str, shape: Shape) -> (String, Option<String>) {
        let (ints, major) = (tile(shape, "i32"), usize::from(self.random.u8(..3) == 0));
        let [lines, cells] = [major, 1 - major].map(|axis| {
            let range = self.value(format!("tile.range : !tile.of<{}xi32>", shape[axis]));
            self.spread(&range, shape, axis, "i32")
        });
        let [stride, unit, n] =
            ["%stride", "%unit", "%n"].map(|x| self.value(format!("tile.splat {x} : {ints}")));
        let dense = self.value(format!("core.const {} : {ints}", shape[1 - major]));
        let stride = self.pick(&[&stride, &dense]);
        let first = self.random.u32(..400) * 16 + self.pick(&[0, 0, 0, 1, 2, 4, 8]);
        let mut index = self.value(format!("core.const {first} : {ints}"));
        for (position, step) in [(&lines, stride), (&cells, &unit)] {
            let term = self.value(format!("core.mul {position}, {step} : {ints}"));
            index = self.value(format!("core.add {index}, {term} : {ints}"));
        }
        let offsets = self.convert("core.sext", &index, ints.clone(), tile(shape, "i64"));
        let mask = self.pick(&[None, Some(&lines), Some(&cells)]);
        let mask = mask.map(|position| self.value(format!("core.slt {position}, {n} : {ints}")));
        (self.pointers(array, &offsets, shape), mask)
    }

    fn pointers(&mut self, array: &str, offsets: &str, shape: Shape) -> String {
        let pointers = tile(shape, "!mem.ptr<CELL>");
        let bases = self.value(format!("tile.splat {array} : {pointers}"));
        self.value(format!("mem.lea {bases}, {offsets} : {pointers}"))
    }

    fn load(&mut self, shape: Shape) -> String {
        let (array, ty) = (self.pick(&["%in", "%in", "%in", "%out"]), tile(shape, "CELL"));
        let (pointers, mask) = self.place(array, shape);
        let other = self.pick(&[0, 0, 5]);
        let other = self.value(format!("core.const {other} : {ty}"));
        let masked = mask.map_or(String::new(), |mask| format!(", {mask}, {other}"));
        self.value(format!("tile.load {pointers}{masked} : {ty}"))
    }

    fn store(&mut self, depth: u32) {
        let shape = [self.size(), self.size()];
        let (values, (pointers, mask)) = (self.tile(shape, depth), self.place("%out", shape));
        let op = self.pick(&["tile.store", "tile.store", "tile.atomic_add"]);
        let masked = mask.map_or(String::new(), |mask| format!(", {mask}"));
        self.line(format!("{op} {pointers}, {values}{masked} : {}", tile(shape, "CELL")));
    }

    /// Cuts a tile down to numbers whose products and sums every float holds exactly.
    fn small(&mut self, shape: Shape, depth: u32, to: &str) -> String {
        let (x, ty) = (self.tile(shape, depth), tile(shape, "CELL"));
        let mask = self.value(format!("core.const 7 : {ty}"));
        let low = self.value(format!("core.and {x}, {mask} : {ty}"));
        let op = if to == "i64" { "core.zext" } else { "core.sitofp" };
        self.convert(op, &low, ty, tile(shape, to))
    }

    fn dot(&mut self, shape: Shape, depth: u32) -> String {
        let (inner, factor) = (self.size(), self.pick(&["CELL", "f32", "f16", "f16", "bf16"]));
        let shapes = [[shape[0], inner], [inner, shape[1]], shape];
        let elements = [factor, factor, if factor == "CELL" { factor } else { "f32" }];
        let [a, b, c] = [0, 1, 2].map(|index| match elements[index] {
            "CELL" => self.tile(shapes[index], depth),
            float => self.small(shapes[index], depth, float),
        });
        let [left, right, sum] = [0, 1, 2].map(|index| tile(shapes[index], elements[index]));
        let product = self.value(format!("tile.dot {a}, {b}, {c} : {left}, {right} to {sum}"));
        if factor == "CELL" {
            return product;
        }
        let whole = self.convert("core.fptosi", &product, sum, tile(shape, "i64"));
        self.convert("core.trunc", &whole, tile(shape, "i64"), tile(shape, "CELL"))
    }

    fn reduction(&mut self, shape: Shape, depth: u32) -> String {
        let (kept, op) = (self.random.usize(..2), self.pick(&["tile.sum", "tile.max", "tile.min"]));
        let mut from = shape;
        from[1 - kept] = self.size();
        let (x, flat) = (self.tile(from, depth), format!("!tile.of<{}xCELL>", shape[kept]));
        let line =
            self.convert(op, &format!("{x} axis {}", 1 - kept), tile(from, "CELL"), flat.clone());
        if self.random.u8(..4) > 0 {
            return self.spread(&line, shape, kept, "CELL");
        }
        let scalar = self.convert(op, &format!("{line} axis 0"), flat, "CELL".into());
        self.value(format!("tile.splat {scalar} : {}", tile(shape, "CELL")))
    }

    fn repetition(&mut self, shape: Shape, depth: u32) -> String {
        let (start, ty, scope) = (self.tile(shape, depth), tile(shape, "CELL"), self.tiles.len());
        let [counter, carried] = [(); 2].map(|()| self.name());
        let last = self.value(format!(
            "direct.for {counter} = %zero to %trips step %one iter_args({carried} = {start}) -> ({ty}) : i32 {{"
        ));
        self.tiles.push((shape, carried.clone()));
        if self.random.u8(..4) == 0 {
            self.store(0);
        }
        let term = self.tile(shape, depth);
        let next = self.value(format!("core.sub {term}, {carried} : {ty}"));
        self.line(format!("direct.yield {next} : {ty}\n  }}"));
        self.tiles.truncate(scope);
        last
    }

    fn tile(&mut self, shape @ [rows, columns]: Shape, depth: u32) -> String {
        let (ty, inner) = (tile(shape, "CELL"), depth.saturating_sub(1));
        let earlier = self.tiles.iter().rfind(|(other, _)| *other == shape);
        if let Some((_, name)) = earlier.filter(|_| self.random.u8(..3) == 0) {
            return name.clone();
        }
        let name = match if depth == 0 { 0 } else { self.random.u8(..11) } {
            0 => self.load(shape),
            1 | 2 => {
                let ([a, b], op) =
                    ([(); 2].map(|()| self.tile(shape, inner)), self.pick(&["add", "xor"]));
                self.value(format!("core.{op} {a}, {b} : {ty}"))
            }
            choice @ (3 | 4) => {
                let op = if choice == 3 { "tile.transpose" } else { "tile.reshape" };
                let x = self.tile([columns, rows], inner);
                self.convert(op, &x, tile([columns, rows], "CELL"), ty)
            }
            5 => {
                let offsets = self.small(shape, inner, "i64");
                let pointers = self.pointers("%in", &offsets, shape);
                self.value(format!("tile.load {pointers} : {ty}"))
            }
            6 | 7 => self.dot(shape, inner),
            8 | 9 => self.reduction(shape, inner),
            _ => self.repetition(shape, inner),
        };
        self.tiles.push((shape, name.clone()));
        name
    }
}

fn program(seed: u64) -> String {
    let mut writer =
        Writer { random: Rng::with_seed(seed), body: String::new(), names: 0, tiles: Vec::new() };
    (0..2).for_each(|_| writer.store(3));
    let mut text = FRAME.replace("BODY", &writer.body).replace("CELLS", &CELLS.to_string());
    let choices: [(_, &[_]); 5] = [
        ("CELL", &["i8", "i13", "i16", "i32", "i32", "i48"]),
        ("WARPS", &["1", "2", "4", "8"]),
        ("STAGES", &["1", "2", "3"]),
        ("LIMIT", &["3", "10", "12", "24", "48"]),
        ("STRIDE", &["64", "65", "66", "72", "80"]),
    ];
    for (hole, choices) in choices {
        text = text.replace(hole, writer.pick(choices));
    }
    text
}

/// Runs a program with `--verify`, and gives the exit status and the message if it fails.
fn verify(seed: u64, engine: &str) -> Result<(), (Option<i32>, String)> {
    let path = format!("{}/{engine}-{seed}.ovir", env!("CARGO_TARGET_TMPDIR"));
    std::fs::write(&path, program(seed)).unwrap();
    let mut ovir = Command::new(env!("CARGO_BIN_EXE_ovir"));
    let run = ovir.args(["run", &path, "--engine", engine, "--verify"]).output().unwrap();
    let message = format!("{path}: {}", String::from_utf8_lossy(&run.stderr));
    if run.status.success() { Ok(()) } else { Err((run.status.code(), message)) }
}

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("KERNELS").map_or(12, |count| count.parse().unwrap())
}

#[test]
fn the_simulator_agrees_with_the_reference() {
    seeds().try_for_each(|seed| verify(seed, "gpu-sim")).unwrap();
}

#[test]
fn a_gpu_agrees_too_or_is_said_to_be_missing() {
    if let Err((status, message)) = seeds().try_for_each(|seed| verify(seed, "cuda")) {
        assert!(status == Some(2) && message.contains("cannot use CUDA: "), "{message}");
    }
}
