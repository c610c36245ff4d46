#!/usr/bin/env python3
"""Checks Ovir's PTX with NVIDIA's assembler, and with `--engine cuda` on a GPU too.

`ptxas` must assemble each example for sm_80 and sm_90, the matmuls with no spills, and a kernel
for each type of number that applies every op to it. With `--engine`, each also runs with
`--verify`: the examples at 1 to 4 stages, and the ops on every pair of some awkward numbers.
"""

import argparse
import re
import struct
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import Case, Failure, files, output, run_cases, succeed, tool

ARCHITECTURES = ["sm_80", "sm_90"]
INSTRUCTIONS = {
    "matmul": ["cp.async"],
    "matmul-f16": ["cp.async", "ldmatrix", "mma.sync"],
    "attention": ["cp.async", "ldmatrix", "mma.sync", "shfl.sync"],
}

INTEGERS = ["i1", "i8", "i13", "i16", "i32", "i48", "i64"]
FLOATS = ["f16", "bf16", "f32", "f64"]
# The ops of one operand, of two, and the comparisons.
ON_INTEGERS = (
    "abs popcount clz ctz",
    "add sub mul smulh umulh sdiv udiv srem urem floordiv ceildiv and or xor shl lshr ashr "
    "smin smax umin umax",
    "eq ne slt sle ult ule",
)
ON_FLOATS = (
    "fneg fabs fsqrt ffloor fceil ftrunc fround froundeven",
    "fadd fsub fmul fdiv frem fcopysign fminimum fmaximum fminnum fmaxnum",
    "foeq fone folt fole fult fune funo",
)
LIBRARY = (
    "exp exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh erf erfc "
    "asin acos atan asinh acosh atanh cbrt",
    "pow atan2",
    "",
)
LIBRARY_TOLERANCE = "2e-5"
SMOOTH = [0.0, -0.0, 1.0, -1.0, 0.5, -0.75, 2.0, -3.0, 0.01, 7.25, -6.5, 1.125, 30.0]
AWKWARD = [0.0, -0.0, 1.0, -1.5, 2.5, 0.49999997, 3e-8, 1e-40, 257.0, -129.5, 65504.0, 3e9, -1e19]
SIDE = 16


def width(ty: str) -> int:
    return int(ty.lstrip("ibf"))


