"""Telling a page's columns and margins apart."""

from itertools import pairwise

import numpy as np

from reintegra.letters.frame import BODY
from reintegra.manuscripts.spotting import Row, Spot
from reintegra.manuscripts.view import MARGIN

FEWEST_NEIGHBOURS = 60  # letters of running text, to say where its margins are


def apart_from_margins(chains: list[Row]) -> tuple[list[Spot], list[Spot]]:
    """The text, and the short runs that stand outside it. Lone or shapeless marks on sound skin are neither."""
    runs = []
    for chain in chains:
        gaps = [n for n, (a, b) in enumerate(pairwise(chain), 1) if b.box.left - a.box.right > 1.1 * BODY]
        runs += [chain[start:stop] for start, stop in pairwise([0, *gaps, len(chain)])]
    x, y = np.reshape([(spot.x, spot.middle) for run in runs if len(run) > 4 for spot in run], (-1, 2)).T
    text: list[Spot] = []
    marginal: list[Spot] = []
    for run in runs:
        broken = any(spot.broken for spot in run)
        legible = np.mean([np.exp(spot.names.max()) for spot in run if spot.names is not None]) > 0.75
        near = x[np.abs(y - run[0].middle) < 8 * BODY]
        if len(run) > 4 or (len(near) < FEWEST_NEIGHBOURS or (near.min() < run[-1].x and run[0].x < near.max())):
            text += run if broken or legible or len(run) > 2 else []
        elif broken or (legible and len(run) > 1):
            marginal += run
    return text, marginal


def part_columns(chains: list[Row], lost: np.ndarray, right_to_left: bool) -> list[list[Row]]:
    """In reading order, with slivers last."""
    columns = _columns(chains, lost)[:: -1 if right_to_left else 1]
    extents = [
        (min(chain[0].box.left for chain in each), max(chain[-1].box.right for chain in each)) for each in columns
    ]
    widest = max((right - left for left, right in extents), default=0)
    slivers = [
        right - left < widest / 3 and min(left, lost.shape[1] - right) < MARGIN + BODY for left, right in extents
    ]
    return [columns[n] for n in np.argsort(slivers, kind="stable")]


def _columns(chains: list[Row], lost: np.ndarray) -> list[list[Row]]:
    """Part the chains at each gutter: a straight band of sound, nearly blank skin with several lines on each side."""
    if not chains:
        return []
    x, y = np.array([(spot.x, spot.middle) for chain in chains for spot in chain]).T
    cell, level = BODY // 2, np.median(y)

    def crowding(lean: float) -> np.ndarray:
        cells = ((x - lean * (y - level)) / cell).clip(0).astype(int)
        return np.convolve(np.bincount(cells, minlength=lost.shape[1] // cell), np.ones(5), "same")

    lean = max(np.linspace(-0.12, 0.12, 13), key=lambda lean: np.square(crowding(lean)).sum())
    crowd, cuts = crowding(lean), []
    blank = crowd < 0.1 * np.quantile(crowd[crowd > 0], 0.75)
    for start, stop in np.flatnonzero(np.diff(np.r_[0, blank, 0])).reshape(-1, 2):
        cut = (np.flatnonzero(crowd[start:stop] == crowd[start:stop].min()).mean() + start) * cell
        rows = np.arange(y.min(), y.max() + 1, cell).clip(0, len(lost) - 1)
        sound = 1 - lost[rows.astype(int), (cut + lean * (rows - level)).astype(int).clip(0, lost.shape[1] - 1)].mean()
        sides = x - lean * (y - level) < cut
        if sound > 0.5 and all(len(np.unique(y[side] // (2.5 * BODY))) >= 3 for side in (sides, ~sides)):
            cuts.append(cut)
    columns: list[list[Row]] = [[] for _ in range(len(cuts) + 1)]
    for chain in chains:
        middle = chain[len(chain) // 2]
        columns[np.searchsorted(cuts, middle.x - lean * (middle.middle - level))].append(chain)
    return [column for column in columns if column]
