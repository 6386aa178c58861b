"""Masks as W3C Web Annotations, the form that IIIF viewers use."""

import io
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import cv2
import numpy as np

from reintegra.errors import ReintegraError, reading
from reintegra.images.box import Box

SHIFT = 4  # bits of sub-pixel precision in a polygon
SHAPES = {
    "svg",
    "g",
    "path",
    "polygon",
    "polyline",
    "rect",
    "circle",
    "ellipse",
    "line",
    "title",
    "desc",
    "defs",
    "style",
}
XYWH = re.compile(r"xywh=(pixel:|percent:)?([^&]*)")

Rings = list[np.ndarray]  # the outlines of one shape, as (N, 2) points; a ring inside another is a hole


def read_annotations(path: Path, whole: Box) -> Callable[[Box], np.ndarray]:
    """Returns a function that draws any band of the mask."""
    with reading(path):
        selected = list(_selected(json.loads(path.read_bytes())))
        if len({str(source) for source, _ in selected}) > 1:
            raise ReintegraError(f"{path}: annotates several images; keep the annotations of this one")
        shapes = [rings for _, selector in selected for rings in _shapes(selector, whole, path) if rings]
    if not shapes:
        raise ReintegraError(f"{path}: has no annotation with an SVG or xywh selector")
    extents = np.array([[*np.concatenate(rings).min(0), *np.concatenate(rings).max(0)] for rings in shapes])
    if not ((extents[:, :2] < whole[2:]) & (extents[:, 2:] >= 0)).all():
        raise ReintegraError(f"{path}: has a shape outside the image; was it drawn on a copy of another size?")

    def draw(band: Box) -> np.ndarray:
        lost = np.zeros(band.shape, np.uint8)
        for index in np.flatnonzero((extents[:, 1] <= band.bottom) & (extents[:, 3] >= band.top - 1)):
            rings = [np.rint((ring - band[:2] - 0.5) * 2**SHIFT).clip(-(2**30), 2**30) for ring in shapes[index]]
            cv2.fillPoly(lost, [ring.astype(np.int32) for ring in rings], (1,), shift=SHIFT)
        return lost.view(bool)

    return draw


def _selected(node: Any) -> Iterator[tuple[Any, Any]]:
    """The source and selector of each target in an annotation, or in any list, page or canvas of them."""
    if isinstance(node, list):
        for item in node:
            yield from _selected(item)
    elif isinstance(node, dict) and "target" not in node:
        yield from _selected([node.get(key) for key in ("items", "annotations", "first")])
    elif isinstance(node, dict):
        for target in node["target"] if isinstance(node["target"], list) else [node["target"]]:
            address = target if isinstance(target, str) else target.get("source") or target.get("id", "")
            source, _, fragment = (address["id"] if isinstance(address, dict) else address).partition("#")
            selector = target.get("selector") if isinstance(target, dict) else None
            choices = selector if isinstance(selector, list) else [selector or {"value": fragment}]
            # Several selectors are alternatives for one area, and the SVG is the exact one.
            exact = [choice for choice in choices if choice.get("type") == "SvgSelector"]
            yield source, (exact or choices)[0]


def _shapes(selector: dict[str, Any], whole: Box, path: Path) -> Iterator[Rings]:
    if selector.get("type") == "SvgSelector":
        yield from _svg_shapes(selector["value"], whole, path)
    elif match := XYWH.search(selector.get("value", "")):
        unit = np.divide(whole[2:], 100) if match[1] == "percent:" else 1
        corner, size = np.array(match[2].split(","), float).reshape(2, 2) * unit
        yield [corner + 0.5 + np.maximum(size - 1, 0) * np.array([[0, 0], [1, 0], [1, 1], [0, 1]])]
    elif selector.get("type"):
        raise ReintegraError(f"{path}: has a {selector['type']} that is neither SVG nor xywh")


def _svg_shapes(text: str, whole: Box, path: Path) -> Iterator[Rings]:
    import svgelements

    for name in {element.tag.rpartition("}")[2] for element in ElementTree.fromstring(text).iter()} - SHAPES:
        raise ReintegraError(f"{path}: has an SVG <{name}>, which is not a plain shape")
    drawing = svgelements.SVG.parse(io.StringIO(text), width=whole.width, height=whole.height, on_error="raise")
    for shape in drawing.elements():
        if isinstance(shape, svgelements.Shape):
            rings: list[list[Any]] = []
            for segment in abs(svgelements.Path(shape)):
                if isinstance(segment, svgelements.Move):
                    rings.append([])
                straight = isinstance(segment, svgelements.Move | svgelements.Linear)
                rings[-1].extend([tuple(segment.end)] if straight else segment.npoint(np.linspace(0, 1, 33)))
            yield [np.array(ring, float) for ring in rings]


def annotation(name: str, region: np.ndarray, box: Box, source: str) -> dict[str, Any]:
    """One area, outlined through the centres of its outermost pixels. Read back, it gives the same pixels."""
    contours, _ = cv2.findContours(region.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=box[:2])
    outline = "".join("M" + " ".join(f"{x}.5,{y}.5" for x, y in ring[:, 0].tolist()) + "Z" for ring in contours)
    svg = f'<svg xmlns="http://www.w3.org/2000/svg"><path fill-rule="evenodd" d="{outline}"/></svg>'
    return {
        "id": f"{source}#loss-{name}",
        "type": "Annotation",
        "motivation": "describing",
        "body": {"type": "TextualBody", "format": "text/plain", "value": f"Loss {name}, virtually filled"},
        "target": {
            "type": "SpecificResource",
            "source": source,
            "selector": {"type": "SvgSelector", "value": svg},
        },
    }
