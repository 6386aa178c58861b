"""The sampler's inner loops.

Activations are stored in tiles of LANES samples by BLOCK channels, a shape that fits a CPU's vector
registers. Each layer keeps only its last RING rows, so that all of them stay in the cache.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from reintegra.compiled import compiled, intrinsic
from reintegra.letters.mixture import SHARPEST

LANES, BLOCK, RING = 5, 16, 4
TILE = LANES * BLOCK
IMAGE, CONDITION = 0, 1
ONE = np.float32(1)
_LAYER_FIELDS = "first_tap last_tap bias blocks scale vertical activated residual cell start"
LAYER = np.dtype([(name, np.int64) for name in _LAYER_FIELDS.split()])
TAP = np.dtype([(name, np.int64) for name in ("source", "dy", "dx", "skip", "blocks", "weights")])


@intrinsic
def _accumulate(_: Any, total: Any, at: Any, cells: Any, start: Any, weights: Any, first: Any, blocks: Any) -> Any:
    """Add to the tile at `total[at]` the product of `blocks` tiles of cells with a (channels, BLOCK) matrix.

    Spelt out in vectors because the compiler does not keep the running sums in registers by itself.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector, index = ir.VectorType(ir.FloatType(), BLOCK), context.get_value_type(types.intp)
        first_lane = ir.Constant(ir.VectorType(ir.IntType(32), BLOCK), None)

        def address(array: int, offset: Any) -> Any:
            data = context.make_array(signature.args[array])(context, builder, arguments[array]).data
            return builder.gep(data, [builder.add(arguments[array + 1], offset)])

        def vector_at(array: int, offset: Any) -> Any:
            return builder.bitcast(address(array, offset), vector.as_pointer())

        targets = [vector_at(0, index(lane * BLOCK)) for lane in range(LANES)]
        sums = [cgutils.alloca_once_value(builder, builder.load(target, align=4)) for target in targets]
        with (
            cgutils.for_range(builder, arguments[6]) as block,
            cgutils.for_range(builder, index(BLOCK)) as channel,
        ):
            row = builder.add(builder.mul(block.index, index(BLOCK)), channel.index)
            weight = builder.load(vector_at(4, builder.mul(row, index(BLOCK))), align=4)
            cell = builder.add(builder.mul(block.index, index(TILE)), channel.index)
            for lane, running in enumerate(sums):
                value = builder.load(address(2, builder.add(cell, index(lane * BLOCK))))
                single = builder.insert_element(vector(None), value, ir.IntType(32)(0))
                product = builder.fmul(weight, builder.shuffle_vector(single, single, first_lane), flags=["contract"])
                builder.store(builder.fadd(builder.load(running), product, flags=["contract"]), running)
        for target, running in zip(targets, sums, strict=True):
            builder.store(builder.load(running), target, align=4)

    return types.void(total, types.intp, cells, types.intp, weights, types.intp, types.intp), generate


@compiled(inline=True)
def _decay(x: Any) -> Any:
    """exp(-|x|) to about 1e-6, in arithmetic that vectorises."""
    t = max(-abs(x), np.float32(-30)) * np.float32(1 / 32)
    series = np.float32(1 / 24) + t * (np.float32(1 / 120) + t * np.float32(1 / 720))
    e = t + t * t * (np.float32(1 / 2) + t * (np.float32(1 / 6) + t * series))  # exp(t) - 1
    for _ in range(5):
        e *= e + np.float32(2)
    return e + ONE


@compiled(inline=True)
def _source(layer: Any, source: Any, tap: Any, y: int, x: int, width: int) -> tuple[int, int]:
    """The cell that a tap reads. The row is negative if it reads padding, or the zeros of a transposed step."""
    step = layer.scale - source.scale
    if step >= 0:
        y, x = (y << step) + tap.dy, (x << step) + tap.dx
    elif (y + tap.dy) & 1 or (x + tap.dx) & 1:
        return -1, 0
    else:
        y, x = (y + tap.dy) >> 1, (x + tap.dx) >> 1
    return (y, x) if 0 <= x < width >> source.scale else (-1, 0)


@compiled(inline=True)
def _cell(layer: Any, y: int, x: int, width: int) -> int:
    return layer.start + ((y & (RING - 1)) * (width >> layer.scale) + x) * layer.cell


