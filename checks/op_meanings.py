#!/usr/bin/env python3
"""Checks the meaning of each upstream arithmetic op against mlir-runner.

Ovir's interpreter and its constant folder share one definition of each op, so neither can judge
the other. This applies each op, at each type, to boundary and random operands for which upstream
defines the result. The judge is mlir-runner on unoptimized lowering. `ovir run` must agree with it
on operands that arrive as arguments, and `ovir opt` must fold the op on constants and agree too.
"""

import argparse
import ctypes
import itertools
import math
import random
import re
import struct
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

RANDOM_CASES = 40
MOST_BOUNDARY_CASES = 200
LOWERING = ["math", "arith", "func"]

Operands = tuple[int, ...]


@dataclass(frozen=True)
class Type:
    """A number type. Its values are bit patterns, as non-negative integers."""

    name: str
    width: int
    fraction: int = 0  # The bits after a float's binary point.

    @property
    def mask(self) -> int:
        return (1 << self.width) - 1

    @property
    def sign(self) -> int:
        return 1 << (self.width - 1)

    @property
    def infinity(self) -> int:
        return self.sign - (1 << self.fraction)

    @property
    def bias(self) -> int:
        return self.infinity >> (self.fraction + 1)

    @property
    def carrier(self) -> str:
        """The type that a result is printed as. Decimals would hide a float's last bits."""
        return f"i{self.width}" if self.fraction else self.name

    def signed(self, bits: int) -> int:
        return (bits ^ self.sign) - self.sign

    def is_nan(self, bits: int) -> bool:
        return self.fraction > 0 and bits & ~self.sign > self.infinity

    def to_float(self, bits: int) -> float:
        code = {"f16": "<e", "bf16": "<f", "f32": "<f", "f64": "<d"}[self.name]
        size = struct.calcsize(code)
        raw = (bits << (8 * size - self.width)).to_bytes(size, "little")
        return float(struct.unpack(code, raw)[0])

    def power(self, exponent: int) -> int:
        """Two to a power in the normal range, or else infinity."""
        return min((self.bias + exponent) << self.fraction, self.infinity)

    def literal(self, bits: int) -> str:
        if self.fraction:
            return f"0x{bits:0{self.width // 4}X}"
        return str(bits if self.width == 1 else self.signed(bits))

    def corners(self) -> list[int]:
        """The few values that are tried in every combination."""
        if not self.fraction:
            near = [0, 1, 2, 7, -1, -2, -7, self.width - 1, self.sign, self.sign - 1, self.sign + 1]
            return sorted({value & self.mask for value in near})
        nan = self.infinity | 1 << (self.fraction - 1)
        signed = [0, 1, self.power(0), self.infinity - 1, self.infinity]
        return [*signed, *(bits | self.sign for bits in signed), self.power(0) + 1, nan]

    def edges(self) -> list[int]:
        """Values where rounding or a conversion changes its mind, with their neighbours."""
        if not self.fraction:
            choices = itertools.product((12, 30, 62), (8, 11, 24, 53), (1, 3))
            ties = [1 << top | odd << (top - kept) for top, kept, odd in choices if kept < top]
            near = {sign * (tie + step) for tie in ties for step in (-1, 0, 1) for sign in (1, -1)}
            return sorted({value & self.mask for value in near})
        powers = [self.power(n) for n in (-1, 0, 7, 8, 15, 16, 31, 32, 63, 64, self.fraction)]
        halves = [self.power(n) | 1 << (self.fraction - 1 - n) for n in (0, 1)]
        narrower = [digits for digits in (8, 11, 24) if digits <= self.fraction]
        ties = [self.power(0) | odd << (self.fraction - n) for n in narrower for odd in (1, 3)]
        centres = [*powers, *halves, *ties, 1 << self.fraction]
        near = {min(bits + step, self.infinity) for bits in centres for step in (-1, 0, 1)}
        return sorted(bits | sign for bits in near for sign in (0, self.sign))

    def draw(self, rng: random.Random) -> int:
        """A random value. Half of them are small, so that operands interact."""
        bits = rng.getrandbits(self.width)
        if not self.fraction:
            small = bits >> rng.randrange(self.width)
            return rng.choice([bits, small, -small & self.mask, bits % self.width])
        modest = bits & ~self.infinity | self.power(rng.randint(-4, 12))
        return modest if self.is_nan(bits) else rng.choice([bits, modest])


