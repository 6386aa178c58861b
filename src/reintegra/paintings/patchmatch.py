"""The inner loops of patch synthesis: PatchMatch (Barnes et al., 2009) on a sparse grid, and voting."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from reintegra.compiled import compiled, intrinsic

PATCH = 8
FEATURES = 4  # bytes to a pixel, so that a patch's row is one 32-byte vector
UNUSABLE = 1e30


@intrinsic
def _distance(_: Any, first: Any, at_first: Any, second: Any, at_second: Any, stride: Any) -> Any:
    """The squared difference of two patches in flat byte arrays. The compiler leaves rows this short scalar."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = PATCH * FEATURES
        narrow, wide = (ir.VectorType(ir.IntType(bits), lanes) for bits in (8, 32))

        def row(array: int, y: int) -> Any:
            data = context.make_array(signature.args[array])(context, builder, arguments[array]).data
            offset = builder.add(arguments[array + 1], builder.mul(arguments[4], arguments[4].type(y)))
            pointer = builder.bitcast(builder.gep(data, [offset]), narrow.as_pointer())
            return builder.zext(builder.load(pointer, align=1), wide)

        total = wide(None)
        for y in range(PATCH):
            difference = builder.sub(row(0, y), row(2, y))
            total = builder.add(total, builder.mul(difference, difference))
        kind, name = ir.FunctionType(ir.IntType(32), [wide]), f"llvm.vector.reduce.add.v{lanes}i32"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [total])

    return types.int32(first, types.intp, second, types.intp, types.intp), generate


@compiled(inline=True)
def _next(state: Any) -> Any:
    return state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)


@compiled(inline=True)
def _below(bits: Any, limit: int) -> Any:
    """A number from 0 to `limit` - 1, from the low 24 of `bits`."""
    return np.int64(bits & np.uint64(0xFFFFFF)) * limit >> 24


@compiled()
def search(
    features: np.ndarray, toll: np.ndarray, usable: np.ndarray,
    rows: np.ndarray, columns: np.ndarray, active: np.ndarray, offsets: np.ndarray,
    sweeps: int, radius: int, guesses: int, seed: int,
) -> None:  # fmt: skip
    """Improve in place the (rows, columns, 2) `offsets` from each `active` patch to its source.

    A source patch costs its distance times its `toll`, which is 0 if it is not allowed.
    `usable` lists the flat indices of those allowed.
    Each sweep tries the neighbours' offsets, `guesses` from anywhere, and steps of up to `radius`.
    """
    height, width = toll.shape
    flat, state = features.ravel(), np.uint64(seed)
    for sweep in range(sweeps):
        for i in range(len(rows) - 1, -1, -1) if sweep & 1 else range(0, len(rows), 1):
            for j in range(len(columns) - 1, -1, -1) if sweep & 1 else range(0, len(columns), 1):
                if not active[i, j]:
                    continue
                y, x = rows[i], columns[j]
                best, best_y, best_x, reach, trial = UNUSABLE, -1, -1, radius, 0
                while True:
                    state = _next(state)
                    if trial < 5:  # its own offset, then its four neighbours'
                        a, b = i + (trial == 1) - (trial == 2), j + (trial == 3) - (trial == 4)
                        if not (0 <= a < len(rows) and 0 <= b < len(columns) and active[a, b]):
                            a, b = i, j
                        v, u = y + offsets[a, b, 0], x + offsets[a, b, 1]
                    elif trial < 5 + guesses or best_y < 0:
                        v, u = divmod(usable[_below(state >> np.uint64(40), len(usable))], width)
                    elif reach:
                        v = best_y - reach + _below(state >> np.uint64(40), 2 * reach + 1)
                        u = best_x - reach + _below(state >> np.uint64(16), 2 * reach + 1)
                        reach >>= 1
                    else:
                        break
                    trial += 1
                    if 0 <= v < height and 0 <= u < width and toll[v, u] > 0 and (v != best_y or u != best_x):
                        at, there = (y * width + x) * FEATURES, (v * width + u) * FEATURES
                        cost = toll[v, u] * (_distance(flat, at, flat, there, width * FEATURES) + 64)
                        if trial > 5:  # a new offset must earn the seam that it makes
                            cost *= 1.1
                        if cost < best:
                            best, best_y, best_x = cost, v, u
                offsets[i, j, 0], offsets[i, j, 1] = best_y - y, best_x - x


@compiled()
def vote(
    values: np.ndarray, rows: np.ndarray, columns: np.ndarray, trust: np.ndarray, offsets: np.ndarray,
    window: np.ndarray, top: int, left: int, result: np.ndarray,
) -> None:  # fmt: skip
    """Write to `result`, which starts at (top, left), the weighted mean of the patches over each pixel."""
    channels, unsigned = values.shape[2], np.uint64
    total, weight = np.zeros(result.size, np.float32), np.zeros(result.shape[:2], np.float32)
    flat, spread, run = values.ravel(), np.repeat(window.ravel(), channels), PATCH * channels
    for i in range(len(rows)):
        for j in range(len(columns)):
            share = trust[i, j]
            if share > 0:
                for dy in range(PATCH):
                    y, x = rows[i] + dy, columns[j]
                    at = unsigned(((y - top) * result.shape[1] + x - left) * channels)
                    there = unsigned(((y + offsets[i, j, 0]) * values.shape[1] + x + offsets[i, j, 1]) * channels)
                    for k in range(unsigned(run)):
                        total[at + k] += share * spread[unsigned(dy * run) + k] * flat[there + k]
                    for dx in range(PATCH):
                        weight[y - top, unsigned(x - left + dx)] += share * window[dy, dx]
    for y in range(result.shape[0]):
        for x in range(result.shape[1]):
            if weight[y, x] > 0:
                for c in range(channels):
                    result[y, x, c] = total[(y * result.shape[1] + x) * channels + c] / weight[y, x]
