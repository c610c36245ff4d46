#!/usr/bin/env python3
"""Checks that `ovir run` and mlir-runner agree on programs, before and after `ovir opt`.

Each program's `main` returns an i64. mlir-opt only lowers: its optimizations are not trusted.
Starting a tool costs more than running a generated program, so many of those are joined into one.
"""

import argparse
import re
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import (
    THOROUGH,
    Case,
    Failure,
    after,
    expect_same,
    files,
    output,
    run_cases,
    succeed,
    tool,
)

BATCH = 50
# Odd, so that no result is ever shifted out of the sum.
MIXER = 1099511628211
LOWERING = [
    "--mlir-disable-threading",
    "--verify-each=false",
    "--emit-bytecode",
    "--convert-scf-to-cf",
    "--arith-expand",
    "--convert-math-to-llvm",
    "--convert-math-to-libm",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]
UNOPTIMIZED = ["-O0", "--fast-isel", "--regalloc=fast", "--optimize-regalloc=false"]


def joined(programs: list[str]) -> str:
    """One program whose `main` mixes the results of them all."""
    lines = []
    for at, program in enumerate(programs):
        renamed = re.sub(r'(@|sym_name = ")(?=\w)', rf"\1p{at}_", program)
        lines += renamed.strip().split("\n")[1:-1]
    lines.append("func.func @main() -> i64 {")
    lines += [f"%mixer = arith.constant {MIXER} : i64", "%sum0 = arith.constant 0 : i64"]
    for at in range(len(programs)):
        lines.append(f"%result{at} = func.call @p{at}_main() {{no_inline}} : () -> i64")
        lines.append(f"%scaled{at} = arith.muli %sum{at}, %mixer : i64")
        lines.append(f"%sum{at + 1} = arith.addi %scaled{at}, %result{at} : i64")
    return "\n".join([*lines, f"return %sum{len(programs)} : i64", "}"])


@dataclass(frozen=True)
class Judge:
    ovir: Path
    mlir_opt: Path
    mlir_runner: Path
    pipelines: list[str]

    def natively(self, text: str) -> str:
        with TemporaryDirectory() as folder:
            lowered = Path(folder) / "lowered.mlirbc"
            succeed(self.mlir_opt, *LOWERING, "-o", lowered, stdin=text)
            return output(self.mlir_runner, *UNOPTIMIZED, "--entry-point-result=i64", lowered)

    def check_all(self, paths: list[Path]) -> None:
        """Checks them as one, and if that fails, each alone to find which is wrong."""
        programs = [path.read_text(encoding="utf-8") for path in paths]
        try:
            self.check(joined(programs) if len(programs) > 1 else programs[0])
        except Failure:
            for path, program in zip(paths, programs, strict=True):
                try:
                    self.check(program)
                except Failure as failure:
                    raise Failure(f"{path.name}: {failure}") from failure
            raise

    def check(self, source: str) -> None:
        expected = self.natively(source)
        expect_same("ovir run", output(self.ovir, "run", "-", stdin=source), expected)
        for pipeline in self.pipelines:
            with after(pipeline):
                optimized = output(self.ovir, "opt", "-j1", "-p", pipeline, "-", stdin=source)
                expect_same("ovir run", output(self.ovir, "run", "-", stdin=optimized), expected)
                expect_same("mlir-runner", self.natively(optimized), expected)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ovir", type=Path, required=True, help="the ovir binary")
    parser.add_argument("--mlir-bin", type=Path, required=True, help="where mlir-runner is")
    parser.add_argument("--generate", type=Path, required=True, help="ovir-fuzzer's example")
    parser.add_argument("--count", type=int, default=200, help="how many programs to generate")
    parser.add_argument("--seed", type=int, default=0, help="the seed of the first one")
    parser.add_argument("--size", type=int, default=30, help="the statements in a function")
    parser.add_argument("--quick", action="store_true", help="try no pipeline but O2")
    parser.add_argument("folders", type=Path, nargs="*", help="folders of further programs")
    args = parser.parse_args()
    judge = Judge(
        tool(args.ovir),
        tool(args.mlir_bin / "mlir-opt"),
        tool(args.mlir_bin / "mlir-runner"),
        ["O2"] if args.quick else ["O2", *THOROUGH],
    )

    with TemporaryDirectory() as generated:
        flags = [f"--seed={args.seed}", f"--size={args.size}"]
        succeed(tool(args.generate), "mlir", str(args.count), generated, *flags)
        paths = sorted(files(Path(generated), "*.mlir"), key=lambda path: int(path.stem))
        batches = [paths[at : at + BATCH] for at in range(0, len(paths), BATCH)]
        named = {f"seeds {batch[0].stem} to {batch[-1].stem}": batch for batch in batches}
        named |= {str(path): [path] for folder in args.folders for path in files(folder, "*.mlir")}
        cases: dict[str, Case] = {name: partial(judge.check_all, it) for name, it in named.items()}
        return run_cases(cases, lambda: print(f"{len(paths)} generated, {BATCH} to a case"))


if __name__ == "__main__":
    sys.exit(main())
