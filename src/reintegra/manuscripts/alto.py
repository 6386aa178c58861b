"""ALTO, as kraken and eScriptorium use it: their lines coming in, and our letters going out."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element, indent, parse

import numpy as np

import reintegra
from reintegra.errors import ReintegraError, reading
from reintegra.images import Box, Picture
from reintegra.manuscripts.letter import Letter, Line, rectangle
from reintegra.manuscripts.markup import add, candidates, written
from reintegra.manuscripts.view import View

if TYPE_CHECKING:
    from reintegra.manuscripts.fragment import Fragment

PLACE = ("HPOS", "VPOS", "WIDTH", "HEIGHT")


def read_baselines(path: Path, picture: Picture) -> list[list[np.ndarray]]:
    """For each block of the first page, its lines as (x, y) points in the photograph."""
    with reading(path):
        page = parse(path).find("{*}Layout/{*}Page")
        if page is None:
            raise ReintegraError(f"{path}: is not an ALTO file; export the lines as ALTO")
        size = np.array(picture.box.shape[::-1])
        given = np.array([float(page.get(name, 0)) or own for name, own in zip(PLACE[2:], size, strict=True)])
        if not np.isclose(size[0] * given[1], size[1] * given[0], rtol=0.02):
            raise ReintegraError(
                f"{path}: describes a page of {given[0]:.0f} x {given[1]:.0f}, "
                f"but {picture.name} is {size[0]} x {size[1]} as displayed"
            )
        blocks = [
            [_baseline(line) * size / given for line in block.iterfind("{*}TextLine")]
            for block in page.iterfind(".//{*}TextBlock")
        ]
    if not any(blocks):
        raise ReintegraError(f"{path}: has no lines; segment the page first")
    if not all(np.isfinite(line).all() for block in blocks for line in block):
        raise ReintegraError(f"{path}: has a line whose place is not a number")
    return [block for block in blocks if block]


def _baseline(line: Element) -> np.ndarray:
    """Its points. Before ALTO 4.2 a baseline was one number, and then the middle of the line's box serves."""
    numbers = np.array(line.get("BASELINE", "").replace(",", " ").split(), float)
    if len(numbers) >= 4:
        return numbers.reshape(-1, 2)
    x, y, width, height = (float(line.attrib[name]) for name in PLACE)
    if height > width:  # sideways
        return np.array([(x + width / 2, y), (x + width / 2, y + height)])
    return np.array([(x, y + height / 2), (x + width, y + height / 2)])


def to_alto(fragment: "Fragment", name: str) -> str:
    """Version 4.4. `name` is the photograph's file name."""
    whole, view = fragment.scan.picture.box, fragment.scan.view
    root = Element("alto", {"xmlns": "http://www.loc.gov/standards/alto/ns-v4#", "SCHEMAVERSION": "4.4"})
    description = add(root, "Description")
    add(description, "MeasurementUnit", "pixel")
    add(description, "sourceImageInformation/fileName", name)
    software = add(add(description, "Processing", None, {"ID": "reading"}), "processingSoftware")
    add(software, "softwareName", "Reintegra")
    add(software, "softwareVersion", reintegra.__version__)
    size = {"WIDTH": whole.width, "HEIGHT": whole.height}
    page = add(root, "Layout/Page", None, {"ID": "page", "PHYSICAL_IMG_NR": 1, **size})
    space = add(page, "PrintSpace", None, {"HPOS": 0, "VPOS": 0, **size})
    for column, grouped in groupby(fragment.lines, lambda line: line.column):
        lines = list(grouped)
        place = _place([letter for line in lines for letter in line.letters])
        block = add(space, "TextBlock", None, {"ID": f"column_{column}", **place, "BASEDIRECTION": fragment.direction})
        for line in lines:
            _write_line(block, line, view, whole)
    indent(root)
    return written(root)


def _write_line(block: Element, line: Line, view: View, whole: Box) -> None:
    def points(those: Sequence[tuple[float, float]]) -> str:
        inside = view.to_photograph(np.array(those)).round().clip(0, (whole.right - 1, whole.bottom - 1))
        return " ".join(map(str, inside.astype(int).ravel()))

    # As kraken has it, a baseline runs from left to right with the writing upright, whatever the script.
    traces = sorted((letter.trace for letter in line.letters), key=lambda trace: trace.spot.x)
    knots = [(traces[0].spot.box.left, traces[0]), *((each.spot.x, each) for each in traces[3:-3:4])]
    knots.append((traces[-1].spot.box.right, traces[-1]))
    outline = [(x, each.frame.top) for x, each in knots] + [(x, each.frame.bottom) for x, each in knots[::-1]]
    name, baseline = f"line_{line.column}_{line.number}", points([(x, each.line[1]) for x, each in knots])
    element = add(block, "TextLine", None, {"ID": name, **_place(line.letters), "BASELINE": baseline})
    add(element, "Shape/Polygon", None, {"POINTS": points(outline)})
    runs = groupby(line.parts, lambda part: isinstance(part, Letter))
    words = [[part for part in run if isinstance(part, Letter)] for is_word, run in runs if is_word]
    for place, word in enumerate(words):
        if place:
            add(element, "SP")
        readings = [candidates(letter) for letter in word]
        sureness = [1 if letter.decided else each[0].probability for letter, each in zip(word, readings, strict=True)]
        content = {"CONTENT": "".join(letter.text for letter in word), "WC": f"{np.mean(sureness):.3f}"}
        string = add(element, "String", None, _place(word) | content)
        for letter, (_, *rivals), sure in zip(word, readings, sureness, strict=True):
            glyph = add(string, "Glyph", None, _place([letter]) | {"CONTENT": letter.text, "GC": f"{sure:.3f}"})
            for rival in rivals:
                add(glyph, "Variant", None, {"CONTENT": rival.letter, "VC": f"{rival.probability:.3f}"})


def _place(letters: Sequence[Letter]) -> dict[str, object]:
    return dict(zip(PLACE, rectangle(Box.around(Box.sized(*letter.box) for letter in letters)), strict=True))