SIZED = [Type(f"i{width}", width) for width in (1, 8, 13, 16, 32, 64)]
I1, INDEX = SIZED[0], Type("index", 64)
INTS = [*SIZED, INDEX]
FLOATS = [Type("f16", 16, 10), Type("bf16", 16, 7), Type("f32", 32, 23), Type("f64", 64, 52)]


@dataclass(frozen=True)
class Form:
    """An op at one choice of types."""

    op: str
    params: tuple[Type, ...]
    result: Type
    suffix: str
    is_defined: Callable[["Form", Operands], bool] = lambda _form, _operands: True

    def cases(self, seed: int) -> list[Operands]:
        rng = random.Random(f"{seed} {self.op} {self.suffix}")
        cases = list(itertools.product(*(ty.corners() for ty in self.params)))
        cases = rng.sample(cases, min(len(cases), MOST_BOUNDARY_CASES))
        if len(self.params) == 1:
            cases += [(bits,) for bits in self.params[0].edges()]
        cases += [tuple(ty.draw(rng) for ty in self.params) for _ in range(RANDOM_CASES)]
        return [case for case in dict.fromkeys(cases) if self.is_defined(self, case)]

    def apply(self, name: str, operands: Sequence[str]) -> str:
        """Defines `name` as the result, in its carrier type."""
        text = f"{self.op} {', '.join(operands)} : {self.suffix}"
        if not self.result.fraction:
            return f"{name} = {text}"
        types = f"{self.result.name} to {self.result.carrier}"
        return f"{name}_float = {text}\n{name} = arith.bitcast {name}_float : {types}"


def divides(form: Form, operands: Operands) -> bool:
    overflows = form.op.endswith("si") and operands == (form.result.sign, form.result.mask)
    return operands[1] != 0 and not overflows


def shifts(form: Form, operands: Operands) -> bool:
    return operands[1] < form.result.width


def is_ordered(form: Form, operands: Operands) -> bool:
    """`minnumf` and `maxnumf` may give either of two zeros."""
    return set(operands) != {0, form.result.sign}


def fits(form: Form, operands: Operands) -> bool:
    value, to = form.params[0].to_float(operands[0]), form.result
    least = -to.sign if form.op.endswith("si") else 0
    return math.isfinite(value) and least <= math.trunc(value) <= least + to.mask


def rounds_once(form: Form, operands: Operands) -> bool:
    """The runner converts to bf16 by way of f32, so it rounds wrongly where that makes a tie."""
    source, bits = form.params[0], operands[0]
    if form.result.name != "bf16":
        return True
    signed = source.signed(bits) if form.op == "arith.sitofp" else bits
    exact = source.to_float(bits) if source.fraction else signed
    single = ctypes.c_float(exact)
    return single.value == exact or struct.unpack("I", bytes(single))[0] & 0xFFFF != 0x8000