def float_bits(x: float, ty: str) -> int:
    if ty == "f16" and abs(x) > 65504:
        x *= float("inf")
    packed = struct.pack({"f16": ">e", "f64": ">d"}.get(ty, ">f"), x)
    return int.from_bytes(packed[: width(ty) // 8])


def literals(ty: str, floats: list[float]) -> list[str]:
    """`SIDE` constants of a type."""
    if ty in FLOATS:
        specials = [float("inf"), float("-inf"), float("nan")]
        return [f"{float_bits(x, ty):#x}" for x in floats + specials]
    top = 1 << width(ty) - 1
    ties = [(1 << 40) + (1 << 32) + 1, (1 << 30) + (1 << 22) + 1]
    numbers = [0, 1, 2, 3, 7, 33, 64, 100, -1, -2, -7, top, top - 1, top + 1, *ties]
    return [str(number % (2 * top)) for number in numbers]


def conversions(ty: str) -> list[tuple[str, str]]:
    """Each op that converts from `ty`, with the type that it gives."""
    found: list[tuple[str, str]] = []
    for to in INTEGERS + FLOATS:
        if (ty in FLOATS) != (to in FLOATS):
            ops = "fptosi fptoui" if ty in FLOATS else "sitofp uitofp"
            ops += " bitcast" * (width(to) == width(ty))
        elif width(to) < width(ty):
            ops = "fptrunc" if ty in FLOATS else "trunc"
        else:
            ops = ("fpext" if ty in FLOATS else "sext zext") * (width(to) > width(ty))
        found += [(op, to) for op in ops.split()]
    return found


def tile(element: str) -> str:
    return f"!tile.of<{SIDE * SIDE}x{element}>"


def uses(ty: str, ops: tuple[str, str, str]) -> list[tuple[str, str]]:
    """Instructions on `%a` and `%b`, with the type of each one's result."""
    unary, binary, comparisons = (names.split() for names in ops)
    found = [(f"core.{op} %a : {tile(ty)}", ty) for op in unary]
    for op in binary + comparisons:
        divisor = "%nonzero" if ty in INTEGERS and re.search("div|rem", op) else "%b"
        found.append((f"core.{op} %a, {divisor} : {tile(ty)}", ty if op in binary else "i1"))
    if ops != LIBRARY:
        found += [(f"core.{op} %a : {tile(ty)} to {tile(to)}", to) for op, to in conversions(ty)]
        found += [(f"core.fma %a, %b, %b : {tile(ty)}", ty)] * (ty in FLOATS)
    return found


def program(ty: str, ops: tuple[str, str, str]) -> str:
    """A kernel that applies each op to every pair of some constants, and stores each result."""
    results = uses(ty, ops)
    arrays = [("%x", ty), *((f"%out{index}", to) for index, (_, to) in enumerate(results))]
    offsets = tile("i64")

    def cells(array: str, cell: str, lanes: str) -> str:
        pointers = tile(f"!mem.ptr<{cell}>")
        return f"""{array}_{lanes}_base = tile.splat {array} : {pointers}
            {array}_{lanes} = mem.lea {array}_{lanes}_base, %{lanes} : {pointers}"""

    kernel = [
        f"""%lanes = tile.range : {offsets}
        %side = core.const {SIDE} : {offsets}
        %rows = core.udiv %lanes, %side : {offsets}
        %columns = core.urem %lanes, %side : {offsets}
        {cells("%x", ty, "rows")}
        {cells("%x", ty, "columns")}
        %a = tile.load %x_rows : {tile(ty)}
        %b = tile.load %x_columns : {tile(ty)}"""
    ]
    if ty in INTEGERS:
        kernel.append(f"%one = core.const 1 : {tile(ty)}")
        kernel.append(f"%nonzero = core.umax %b, %one : {tile(ty)}")
    for index, (instruction, to) in enumerate(results):
        kernel += [f"%result{index} = {instruction}", cells(f"%out{index}", to, "lanes")]
        kernel.append(f"tile.store %out{index}_lanes, %result{index} : {tile(to)}")

    main = [f"%count = core.const {SIDE * SIDE} : i64", "%one = core.const 1 : i32"]
    main += [f"{array} = mem.alloc(%count) : !mem.ptr<{cell}>" for array, cell in arrays]
    for index, literal in enumerate(literals(ty, SMOOTH if ops == LIBRARY else AWKWARD)):
        main.append(f"""%index{index} = core.const {index} : i64
            %value{index} = core.const {literal} : {ty}
            %cell{index} = mem.lea %x, %index{index} : !mem.ptr<{ty}>
            mem.store %value{index}, %cell{index} : !mem.ptr<{ty}>""")
    names = ", ".join(array for array, _ in arrays)
    types = ", ".join(f"!mem.ptr<{cell}>" for _, cell in arrays)
    main.append(f"tile.launch @kernel[%one, %one, %one]({names} : {types})")
    main += [f"mem.free {array} : !mem.ptr<{cell}>" for array, cell in arrays]
    params = ", ".join(f"{array}: !mem.ptr<{cell}>" for array, cell in arrays)
    head = f"core.func private @kernel({params}) attributes {{tile.warps = 2}} {{"
    end = "core.return\n}\n"
    return "\n".join([head, *kernel, end, "core.func @main() {", *main, end])


@dataclass
class Judge:
    ovir: Path
    ptxas: Path
    engine: str | None
    scratch: Path

    def assemble(self, source: Path, architecture: str) -> tuple[str, str]:
        """The PTX of a program, and what the assembler reports of it."""
        path = self.scratch / f"{source.stem}.{architecture}.ptx"
        output(self.ovir, "opt", source, "--emit", "ptx", "--arch", architecture, "-o", path)
        binary = path.with_suffix(".cubin")
        report = succeed(self.ptxas, "-v", "-arch", architecture, path, "-o", binary).stderr
        return path.read_text(), report

    def run(self, source: Path, *flags: str) -> None:
        if self.engine:
            succeed(self.ovir, "run", source, "--engine", self.engine, "--verify", *flags)

    def check_example(self, example: Path) -> None:
        for architecture in ARCHITECTURES:
            ptx, report = self.assemble(example, architecture)
            for instruction in INSTRUCTIONS.get(example.stem, []):
                if instruction not in ptx:
                    raise Failure(f"the PTX for {architecture} has no {instruction}")
            spills = re.findall(r"(\d+) bytes spill", report)
            if example.stem.startswith("matmul") and set(spills) != {"0"}:
                raise Failure(f"it spills on {architecture}:\n{report}")
        for stages in range(1, 5):
            self.run(example, f"--stages={stages}")

    def check_ops(self, name: str, text: str, tolerance: str) -> None:
        source = self.scratch / f"{name}.ovir"
        source.write_text(text)
        self.assemble(source, ARCHITECTURES[0])
        self.run(source, f"--tolerance={tolerance}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ovir", type=tool, required=True)
    parser.add_argument("--ptxas", type=tool, default="ptxas")
    parser.add_argument("--engine", choices=["cuda", "gpu-sim"], help="also run on this engine")
    parser.add_argument("examples", type=Path, help="a folder of programs that launch kernels")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        judge = Judge(options.ovir, options.ptxas, options.engine, Path(scratch))
        cases: dict[str, Case] = {
            str(example): partial(judge.check_example, example)
            for example in files(options.examples, "*.ovir")
        }
        for ty in INTEGERS + FLOATS:
            text = program(ty, ON_FLOATS if ty in FLOATS else ON_INTEGERS)
            cases[f"ops on {ty}"] = partial(judge.check_ops, ty, text, "0")
        text = program("f32", LIBRARY)
        cases["the maths library"] = partial(judge.check_ops, "library", text, LIBRARY_TOLERANCE)
        return run_cases(cases)


if __name__ == "__main__":
    sys.exit(main())
