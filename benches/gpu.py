#!/usr/bin/env python3
"""Checks and times the kernels of examples/tile on a GPU, beside Triton and PyTorch.

Each example's kernel is compiled to PTX for a large problem and launched through the driver: as it
is written, at each count of stages, and over a few settings, since Triton is tuned too. Every
result is compared with PyTorch's in float64. Every time is the median that Triton's `do_bench`
gives, which uses the device's events and clears the cache before each run.
"""

# Triton and PyTorch are only on machines with a GPU.
# mypy: disable-error-code="import-not-found"

import argparse
import ctypes
import re
import statistics
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeAlias

import torch
import triton
from torch import Tensor
from torch.nn import functional

import gpu_triton

EXAMPLES = Path(__file__).parent.parent / "examples" / "tile"
ROUNDS = 3
MAX_DYNAMIC_SHARED_SIZE_BYTES = 8

Argument: TypeAlias = Tensor | int | float
Blocks = tuple[int, int, int]


@dataclass(frozen=True)
class Setting:
    """What to change in an example. A matmul's `blocks` are its rows, columns and depth."""

    warps: int | None = None
    stages: int | None = None
    blocks: Blocks | None = None

    def __str__(self) -> str:
        given = [f"{name} {value}" for name, value in vars(self).items() if value]
        return ", ".join(given) or "as written"


@dataclass
class Problem:
    name: str
    size: str
    # The kernel's arguments. The last tensor is its output.
    args: list[Argument]
    # From the rows and the columns that one program takes.
    grid: Callable[[int, int], tuple[int, int]]
    pytorch: Callable[..., Tensor]
    triton: Callable[..., None]
    settings: list[Setting] = field(default_factory=lambda: [Setting(w) for w in (1, 2, 4, 8)])

    def tensors(self) -> list[Tensor]:
        return [arg for arg in self.args if isinstance(arg, Tensor)]