def forms() -> Iterator[Form]:
    def uniform(
        ops: str, arity: int, types: list[Type], *rule: Callable[[Form, Operands], bool]
    ) -> Iterator[Form]:
        for op, ty in itertools.product(ops.split(), types):
            yield Form(op if "." in op else f"arith.{op}", (ty,) * arity, ty, ty.name, *rule)

    def compare(op: str, predicates: str, types: list[Type]) -> Iterator[Form]:
        for predicate, ty in itertools.product(predicates.split(), types):
            yield Form(f"arith.{op} {predicate},", (ty, ty), I1, ty.name)

    def convert(
        ops: str, pairs: list[tuple[Type, Type]], *rule: Callable[[Form, Operands], bool]
    ) -> Iterator[Form]:
        for op, (source, to) in itertools.product(ops.split(), pairs):
            yield Form(f"arith.{op}", (source,), to, f"{source.name} to {to.name}", *rule)

    def widening(types: list[Type]) -> list[tuple[Type, Type]]:
        return [(a, b) for a, b in itertools.product(types, types) if a.width < b.width]

    def flipped(pairs: list[tuple[Type, Type]]) -> list[tuple[Type, Type]]:
        return [(b, a) for a, b in pairs]

    yield from uniform("addi subi muli andi ori xori minsi maxsi minui maxui", 2, INTS)
    yield from uniform("divsi divui remsi remui floordivsi ceildivsi ceildivui", 2, INTS, divides)
    yield from uniform("shli shrui shrsi", 2, INTS, shifts)
    yield from uniform("math.absi math.ctpop math.ctlz math.cttz", 1, INTS)
    yield from uniform("addf subf mulf divf remf minimumf maximumf math.copysign", 2, FLOATS)
    yield from uniform("minnumf maxnumf", 2, FLOATS, is_ordered)
    yield from uniform("negf math.absf math.sqrt math.floor math.ceil math.trunc", 1, FLOATS)
    yield from uniform("math.round math.roundeven", 1, FLOATS)
    yield from uniform("math.fma", 3, FLOATS)
    yield from compare("cmpi", "eq ne slt sle sgt sge ult ule ugt uge", INTS)
    yield from compare("cmpf", "false oeq one olt ole ogt oge ord", FLOATS)
    yield from compare("cmpf", "true ueq une ult ule ugt uge uno", FLOATS)
    yield from (Form("arith.select", (I1, ty, ty), ty, ty.name) for ty in INTS + FLOATS)

    to_index = [(ty, INDEX) for ty in SIZED]
    to_float = list(itertools.product(SIZED, FLOATS))
    as_wide = [(a, b) for a, b in itertools.permutations(SIZED + FLOATS, 2) if a.width == b.width]
    yield from convert("extui extsi", widening(SIZED))
    yield from convert("trunci", flipped(widening(SIZED)))
    yield from convert("index_cast index_castui", to_index + flipped(to_index))
    yield from convert("extf", widening(FLOATS))
    yield from convert("truncf", flipped(widening(FLOATS)), rounds_once)
    yield from convert("sitofp uitofp", to_float, rounds_once)
    yield from convert("fptosi fptoui", flipped(to_float), fits)
    yield from convert("bitcast", as_wide)


Case = tuple[Form, Operands]


def function(head: str, body: Sequence[str], results: Sequence[tuple[str, str]]) -> str:
    names, types = (", ".join(result[part] for result in results) for part in (0, 1))
    end = f"return {names} : {types}" if results else "return"
    return "\n".join([f"func.func {head} -> ({types}) {{", *body, end, "}\n"])


def programs(cases: Sequence[Case]) -> tuple[str, str, str]:
    """The judge's program, one that calls each form, and one that applies each to constants."""
    kernels: dict[Form, str] = {}
    constants: dict[str, str] = {}
    definitions, calls, applications, prints, results = [], [], [], [], []
    for number, (form, operands) in enumerate(cases):
        name, carrier = f"%r{number}", form.result.carrier
        if form not in kernels:
            kernels[form] = f"@kernel{len(kernels)}"
            params = [f"%p{index}" for index in range(len(operands))]
            typed = ", ".join(f"{p}: {ty.name}" for p, ty in zip(params, form.params, strict=True))
            body = [form.apply("%r", params)]
            definitions.append(function(f"{kernels[form]}({typed})", body, [("%r", carrier)]))
        args = [
            constants.setdefault(f"{ty.literal(bits)} : {ty.name}", f"%c{len(constants)}")
            for ty, bits in zip(form.params, operands, strict=True)
        ]
        types = ", ".join(ty.name for ty in form.params)
        calls.append(f"{name} = call {kernels[form]}({', '.join(args)}) : ({types}) -> {carrier}")
        applications.append(form.apply(name, args))
        results.append((name, carrier))
        widen = {"index": "index_cast", "i64": "bitcast"}.get(carrier, "extsi")
        prints += [calls[-1], f"{name}_wide = arith.{widen} {name} : {carrier} to i64"]
        prints += [f"call @printI64({name}_wide) : (i64) -> ()", "call @printComma() : () -> ()"]
    setup = [f"{name} = arith.constant {text}" for text, name in constants.items()]
    shared = "".join(definitions)
    runtime = "func.func private @printI64(i64)\nfunc.func private @printComma()\n"
    return (
        runtime + shared + function("@main()", setup + prints, []),
        shared + function("@main()", setup + calls, results),
        function("@main()", setup + applications, results),
    )


