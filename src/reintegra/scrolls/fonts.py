"""Letter forms to write synthetic pages with: from font files, or taken from labelled pages."""

from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from reintegra.errors import ReintegraError
from reintegra.letters.frame import BODY
from reintegra.scrolls.page import ALPHABET, Page

ORDINARY = "אבהחרשת"  # letters that fill the line and no more
CELL = (112, 64)  # a glyph's canvas, with the line's top at row TOP
TOP = 48
OVERSAMPLE = 3
DEPTH_UNIT = 12
MOST_FORMS = 300  # of each letter, taken from pages
# For each letter, its forms: int8 signed distances to the outline, DEPTH_UNIT to a pixel. A letter may have none.
Font = list[list[np.ndarray]]


def load_fonts(folder: Path) -> dict[str, Font]:
    """The fonts that have the whole Hebrew alphabet."""
    from fontTools.ttLib import TTFont

    fonts = {}
    for path in sorted(folder.rglob("*")):
        if path.suffix.lower() in (".ttf", ".otf", ".woff"):
            with TTFont(path) as font:
                if set(map(ord, ALPHABET)) <= set(font.getBestCmap()):
                    fonts[path.stem] = _glyphs(path)
    if not fonts:
        raise ReintegraError(f"{folder}: holds no font with the whole Hebrew alphabet")
    return fonts


def _glyphs(path: Path) -> Font:
    def extents(size: float) -> tuple[ImageFont.FreeTypeFont, float, float]:
        font = ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)
        masks = [font.getmask2(letter) for letter in ORDINARY]
        top, bottom = np.median([np.add(mask.getbbox()[1::2], offset[1]) for mask, offset in masks], 0)
        return font, top, bottom

    _, top, bottom = extents(200)
    font, top, _ = extents(200 * BODY * OVERSAMPLE / (bottom - top))
    glyphs = []
    for letter in ALPHABET:
        canvas = Image.new("L", (CELL[1] * OVERSAMPLE, CELL[0] * OVERSAMPLE))
        mask, offset = font.getmask2(letter)
        left = canvas.width / 2 - offset[0] - np.mean(mask.getbbox()[::2])
        ImageDraw.Draw(canvas).text((left, TOP * OVERSAMPLE - top), letter, 255, font)
        glyphs.append([_form(np.asarray(canvas) > 127)])
    return glyphs


def font_of(pages: list[Page], letters: int, rng: Generator) -> Font:
    font: Font = [[] for _ in range(letters)]
    places = [(page, index) for page in pages for index in np.flatnonzero(page.labels >= 0).tolist()]
    for page, index in (places[each] for each in rng.permutation(len(places))):
        if len(forms := font[page.labels[index]]) < MOST_FORMS:
            (left, top, right, bottom), line = page.boxes[index], page.lines[index]
            own = page.ink[top:bottom, left:right] * (page.owner[top:bottom, left:right] == index)
            zoom = OVERSAMPLE * BODY / (line[1] - line[0])
            shift = OVERSAMPLE * np.array([CELL[1] / 2, TOP]) - zoom * np.array([(right - left) / 2, line[0] - top])
            large = cv2.warpAffine(own, np.c_[zoom * np.eye(2), shift], (OVERSAMPLE * CELL[1], OVERSAMPLE * CELL[0]))
            if (form := _form(large > 127)).max() > 0:
                forms.append(form)
    return font


def _form(large: np.ndarray) -> np.ndarray:
    inside, outside = (cv2.distanceTransform(each.view(np.uint8), cv2.DIST_L2, 3) for each in (large, ~large))
    depth = cv2.resize((inside - outside) / OVERSAMPLE, CELL[::-1], interpolation=cv2.INTER_AREA)
    return (depth * DEPTH_UNIT).round().clip(-127, 127).astype(np.int8)
