#!/usr/bin/env python3
"""Checks that the interpreter, the JIT and LLVM IR built by clang agree.

Each program under the given folders is run from `@main`, or else from each function that takes only
numbers. Where the interpreter finds no fault in its use of memory, native code must print the same
and exit alike, at -O0 and at -O2. Unoptimized, it must also give the same message.
"""

import argparse
import re
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from bril_programs import arguments
from harness import Case, Failure, Word, attempt, expect_same, files, run_cases, succeed, tool

FORMATS = ["ovir", "mlir", "bril"]
# What a program with no recorded output may take before it counts as endless.
MAX_STEPS = 10**7
# The traps that native code has too. Optimizing may remove them.
NATIVE_TRAPS = re.compile(
    "division by zero|not the code of a character|cannot allocate|marked unreachable"
)
SAMPLES = {"i1": "true", "!core.char": "é", "f16": "1.5", "bf16": "1.5", "f32": "0.1", "f64": "0.1"}

Result = subprocess.CompletedProcess[str]


def message(result: Result) -> str:
    """An error without the notes on the calls in progress, which only the interpreter knows."""
    return re.split(r"^.*: note: in this call", result.stderr, flags=re.MULTILINE)[0]


def expect_alike(what: str, found: Result, expected: Result, compares_message: bool) -> None:
    if found.returncode != expected.returncode:
        raise Failure(f"{what} exits with {found.returncode}\n{found.stderr[:1000]}")
    expect_same(what, found.stdout, expected.stdout)
    if compares_message:
        expect_same(f"the message of {what}", message(found), message(expected))


@dataclass
class Judge:
    ovir: Path
    clang: Path
    is_quick: bool
    tally: Counter[str] = field(default_factory=Counter)

    def runs(self, program: Path) -> list[tuple[str, list[str]]]:
        """Each entry, with its arguments."""
        text = program.read_text(encoding="utf-8")
        if program.suffix == ".bril" and arguments(program):
            return [("main", arguments(program))]
        names = re.findall(r"\.func (?:private )?@([\w$.]+)", text)
        runs = []
        for name in ["main"] if "main" in names or not names else dict.fromkeys(names):
            usage = attempt(self.ovir, "run", program, "--entry", name, "--max-steps=0").stderr
            types = re.search(r"takes \d+ arguments? \((.*)\), but got 0", usage)
            params = types[1].split(", ") if types else []
            runs.append((name, [SAMPLES.get(ty, str(n)) for n, ty in enumerate(params, 3)]))
        return runs

    def check(self, program: Path) -> None:
        for entry, args in self.runs(program):
            source: list[Word] = [program, "--entry", entry]
            limit = [] if program.with_suffix(".out").exists() else [f"--max-steps={MAX_STEPS}"]
            expected = attempt(self.ovir, "run", *source, *limit, "--", *args)
            is_kept = expected.returncode == 0 or "error: check failed" in expected.stderr
            if not is_kept and not (
                expected.returncode == 1 and NATIVE_TRAPS.search(expected.stderr)
            ):
                self.tally["not runnable"] += 1
                continue
            self.tally["compared"] += 1
            for level in ["-O0", "-O2"] if is_kept else ["-O0"]:
                for what, found in self.native([*source, level], args).items():
                    expect_alike(f"@{entry} {level} {what}", found, expected, level == "-O0")

    def native(self, source: list[Word], args: list[str]) -> dict[str, Result]:
        jit = partial(attempt, self.ovir, "run", *source, "--engine", "jit")
        results = {"in the JIT": jit("--", *args)}
        if not self.is_quick:
            results["in the optimizing JIT"] = jit("--cranelift-opt", "--", *args)
        # Each level of clang meets both levels of Ovir unless time is short.
        levels = ["-O0", "-O2"] if not self.is_quick else ["-O2" if "-O0" in source else "-O0"]
        with TemporaryDirectory() as folder:
            for level in levels:
                built = self.build(source, level, Path(folder))
                results[f"from clang {level}"] = attempt(built, *args)
        return results

    def build(self, source: list[Word], level: str, folder: Path) -> Path:
        text, built = folder / "out.ll", folder / "out"
        succeed(self.ovir, "opt", *source, "-o", text)
        succeed(self.clang, level, text, "-lm", "-o", built)
        return built

    def check_runs(self, text: str, runs: list[list[str]], levels: list[str]) -> None:
        """Compares one program on each list of arguments, good or bad."""
        with TemporaryDirectory() as folder:
            program = Path(folder) / 'a%s\\"b.ovir'
            program.write_text(text, encoding="utf-8")
            expected = [attempt(self.ovir, "run", program, "--", *args) for args in runs]
            for level in levels:
                built = self.build([program, "-O0"], level, Path(folder))
                for args, wanted in zip(runs, expected, strict=True):
                    expect_alike(f"{args} from clang {level}", attempt(built, *args), wanted, True)
            if expected[0].returncode == 2:
                raise Failure(f"its first run is refused\n{expected[0].stderr}")


INTEGERS = ["0", "-0", "+7", "007", "", "-", "1x", " 1", "0x1", "1.0", "9" * 50]
INTEGERS += [str(n) for bits in (8, 64) for n in (2**bits - 1, 2**bits)]
INTEGERS += [str(n) for bits in (7, 63) for n in (-(2**bits), -(2**bits) - 1)]
FLOATS = ["1", "-0", ".5", "5.", "1e-3", "1E+400", "inf", "-Infinity", "NaN", "", ".", "1e", "0x10"]
FLOATS += ["nan(1)", " 1", "1 ", "65519.99", "65520", "6e-8", "1.00000005960464477539062501"]
FLOATS += [
    "9999999999.99998",
    "9999999999.999979",
    "1.000000000000002e-10",
    "1.0000000000000022e-10",
]
TEXTS = {
    "i1": ["true", "false", "1", "-1", "0", "2", "True", ""],
    "!core.char": ["a", "é", "€", "😀", "", "ab", "éa", "%"],
    **dict.fromkeys(["i8", "i64"], INTEGERS),
    **dict.fromkeys(["f16", "f32", "f64"], FLOATS),
}


def echo(ty: str) -> str:
    body = f"mem.print %x, %x : {ty}, {ty}\n  core.return %x : {ty}"
    return f"core.func @main(%x: {ty}) -> {ty} {{\n  {body}\n}}\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--ovir", type=tool, required=True)
    parser.add_argument("--clang", type=tool, default="clang")
    parser.add_argument("--generate", type=tool, help="the fuzzer's `generate` example")
    parser.add_argument("--count", type=int, default=100, help="generated programs in each format")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--quick", action="store_true", help="one build for each level of Ovir")
    options = parser.parse_args()
    judge = Judge(options.ovir, options.clang, options.quick)

    cases: dict[str, Case] = {}
    for ty, texts in TEXTS.items():
        runs = [[text] for text in texts] + [[], ["1", "1"]]
        cases[f"arguments of {ty}"] = partial(judge.check_runs, echo(ty), runs, ["-O0"])
    with TemporaryDirectory() as generated:
        folders = options.folders
        if options.generate:
            folders.append(Path(generated))
            for form in FORMATS:
                succeed(
                    options.generate, form, str(options.count), generated, f"--seed={options.seed}"
                )
        for program in (program for folder in folders for program in files(folder, "*")):
            if program.suffix[1:] in FORMATS:
                cases[str(program)] = partial(judge.check, program)
        return run_cases(
            cases, lambda: print(*(f"{n} {k}" for k, n in judge.tally.items()), sep=", ")
        )


if __name__ == "__main__":
    sys.exit(main())