@dataclass(frozen=True)
class Tools:
    ovir: Path
    mlir_bin: Path

    def judge(self, program: str) -> str:
        passes = [f"--convert-{dialect}-to-llvm" for dialect in LOWERING]
        lower = [str(self.mlir_bin / "mlir-opt"), *passes, "--reconcile-unrealized-casts"]
        runner = self.mlir_bin / "mlir-runner"
        runtime = runner.resolve().parent.parent / "lib" / "libmlir_c_runner_utils.so"
        options = ["-O0", "--entry-point-result=void", f"--shared-libs={runtime}"]
        return run([runner, *options], run(lower, program))

    def on_file(self, command: str, program: str) -> str:
        with TemporaryDirectory() as directory:
            path = Path(directory, "cases.mlir")
            path.write_text(program)
            return run([self.ovir, command, path])


def run(command: Sequence[str | Path], text: str = "") -> str:
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def read_results(cases: Sequence[Case], output: str) -> list[int | None]:
    """The bits of each result, or `None` for a NaN, since all NaNs are one value."""
    numbers = map(int, output.replace(",", " ").split())
    typed = [(form.result, bits) for (form, _), bits in zip(cases, numbers, strict=True)]
    return [None if ty.is_nan(bits & ty.mask) else bits & ty.mask for ty, bits in typed]


def check(cases: Sequence[Case], tools: Tools) -> tuple[int, list[str]]:
    """Checks the cases of one op. Gives how many comparisons passed, and each failure."""
    op = cases[0][0].op
    for_judge, with_calls, with_constants = programs(cases)
    try:
        expected = read_results(cases, tools.judge(for_judge))
        folded = tools.on_file("opt", with_constants)
        found = {
            "run": read_results(cases, tools.on_file("run", with_calls)),
            "opt": read_results(cases, run([tools.ovir, "run", "-"], folded)),
        }
    except subprocess.CalledProcessError as error:
        return 0, [f"{op} {error}\n{error.stderr[:1000]}"]
    except (OSError, ValueError) as error:
        return 0, [f"{op} {error}"]

    def show(bits: int | None) -> str:
        return "NaN" if bits is None else hex(bits)

    failures = [
        f"{op} {', '.join(map(hex, operands))} : {form.suffix}: "
        f"mlir-runner gives {show(wanted)}, but ovir {command} gives {show(got)}"
        for command, results in found.items()
        for (form, operands), wanted, got in zip(cases, expected, results, strict=True)
        if wanted != got
    ]
    passed = len(found) * len(cases) - len(failures)
    # If the op were not folded, the interpreter would only have been asked twice. A NaN may keep
    # it and the bitcast of its result from folding, because machines differ in a NaN's bits.
    with_nan = sum(
        wanted is None or any(map(Type.is_nan, form.params, operands))
        for (form, operands), wanted in zip(cases, expected, strict=True)
    )
    left = len(re.findall(rf"= {re.escape(op)} ", folded))
    if left > with_nan * (2 if op == "arith.bitcast" else 1):
        failures.append(f"{op} is left unfolded {left} times, with a NaN in only {with_nan} cases")
    return passed, failures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ovir", type=Path, required=True, help="the ovir binary")
    parser.add_argument("--mlir-bin", type=Path, required=True, help="where mlir-runner is")
    parser.add_argument("--seed", type=int, default=0, help="picks the random operands")
    args = parser.parse_args()
    tools = Tools(args.ovir.resolve(), args.mlir_bin)

    by_op: dict[str, list[Case]] = {}
    for form in forms():
        by_op.setdefault(form.op, []).extend((form, case) for case in form.cases(args.seed))
    passed = failed = 0
    with ThreadPoolExecutor() as pool:
        for passes, failures in pool.map(lambda cases: check(cases, tools), by_op.values()):
            passed, failed = passed + passes, failed + len(failures)
            for failure in failures[:10]:
                print(failure)
    print(f"{passed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
