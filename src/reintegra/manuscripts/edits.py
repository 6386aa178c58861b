"""An editor's corrections. They go by place, so they can be stored and applied to a later reading."""

from dataclasses import dataclass

import numpy as np

from reintegra.errors import ReintegraError
from reintegra.images import Box
from reintegra.letters.frame import BODY
from reintegra.manuscripts.letter import Rectangle
from reintegra.manuscripts.lines import row_near
from reintegra.manuscripts.scan import Scan, Trace
from reintegra.manuscripts.spotting import Spot

SAME_LETTER = 0.4  # the least overlap, as intersection over union
Columns = list[list[list[Trace]]]  # of rows, each from left to right


@dataclass(frozen=True)
class Edit:
    """It applies to the letter that `box` overlaps best, or else adds a missed letter there."""

    box: Rectangle
    text: str | None = None  # the letter; None leaves it to the model; "" says that this is no letter


def apply_edit(scan: Scan, columns: Columns, chosen: dict[Trace, str], edit: Edit) -> None:
    """Change `columns` and `chosen` in place."""
    if edit.text:
        scan.reader.index_of(edit.text)  # refuses what is not a letter
    drawn = Box.sized(*edit.box) & scan.picture.box
    if not drawn.area:
        raise ReintegraError(f"{scan.picture.name}: the box {tuple(edit.box)} holds none of it")

    def overlap(trace: Trace) -> float:
        box = scan.view.photograph_box(trace.spot.box)
        return (box & drawn).area / (box.area + drawn.area - (box & drawn).area)

    places = [(row, trace) for column in columns for row in column for trace in row]
    row, trace = max(places, key=lambda place: overlap(place[1]), default=([], None))
    if trace is None or overlap(trace) < SAME_LETTER:
        if edit.text == "":
            return
        row, trace = _add(scan, columns, drawn)
    chosen.pop(trace, None)
    if edit.text == "":
        row.remove(trace)
    elif edit.text is not None:
        chosen[trace] = edit.text


def _add(scan: Scan, columns: Columns, drawn: Box) -> tuple[list[Trace], Trace]:
    box = scan.view.view_box(drawn)
    box = Box(*box[:2], max(box.right, box.left + 1), max(box.bottom, box.top + 1))
    x, y = (box.left + box.right) / 2, (box.top + box.bottom) / 2

    def miss(row: list[Trace]) -> float:
        spots = [trace.spot for trace in row]
        return abs(row_near(spots, x, y)[0] - y) + min(abs(spot.x - x) for spot in spots) / 20 if row else np.inf

    column, row = min(
        ((column, row) for column in columns for row in column), key=lambda p: miss(p[1]), default=([], [])
    )
    if miss(row) > 1.2 * BODY:
        if not column:
            columns.append(column)
        column.insert(sum(bool(each) and each[0].spot.middle < y for each in column), row := [])
    middle, height = row_near([trace.spot for trace in row], x, y) if row else (y, BODY)
    broken = bool(scan.view.lost[box.grown(1).slices].any())
    spot = Spot(
        box, scan.view.ink[box.slices] > 0.3, x, middle, height, spaced=False, broken=broken, worn=False, names=None
    )
    (trace,) = scan.traces([(spot, [spot])])
    row.insert(sum(each.spot.x < x for each in row), trace)
    return row, trace
