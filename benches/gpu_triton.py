"""The examples as Triton kernels, each tuned over the settings that suit it."""

# Triton and PyTorch are only on machines with a GPU.
# mypy: disable-error-code="import-not-found, untyped-decorator"

from typing import Any

import triton
import triton.language as tl
from torch import Tensor

tune_warps = triton.autotune([triton.Config({}, num_warps=warps) for warps in (1, 2, 4, 8)], key=[])


def tune_blocks(names: str, *settings: tuple[int, ...]) -> Any:
    """Each setting has a size for each of `names`, then the warps and the stages."""
    configs = [
        triton.Config(dict(zip(names, sizes, strict=True)), num_warps=warps, num_stages=stages)
        for *sizes, warps, stages in settings
    ]
    return triton.autotune(configs, key=[])


@tune_warps
@triton.jit
def add_kernel(x: tl.tensor, y: tl.tensor, out: tl.tensor, n: tl.tensor) -> None:
    cells = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    mask = cells < n
    tl.store(out + cells, tl.load(x + cells, mask) + tl.load(y + cells, mask), mask)


@tune_warps
@triton.jit
def softmax_kernel(x: tl.tensor, out: tl.tensor, columns: tl.tensor) -> None:
    lanes = tl.arange(0, 1024)
    cells, mask = tl.program_id(0) * columns + lanes, lanes < columns
    row = tl.load(x + cells, mask, -float("inf"))
    powers = tl.exp(row - tl.max(row, 0))
    tl.store(out + cells, powers / tl.sum(powers, 0), mask)


@tune_warps
@triton.jit
def layernorm_kernel(
    x: tl.tensor,
    weight: tl.tensor,
    bias: tl.tensor,
    out: tl.tensor,
    columns: tl.tensor,
    epsilon: tl.tensor,
) -> None:
    lanes = tl.arange(0, 1024)
    cells, mask = tl.program_id(0) * columns + lanes, lanes < columns
    row = tl.load(x + cells, mask, 0.0)
    centred = tl.where(mask, row - tl.sum(row, 0) / columns, 0.0)
    normal = centred * tl.rsqrt(tl.sum(centred * centred, 0) / columns + epsilon)
    result = normal * tl.load(weight + lanes, mask) + tl.load(bias + lanes, mask)
    tl.store(out + cells, result, mask)


@triton.jit
def matmul_kernel(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    size: tl.tensor,
    M: tl.constexpr,
    N: tl.constexpr,
    K: tl.constexpr,
) -> None:
    """For square matrices that the blocks divide, so it needs no masks. Programs go down eight
    blocks of rows before they move across, which keeps their operands in the cache."""
    program, across = tl.program_id(0), size // N
    rows = (program // (8 * across) * 8 + program % 8) * M + tl.arange(0, M)
    columns = program % (8 * across) // 8 * N + tl.arange(0, N)
    depths = tl.arange(0, K)
    left = a + rows[:, None] * size + depths[None, :]
    right = b + depths[:, None] * size + columns[None, :]
    total = tl.zeros((M, N), tl.float32)
    for _ in range(0, size, K):
        total = tl.dot(tl.load(left), tl.load(right), total, input_precision="ieee")
        left += K
        right += K * size
    tl.store(c + rows[:, None] * size + columns[None, :], total.to(c.dtype.element_ty))


MATMULS = {
    2: tune_blocks(
        "MNK",
        (128, 256, 64, 8, 3),
        (128, 256, 64, 8, 4),
        (256, 128, 64, 8, 4),
        (128, 128, 64, 4, 3),
        (128, 128, 64, 8, 4),
    )(matmul_kernel),
    4: tune_blocks(
        "MNK", (64, 64, 16, 4, 3), (64, 128, 32, 4, 3), (128, 128, 16, 8, 3), (128, 128, 32, 8, 2)
    )(matmul_kernel),
}


@tune_blocks("MN", (128, 64, 8, 3), (128, 64, 4, 3), (128, 128, 8, 3), (64, 64, 4, 3))
@triton.jit
def attention_kernel(
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    out: tl.tensor,
    n: tl.tensor,
    scale: tl.tensor,
    M: tl.constexpr,
    N: tl.constexpr,
) -> None:
    head, features = tl.program_id(1) * n * 64, tl.arange(0, 64)[None, :]
    queries = head + (tl.program_id(0) * M + tl.arange(0, M))[:, None] * 64 + features
    keys = head + tl.arange(0, N)[:, None] * 64 + features
    query, factor = tl.load(q + queries), scale * 1.44269504
    top, total = tl.full((M,), -float("inf"), tl.float32), tl.zeros((M,), tl.float32)
    mix = tl.zeros((M, 64), tl.float32)
    for done in range(0, n, N):
        scores = tl.dot(query, tl.trans(tl.load(k + keys + done * 64)))
        new_top = tl.maximum(top, tl.max(scores, 1) * factor)
        weights, decay = tl.exp2(scores * factor - new_top[:, None]), tl.exp2(top - new_top)
        total = total * decay + tl.sum(weights, 1)
        mix = tl.dot(weights.to(tl.float16), tl.load(v + keys + done * 64), mix * decay[:, None])
        top = new_top
    tl.store(out + queries, (mix / total[:, None]).to(tl.float16))


def vector_add(x: Tensor, y: Tensor, out: Tensor, n: int) -> None:
    add_kernel[(triton.cdiv(n, 1024),)](x, y, out, n)


def softmax(x: Tensor, out: Tensor, columns: int) -> None:
    softmax_kernel[(len(x),)](x, out, columns)


def layernorm(x: Tensor, *rest: Tensor | int | float) -> None:
    layernorm_kernel[(len(x),)](x, *rest)


def matmul(a: Tensor, b: Tensor, c: Tensor, size: int, *_: int) -> None:
    kernel = MATMULS[a.element_size()]
    kernel[lambda blocks: (size // blocks["M"] * (size // blocks["N"]),)](a, b, c, size)


def attention(q: Tensor, k: Tensor, v: Tensor, out: Tensor, n: int, scale: float) -> None:
    attention_kernel[lambda blocks: (n // blocks["M"], len(q))](q, k, v, out, n, scale)