@compiled()
def needed(layers: np.ndarray, taps: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """For each layer, the cells on which the `wanted` outputs depend."""
    height, width = wanted.shape
    need = np.zeros((len(layers), height, width), np.bool_)
    for index in range(len(layers) - 1, -1, -1):
        layer = layers[index]
        for y in range(height):
            for x in range(width):
                if need[index, y, x] or (index == len(layers) - 1 and wanted[y, x]):
                    need[index, y, x] = True
                    for number in range(layer.first_tap, layer.last_tap):
                        tap = taps[number]
                        row, column = _source(layer, layers[tap.source], tap, y, x, width)
                        if row >= 0:
                            need[tap.source, row, column] = True
    return need


@compiled()
def _compute(
    layers: np.ndarray, taps: np.ndarray, weights: np.ndarray, cells: np.ndarray, total: np.ndarray,
    index: int, y: int, x: int, width: int,
) -> None:  # fmt: skip
    """One cell of one layer, for all lanes."""
    layer, unsigned = (
        layers[index],
        np.uint64,
    )  # unsigned indices cannot wrap around, so these loops vectorise
    outputs, size = layer.blocks * (2 if layer.residual >= 0 else 1), unsigned(layer.blocks * TILE)
    for tile in range(outputs * LANES):
        bias, at = unsigned(layer.bias + tile // LANES * BLOCK), unsigned(tile * BLOCK)
        for channel in range(unsigned(BLOCK)):
            total[at + channel] = weights[bias + channel]
    for number in range(layer.first_tap, layer.last_tap):
        tap = taps[number]
        row, column = _source(layer, layers[tap.source], tap, y, x, width)
        if row >= 0:
            start = _cell(layers[tap.source], row, column, width) + tap.skip * TILE
            for block in range(outputs):
                matrix = tap.weights + block * tap.blocks * BLOCK * BLOCK
                _accumulate(total, block * TILE, cells, start, weights, matrix, tap.blocks)
    if layer.residual >= 0:
        residual = unsigned(_cell(layers[layer.residual], y, x, width))
        for i in range(size):
            decay = _decay(total[size + i])
            total[i] = cells[residual + i] + total[i] * (ONE if total[size + i] > 0 else decay) / (ONE + decay)
    own = unsigned(_cell(layer, y, x, width))
    for i in range(size):
        cells[own + i] = total[i]
    if layer.activated:
        for i in range(size):
            value = total[i]
            below = _decay(value) - ONE
            cells[own + size + i] = value if value > 0 else below
            cells[own + size + size + i] = below if value > 0 else -value


@compiled()
def _draw(parameters: np.ndarray, pick: float, place: float, levels: int, temperature: float) -> float:
    count, top, mass = len(parameters) // 3, -np.inf, 0.0
    for k in range(count):
        top = max(top, parameters[k])
    for k in range(count):
        mass += np.exp((parameters[k] - top) / temperature)
    mass *= pick
    for k in range(count):
        mass -= np.exp((parameters[k] - top) / temperature)
        if mass <= 0:
            break
    scale = temperature * np.exp(min(max(parameters[2 * count + k], SHARPEST), -SHARPEST))
    value = parameters[count + k] + scale * np.log((place + 1e-9) / (1.0 - place))
    return np.rint((min(max(value, -1.0), 1.0) + 1) * (levels - 1) / 2) * 2 / (levels - 1) - 1


@compiled()
def run(
    layers: np.ndarray, taps: np.ndarray, weights: np.ndarray, cells: np.ndarray,
    condition: np.ndarray, chance: np.ndarray, lost: np.ndarray, need: np.ndarray,
    levels: int, temperature: float, pixels: np.ndarray, parameters: np.ndarray,
) -> None:  # fmt: skip
    """Fill in the lost `pixels` of LANES samples, and every wanted pixel's `parameters`."""
    height, width = lost.shape[1:]
    total = np.empty(2 * layers["blocks"].max() * TILE, np.float32)
    for y in range(height):
        for x in range(width):
            at = _cell(layers[CONDITION], y, x, width)
            for lane in range(LANES):
                for c in range(condition.shape[3]):
                    cells[at + c // BLOCK * TILE + lane * BLOCK + c % BLOCK] = condition[lane, y, x, c]
        for index in range(CONDITION + 1, len(layers)):
            scale = layers[index].scale
            if layers[index].vertical and not y & ((1 << scale) - 1):
                for x in range(width >> scale):
                    if need[index, y >> scale, x]:
                        _compute(layers, taps, weights, cells, total, index, y >> scale, x, width)
        for x in range(width):
            for index in range(CONDITION + 1, len(layers)):
                scale = layers[index].scale
                begins_here = not layers[index].vertical and not (y | x) & ((1 << scale) - 1)
                if begins_here and need[index, y >> scale, x >> scale]:
                    _compute(layers, taps, weights, cells, total, index, y >> scale, x >> scale, width)
            output, image = _cell(layers[-1], y, x, width), _cell(layers[IMAGE], y, x, width)
            for lane in range(LANES):
                if need[-1, y, x]:
                    for c in range(parameters.shape[3]):
                        parameters[lane, y, x, c] = cells[output + c // BLOCK * TILE + lane * BLOCK + c % BLOCK]
                if lost[lane, y, x]:
                    pick, place = chance[lane, y, x, 0], chance[lane, y, x, 1]
                    pixels[lane, y, x] = _draw(parameters[lane, y, x], pick, place, levels, temperature)
                cells[image + lane * BLOCK], cells[image + lane * BLOCK + 1] = pixels[lane, y, x], 1
