#!/usr/bin/env python3
"""Checks Ovir on Bril programs with recorded results.

A benchmark must print its `.out` in the count of its `.prof`. Optimized at each level, it must
print the same under `ovir run`, and as C from a translator that shares no code with Ovir; as C also
after CPS conversion, renaming and inlining. After each pass alone, and all in random orders, it
must print the same as native text and as Bril. A second `standardize` must leave its text alone.
`ovir bench` must give the count that C gives.

For each folder and level it prints the geometric mean and the worst of the ratios of executed
instructions to the original's, and the ratio of the total sizes. On the first folder, those of
`-O2` must be within `GOAL`.
"""

import argparse
import json
import re
import statistics
import sys
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import (
    CPS,
    LEVELS,
    THOROUGH,
    Case,
    Failure,
    after,
    attempt,
    expect_no_direct_op,
    expect_same,
    files,
    output,
    pipelines,
    run_cases,
    succeed,
    tool,
)

# Bril's checker rejects a `main` that returns a value, but Ovir runs one.
ACCEPTED = {"mainret.bril"}
# A lower ratio counts as this, so that a few programs which fold away do not carry the mean.
FLOOR = 0.2
GOAL = {"mean": 0.52, "worst": 1.02, "size": 1.5}


def arguments(program: Path) -> list[str]:
    found = re.search(r"#\s*ARGS:(.*)", program.read_text(encoding="utf-8"))
    # `-p` is a flag of Bril's own interpreter.
    return [word for word in found[1].split() if word != "-p"] if found else []


def recorded(program: Path, suffix: str) -> str:
    return program.with_suffix(suffix).read_text(encoding="utf-8")


def count(profile: str) -> int:
    found = re.search(r"total_dyn_inst: (\d+)", profile)
    if found is None:
        raise Failure(f"no count of instructions in {profile!r}")
    return int(found[1])


def size(text: str) -> int:
    """How many instructions a program has."""
    return re.sub(r"'\\?.'|#.*|\bfrom\s+\"[^;]*;", "", text).count(";")


@dataclass
class Result:
    """What optimizing made of one benchmark."""

    program: Path
    # Its executed instructions, over those of the original.
    ratio: float
    size: int


def figures(results: list[Result]) -> dict[str, float]:
    original = sum(size(recorded(result.program, ".bril")) for result in results)
    return {
        "mean": statistics.geometric_mean(max(result.ratio, FLOOR) for result in results),
        "worst": max(result.ratio for result in results),
        "size": sum(result.size for result in results) / original,
    }


@dataclass
class Judge:
    ovir: Path
    bril2c: Path
    cc: Path
    results: dict[str, list[Result]] = field(default_factory=lambda: {o: [] for o in LEVELS})

    def interpret(self, program: Path, text: str | None = None, form: str = "bril") -> int:
        """Runs `program`, or `text` in its place, and gives the count of instructions."""
        source = [str(program)] if text is None else ["-", "--from", form]
        command = ["run", *source, "--profile", "--", *arguments(program)]
        result = succeed(self.ovir, *command, stdin=text or "")
        expect_same("ovir run", result.stdout, recorded(program, ".out"))
        return count(result.stderr)

    def compile_and_run(self, program: Path, text: str) -> int:
        with TemporaryDirectory() as folder:
            binary = Path(folder, "program")
            code = output(sys.executable, self.bril2c, "--count", stdin=text)
            flags = ["-O1", "-fwrapv", "-ffp-contract=off", "-w", "-x", "c"]
            succeed(self.cc, *flags, "-", "-lm", "-o", binary, stdin=code)
            result = succeed(binary, *arguments(program))
        expect_same("as C", result.stdout, recorded(program, ".out"))
        return count(result.stderr)

    def through_each_pass(self, program: Path) -> None:
        expect_no_direct_op(output(self.ovir, "opt", "-p", CPS, "--emit", "ovir", program))
        texts = {
            (
                output(self.ovir, "opt", "-p", pipeline, "--verify-each", "--emit", form, program),
                form,
            ): pipeline
            for pipeline in pipelines(self.ovir, program.name)
            for form in ("ovir", "bril")
        }
        for (text, form), pipeline in texts.items():
            with after(f"{pipeline}, as {form}"):
                self.interpret(program, text, form)

    def benchmark(self, program: Path) -> None:
        before = count(recorded(program, ".prof"))
        expect_same("the count", str(self.interpret(program)), str(before))
        counts: dict[str, int] = {}
        for level in LEVELS:
            text = output(self.ovir, "opt", level, program)
            if text not in counts:
                counts[text] = self.compile_and_run(program, text)
                interpreted = self.interpret(program, text)
                expect_same(f"the count at {level}", str(interpreted), str(counts[text]))
            self.results[level].append(Result(program, counts[text] / before, size(text)))
        measured = json.loads(output(self.ovir, "bench", level, program, "--no-time", "--json"))
        expect_same("the count of `ovir bench`", str(measured["dynamic_ops"]), str(counts[text]))
        standardize = partial(output, self.ovir, "opt", "-p", "standardize")
        named = standardize(program)
        expect_same("standardized again", standardize("--from", "bril", "-", stdin=named), named)
        for pipeline in THOROUGH:
            with after(pipeline):
                self.compile_and_run(program, output(self.ovir, "opt", "-p", pipeline, program))
        self.through_each_pass(program)

    def runs(self, program: Path) -> None:
        self.interpret(program)
        for level in LEVELS:
            self.interpret(program, output(self.ovir, "opt", level, program))
        self.through_each_pass(program)

    def fails(self, program: Path) -> None:
        if program.name in ACCEPTED or "# RETURN: 0" in recorded(program, ".bril"):
            succeed(self.ovir, "opt", program)
            return
        result = attempt(self.ovir, "run", program, "--", *arguments(program))
        is_located = re.search(rf"{re.escape(program.name)}:\d+:\d+", result.stderr)
        if result.returncode not in (1, 2) or not is_located:
            raise Failure(f"no located error, and status {result.returncode}\n{result.stderr}")

    def summarize(self, folders: list[Path]) -> None:
        missed: list[str] = []
        for folder, (level, results) in product(folders, self.results.items()):
            within = [it for it in results if it.program.is_relative_to(folder)]
            if not within:
                continue
            found = figures(within)
            worst = max(within, key=lambda it: (it.ratio, it.program)).program.stem
            shown = ", ".join(f"{name} {value:.4f}" for name, value in found.items())
            print(f"{folder.name} at {level}: {shown}; the worst is {worst}")
            if (folder, level) == (folders[0], "-O2"):
                missed = [f"{name} {most}" for name, most in GOAL.items() if found[name] > most]
        if missed:
            raise Failure(f"-O2 misses its goal: {', '.join(missed)}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ovir", type=Path, required=True, help="the ovir binary")
    parser.add_argument("--bril2c", type=Path, required=True, help="the translator to C")
    parser.add_argument("--tests", type=Path, required=True, help="Bril's folder of tests")
    parser.add_argument("benchmarks", type=Path, nargs="+", help="folders of benchmarks")
    args = parser.parse_args()
    judge = Judge(tool(args.ovir), args.bril2c, tool("cc"))

    folders = [(folder, judge.benchmark) for folder in args.benchmarks]
    folders.append((args.tests / "interp", judge.runs))
    folders += [(args.tests / name, judge.fails) for name in ("interp-error", "check")]
    cases: dict[str, Case] = {
        str(program): partial(check, program)
        for folder, check in folders
        for program in files(folder, "*.bril")
    }
    return run_cases(cases, partial(judge.summarize, args.benchmarks))


if __name__ == "__main__":
    sys.exit(main())
