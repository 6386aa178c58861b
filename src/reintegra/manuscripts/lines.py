"""Putting a page's letters into lines, which may slope, bend and cross holes."""

from collections.abc import Callable, Sequence

import numpy as np

from reintegra.letters.frame import BODY
from reintegra.manuscripts.columns import apart_from_margins, part_columns
from reintegra.manuscripts.spotting import Row, Spot

Slope = Callable[[np.ndarray], np.ndarray]


def find_lines(spots: Sequence[Spot], lost: np.ndarray, right_to_left: bool) -> list[list[Row]]:
    """The columns in reading order, each from its top line down.

    Slivers cut by the photograph's edge come after them, and then whatever stands in the margins.
    """
    text, marginal = apart_from_margins(_chains(spots))
    chains = _chains(text)
    slope = _slope_field(chains)
    columns = part_columns(chains, lost, right_to_left) + [_chains(marginal)] * bool(marginal)
    return [_top_first(_joined(column, slope), slope) for column in columns]


def follow_lines(spots: Sequence[Spot], baselines: Sequence[np.ndarray]) -> list[Row]:
    """One row for each given line of (x, y) points. Letters that are near no line are left out."""
    misses = np.full((len(baselines) + 1, len(spots)), 1.3 * BODY)
    x, middle = np.reshape([(spot.x, spot.middle) for spot in spots], (-1, 2)).T
    for miss, points in zip(misses, baselines, strict=False):
        along, down = points[points[:, 0].argsort()].T
        miss[:] = np.hypot(np.interp(x, along, down) - middle, 2 * (x - x.clip(along[0], along[-1])))
    nearest = misses.argmin(0)
    return [
        sorted((spots[i] for i in np.flatnonzero(nearest == n).tolist()), key=_across) for n in range(len(baselines))
    ]


def row_near(row: Row, x: float, y: float) -> tuple[float, float]:
    """The middle and the height of a line where it passes a point, from its nearest letters."""
    near = sorted(row, key=lambda spot: abs(spot.x - x) + 3 * abs(spot.middle - y))[:5]
    near = [spot for spot in near if abs(spot.middle - near[0].middle) < 0.7 * BODY]
    weights = [spot.own.sum() / (BODY + abs(spot.x - x)) + 1e-6 for spot in near]
    middle, height = np.average([(spot.middle, spot.height) for spot in near], 0, weights)
    return float(middle), float(height)


def _across(spot: Spot) -> float:
    return spot.x


def _chains(spots: Sequence[Spot]) -> list[Row]:
    """Runs of letters that follow each other closely."""
    chains: list[Row] = []
    ends = np.zeros((len(spots), 2))
    for spot in sorted(spots, key=_across):
        across, down = np.abs(ends[: len(chains)] - (spot.x, spot.middle)).T
        cost = np.where((across < 2.5 * BODY) & (down < 0.5 * BODY + 0.08 * across), down + 0.15 * across, np.inf)
        if np.isfinite(cost).any():
            chains[best := int(cost.argmin())].append(spot)
            ends[best] = spot.x, (ends[best, 1] + spot.middle) / 2
        else:
            ends[len(chains)] = spot.x, spot.middle
            chains.append([spot])
    return chains


def _slope_field(chains: list[Row]) -> Slope:
    """How steeply the writing runs at (N, 2) points, from the chains around them."""
    pairs = [(a.x, a.middle, b.x, b.middle) for chain in chains for a, b in zip(chain[::3], chain[5::3], strict=False)]
    first, second = np.reshape(pairs, (-1, 2, 2)).transpose(1, 0, 2)
    places, (run, rise) = (first + second) / 2, (second - first).T

    def slope(points: np.ndarray) -> np.ndarray:
        nearness = 1 / (1 + np.square((points[:, None] - places) / (4 * BODY)).sum(2)) ** 2
        return nearness @ (rise * run) / (nearness @ (run * run) + BODY**2 / 10)

    return slope


def _joined(chains: list[Row], slope: Slope) -> list[Row]:
    """Join chains that run on from one another, the nearest first."""
    starts, ends = (np.array([(c[n].x, row_near(c, c[n].x, c[n].middle)[0]) for c in chains]) for n in (0, -1))
    across, down = (starts - ends[:, None]).transpose(2, 0, 1)
    miss = np.abs(down - across * (slope(starts) + slope(ends)[:, None]) / 2)
    fits = (across > 0) & (miss < np.minimum(0.65 * BODY + 0.04 * across, 1.1 * BODY))
    following: dict[int, int] = {}
    taken: set[int] = set()
    for first, second in np.argwhere(fits)[(across + 6 * miss)[fits].argsort(kind="stable")].tolist():
        if first not in following and second not in taken:
            following[first] = second
            taken.add(second)
    pieces = []
    for first in sorted(set(range(len(chains))) - taken):
        pieces.append(list(chains[first]))
        while first in following:
            pieces[-1] += chains[first := following[first]]

    return _gathered(pieces)


def _gathered(pieces: list[Row]) -> list[Row]:
    """Take strays into the line that they lie in, and letters written just above a line into that line."""
    rows: list[Row] = []
    above: list[tuple[Row, Row]] = []
    for piece in sorted(pieces, key=len, reverse=True):
        drops = [_drop(piece, row) for row in rows]
        within = [(abs(drop), n) for n, drop in enumerate(drops) if abs(drop) < 0.7 * BODY]
        under = [(drop, n) for n, drop in enumerate(drops) if 0 < drop < 1.65 * BODY and 3 * len(piece) <= len(rows[n])]
        if within:
            host = rows[min(within)[1]]
            host[:] = sorted(host + piece, key=_across)
        elif under:
            above.append((rows[min(under)[1]], piece))
        else:
            rows.append(piece)
    for host, piece in above:  # a scribe's correction stays together, at the nearest word break
        x = (piece[0].x + piece[-1].x) / 2
        place = min(range(len(host)), key=lambda n: abs(host[n].box.right - x) + BODY * (not host[n].spaced))
        host[place + 1 : place + 1] = piece
    return rows


def _drop(piece: Row, row: Row) -> float:
    """How far a row lies below a piece; infinite if it does not pass near."""
    (x, y), (along, down) = (np.array([(spot.x, spot.middle) for spot in each]).T for each in (piece, row))
    beyond = np.abs(x - x.clip(along[0], along[-1])).min()
    return float(np.median(np.interp(x, along, down) - y)) if beyond < 2 * BODY else np.inf


def _top_first(rows: list[Row], slope: Slope) -> list[Row]:
    """By where each line would cross the middle of the column."""
    centre = np.median([spot.x for row in rows for spot in row])
    nearest = (min(row, key=lambda spot: abs(spot.x - centre)) for row in rows)
    points = np.array([(spot.x, spot.middle) for spot in nearest])
    step = (centre - points[:, 0]) / 6
    for _ in range(6):
        points += np.c_[step, step * slope(points)]
    return [rows[index] for index in points[:, 1].argsort(kind="stable")]
