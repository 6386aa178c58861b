"""From a row of traces to a line: its word breaks and gaps, and what the language expects of each letter."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from reintegra.letters.language import right_to_left
from reintegra.manuscripts.letter import Gap, Letter
from reintegra.manuscripts.scan import Scan, Trace

PITCH = 0.85  # the room that a letter takes, in line heights


def read_row(scan: Scan, row: list[Trace], chosen: Mapping[Trace, str]) -> list[Letter | Gap | str]:
    """`row` runs from left to right; the result is in logical order."""
    if not row:
        return []
    alphabet = scan.reader.alphabet
    parts: list[Trace | Gap | str] = [_beyond(scan, row[0], -1), row[0]]
    for left, right in pairwise(row):
        parts += [*_between(scan, left, right), right]
    parts = [*parts, _beyond(scan, row[-1], 1)][:: -1 if right_to_left(alphabet) else 1]

    evidence = np.zeros((len(parts), len(alphabet) + 2))
    for place, part in zip(evidence, parts, strict=True):
        if not isinstance(part, Trace):
            place[-1 if isinstance(part, Gap) else -2] = 1
        elif part in chosen:
            place[alphabet.index(chosen[part])] = 1
        else:
            place[:-2] = part.shape
    line: list[Letter | Gap | str] = [
        Letter(scan, part, language, chosen.get(part)) if isinstance(part, Trace) else part
        for part, language in zip(parts, scan.language.along(evidence), strict=True)
    ]
    return line[line[0] == " " : len(line) - (line[-1] == " ")]


def _lost_along(scan: Scan, start: int, stop: int, first: Trace, second: Trace) -> np.ndarray:
    """Whether most of the line is lost, at each column of the view between two letters."""
    x = np.arange(start, stop).clip(0, scan.view.lost.shape[1] - 1)
    rows = np.linspace(np.linspace(*first.line, 7)[1:-1], np.linspace(*second.line, 7)[1:-1], len(x))
    return scan.view.lost[rows.astype(int).clip(0, len(scan.view.lost) - 1), x[:, None]].mean(1) > 0.5


def _beyond(scan: Scan, trace: Trace, side: int) -> Gap | str:
    height, edge = round(trace.line[1] - trace.line[0]), trace.spot.box[1 + side]
    start, stop = sorted((edge, edge + side * height))
    return Gap(None) if _lost_along(scan, start, stop, trace, trace).mean() > 0.3 else " "


def _between(scan: Scan, left: Trace, right: Trace) -> list[Gap | str]:
    height = left.line[1] - left.line[0]
    lost = _lost_along(scan, left.spot.box.right, right.spot.box.left, left, right)
    # A broken letter needs some of the loss for itself.
    room = lost.sum() / height - 0.2 * (left.spot.broken + right.spot.broken)
    if room < 0.5:
        return [" "] * bool(left.spot.spaced or np.count_nonzero(~lost) > height)
    first, last = np.flatnonzero(lost)[[0, -1]]
    spaces = (first > 0.4 * height, len(lost) - last > 0.4 * height)
    return [*[" "] * int(spaces[0]), Gap(max(1, round(room / PITCH))), *[" "] * int(spaces[1])]
