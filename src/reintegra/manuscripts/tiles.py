"""Running a fully convolutional network over a large page, on all cores."""

import numpy as np

from reintegra.images import Box
from reintegra.models import Model
from reintegra.threads import in_parallel

TILE, OVERLAP = 640, 64
UNWANTED = -20.0


def run_tiled(
    model: Model, graph: str, planes: np.ndarray, *, stride: int, multiple: int, wanted: np.ndarray | None = None
) -> np.ndarray:
    """(C, H, W) `planes` give (outputs, H / stride, W / stride). Tiles with no `wanted` pixel are skipped."""
    whole = Box.of(planes.shape[1:])
    tiles = list(whole.tiles(TILE, TILE))
    tiles = [tile for tile in tiles if wanted is None or wanted[tile.slices].any()] or tiles[:1]

    def cells(box: Box) -> Box:
        return Box(*(-(-side // stride) for side in box))

    def run(tile: Box) -> np.ndarray:
        window = tile.grown(OVERLAP) & whole
        padding = [(0, 0), *((0, -extent % multiple) for extent in window.shape)]
        given = np.pad(planes[:, *window.slices], padding, "edge").astype(np.float32, copy=False)
        return model.run(graph, given[None])[0][0][:, *cells(tile).within(cells(window))]

    output = None
    for tile, part in zip(tiles, in_parallel(run, tiles), strict=True):
        if output is None:
            output = np.full((len(part), *cells(whole).shape), UNWANTED, np.float32)
        output[:, *cells(tile).slices] = part
    assert output is not None
    return output