def random(*shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
    return torch.randn(shape, dtype=dtype, device="cuda")


def matmul(name: str, dtype: torch.dtype, tunings: list[tuple[Blocks, int, int]]) -> Problem:
    n = 4096
    args: list[Argument] = [*(random(n, n, dtype=dtype) for _ in range(3)), n, n, n]
    settings = [Setting(stages=stages) for stages in range(1, 5)]
    settings += [Setting(warps, stages, blocks) for blocks, warps, stages in tunings]

    def grid(down: int, across: int) -> tuple[int, int]:
        return n // down, n // across

    return Problem(name, f"{n}³", args, grid, torch.matmul, gpu_triton.matmul, settings)


def problems() -> list[Problem]:
    cells, rows, columns, heads, keys = 1 << 24, 4096, 1024, 32, 4096
    matrix = f"{rows} by {columns}"
    return [
        Problem(
            "vector-add",
            f"{cells:,}",
            [random(cells), random(cells), random(cells), cells],
            lambda *_: (cells // 1024, 1),
            torch.add,
            gpu_triton.vector_add,
        ),
        Problem(
            "softmax",
            matrix,
            [random(rows, columns), random(rows, columns), columns],
            lambda *_: (rows, 1),
            lambda x: torch.softmax(x, 1),
            gpu_triton.softmax,
        ),
        Problem(
            "layernorm",
            matrix,
            [random(rows, columns), random(columns), random(columns), random(rows, columns)]
            + [columns, 1e-5],
            lambda *_: (rows, 1),
            lambda x, weight, bias: functional.layer_norm(x, (columns,), weight, bias, 1e-5),
            gpu_triton.layernorm,
        ),
        matmul(
            "matmul",
            torch.float32,
            [((64, 128, 16), 4, 3), ((128, 128, 16), 8, 3), ((128, 128, 32), 8, 2)],
        ),
        matmul(
            "matmul-f16",
            torch.float16,
            [((128, 128, 32), 4, 3), ((128, 128, 32), 4, 4), ((128, 128, 64), 8, 3)]
            + [((128, 256, 64), 8, 3), ((256, 128, 64), 8, 3), ((128, 256, 32), 8, 4)],
        ),
        Problem(
            "attention",
            f"{heads} by {keys} by 64",
            [*(random(heads, keys, 64, dtype=torch.float16) for _ in range(4)), keys, 0.125],
            lambda down, _: (keys // down, heads),
            lambda *qkv: functional.scaled_dot_product_attention(*(x[None] for x in qkv))[0],
            gpu_triton.attention,
            [Setting(warps, stages) for warps in (4, 8) for stages in (1, 2, 3)],
        ),
    ]


def retile(kernel: str, blocks: Blocks) -> str:
    """A matmul with other blocks. The name that a line defines says which sizes it has."""
    m, n, k = blocks
    shapes = {"a": (m, k), "b": (k, n), "c": (m, n), "sum": (m, n)}
    sizes = {"row": m, "column": n, "depth": k, "a_step": k}

    def edit(line: str) -> str:
        if alias := re.match(r"!([a-z]+)", line):
            return re.sub(r"<\d+x\d+", "<{}x{}".format(*shapes[alias[1]]), line)
        for word, size in sizes.items():
            if re.match(rf" *%\w*{word}", line):
                return re.sub(r"(?<![a-wyz\d])\d\d+", str(size), line)
        return line

    return "\n".join(map(edit, kernel.split("\n")))


def program(problem: Problem, setting: Setting) -> str:
    """The example's kernel, with a launch that shows Ovir what the arguments are like."""
    text = (EXAMPLES / f"{problem.name}.ovir").read_text()
    kernel = text[: text.index("\n}\n") + 3]
    if setting.blocks:
        kernel = retile(kernel, setting.blocks)
    if setting.warps:
        warps = f") attributes {{tile.warps = {setting.warps}}} {{\n"
        kernel = re.sub(r"\)(\s+attributes \{.*\})? \{\n", warps, kernel, count=1)
    name, params = re.findall(r"core\.func private (@\w+)\(([^)]*)\)", kernel)[0]
    types = re.findall(r": ([^,]+)", params)
    lines = ["core.func @main() {", "%one = core.const 1 : i32"]
    for index, (arg, ty) in enumerate(zip(problem.args, types, strict=True)):
        if isinstance(arg, Tensor):
            lines.append(f"%count{index} = core.const {arg.numel()} : i64")
            lines.append(f"%arg{index} = mem.alloc(%count{index}) : {ty}")
        else:
            lines.append(f"%arg{index} = core.const {arg:{'e' if ty == 'f32' else 'd'}} : {ty}")
    args = ", ".join(f"%arg{index}" for index in range(len(types)))
    lines.append(f"tile.launch {name}[%one, %one, %one]({args} : {', '.join(types)})")
    return kernel + "\n".join([*lines, "core.return", "}"])


def launcher(ovir: Path, problem: Problem, setting: Setting) -> Callable[[], None]:
    """Compiles a kernel, and gives the function that launches it on PyTorch's stream."""
    source, driver = program(problem, setting), ctypes.CDLL("libcuda.so.1")
    architecture = "sm_90" if torch.cuda.get_device_capability() >= (9, 0) else "sm_80"
    command = [str(ovir), "opt", "--from=ovir", "--emit=ptx", f"--arch={architecture}"]
    command += [f"--stages={setting.stages}"] if setting.stages else []
    ptx = subprocess.check_output(command, input=source, text=True)
    threads, shared, name = re.findall(r"(\d+) threads and (\d+) bytes.*\n.* (\w+)\(", ptx)[0]

    def call(function: str, *args: object) -> None:
        if status := getattr(driver, function)(*args):
            sys.exit(f"{problem.name}, {setting}: {function} gave error {status}")

    def word(arg: Argument) -> ctypes.c_float | ctypes.c_uint64:
        if isinstance(arg, float):
            return ctypes.c_float(arg)
        return ctypes.c_uint64(arg if isinstance(arg, int) else arg.data_ptr())

    module, kernel = ctypes.c_void_p(), ctypes.c_void_p()
    call("cuModuleLoadData", ctypes.byref(module), ptx.encode())
    call("cuModuleGetFunction", ctypes.byref(kernel), module, name.encode())
    call("cuFuncSetAttribute", kernel, MAX_DYNAMIC_SHARED_SIZE_BYTES, int(shared))
    sizes = dict(re.findall(r"%(row|column)_size = core.const (\d+)", source))
    grid = problem.grid(int(sizes.get("row", 1)), int(sizes.get("column", 1)))
    words = [word(arg) for arg in problem.args]

    def launch() -> None:
        pointers = (ctypes.c_void_p * len(words))(*map(ctypes.addressof, words))
        shape = *grid, 1, int(threads), 1, 1, int(shared)
        call("cuLaunchKernel", kernel, *shape, None, pointers, None)

    return launch


def compare(ovir: Path, problem: Problem) -> list[str]:
    """Checks and times each contender, and gives the problem's row of the table."""
    *inputs, output = problem.tensors()
    expected = problem.pytorch(*(tensor.double() for tensor in inputs))
    tolerance = 2e-3 if output.dtype == torch.float16 else 1e-5
    runs: dict[Setting | str, Callable[[], object]] = {
        setting: launcher(ovir, problem, setting) for setting in [Setting(), *problem.settings]
    }
    runs["Triton"] = partial(problem.triton, *problem.args)
    for contender, run in runs.items():
        output.fill_(float("nan"))
        run()
        error = float((output - expected).norm() / expected.norm())
        if not error < tolerance:
            sys.exit(f"{problem.name}, {contender}: the relative error is {error:.1e}")
    runs["PyTorch"] = partial(problem.pytorch, *inputs)

    # The contenders take turns, so that a drift of the clock falls on them alike.
    timer = partial(triton.testing.do_bench, warmup=10, rep=50, return_mode="median")
    rounds = [{name: 1000 * timer(run) for name, run in runs.items()} for _ in range(ROUNDS)]
    times = {name: statistics.median(one[name] for one in rounds) for name in runs}
    for contender in runs:
        each = " ".join(f"{one[contender]:9.1f}" for one in rounds)
        print(f"{problem.name:11}{each} µs  {contender}", file=sys.stderr)
    best = min([Setting(), *problem.settings], key=times.__getitem__)
    columns: list[Setting | str] = [Setting(), best, "Triton", "PyTorch"]
    ratio = f"{times['Triton'] / times[best]:.2f}"
    return [problem.name, problem.size, *(f"{times[c]:.1f}" for c in columns), ratio, str(best)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ovir", type=Path, required=True)
    parser.add_argument("names", nargs="*", help="the examples to run [default: all]")
    options = parser.parse_args()
    chosen = [p for p in problems() if p.name in options.names or not options.names]
    rows = [compare(options.ovir.absolute(), problem) for problem in chosen]
    versions = f"Triton {triton.__version__}, PyTorch {torch.__version__}"
    print(f"{torch.cuda.get_device_name()}, {versions}. Times are in µs.\n")
    head = ["Kernel", "Size", "Ovir", "Ovir, tuned", "Triton", "PyTorch", "Speed to Triton's"]
    for row in [[*head, "Best setting"], ["---"] * 8, *rows]:
        print("|", " | ".join(row), "|")


if __name__ == "__main__":
    main()
