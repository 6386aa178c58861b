"""Synthetic pages: each is written in one invented hand, made by distorting scribal fonts."""

from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from reintegra.errors import ReintegraError
from reintegra.noise import smooth_noise
from reintegra.scrolls.page import ALPHABET, BODY, Page

ORDINARY = "אבהחרשת"  # letters that fill the line and no more
CELL = (112, 64)  # a glyph's canvas, with the line's top at row TOP
TOP = 48
OVERSAMPLE = 3


def load_fonts(folder: Path) -> dict[str, np.ndarray]:
    """For each font that has the whole alphabet, its glyphs as (27, H, W) signed distances to the outline."""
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


def _glyphs(path: Path) -> np.ndarray:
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
        ink = (np.asarray(canvas) > 127).astype(np.uint8)
        depth = cv2.distanceTransform(ink, cv2.DIST_L2, 3) - cv2.distanceTransform(1 - ink, cv2.DIST_L2, 3)
        glyphs.append(cv2.resize(depth / OVERSAMPLE, CELL[::-1], interpolation=cv2.INTER_AREA))
    return np.stack(glyphs)


class Hand:
    """One scribe's habits: slant, proportions and pen."""

    def __init__(self, fonts: list[np.ndarray], rng: Generator) -> None:
        self.fonts, self.rng = fonts, rng
        self.font = fonts[rng.integers(len(fonts))]
        self.slant, self.width = rng.normal(0, 0.1), np.exp(rng.normal(0, 0.12))
        self.pen = rng.uniform(0.9, 2.9)  # half a stroke's width, in pixels
        self.gap = rng.uniform(-1.5, 3.5)
        self.nib = np.ones(((1, 1), (1, 1), (2, 1), (3, 1), (1, 2))[rng.integers(5)], np.uint8)
        self.grid = np.stack(np.meshgrid(np.arange(CELL[1]) - CELL[1] / 2, np.arange(CELL[0]) - TOP), -1)

    def write(self, label: int) -> np.ndarray:
        """One letter's ink, 0 to 1, on a canvas of size CELL."""
        rng = self.rng
        font = self.font if rng.random() < 0.7 else self.fonts[rng.integers(len(self.fonts))]
        depth = font[label]
        stretch = np.exp(rng.normal(0, 0.09, 2)) * (self.width, 1)
        affine = np.array([[1 / stretch[0], self.slant + rng.normal(0, 0.07)], [rng.normal(0, 0.09), 1 / stretch[1]]])
        source = (self.grid @ affine.T).astype(np.float32)
        rows = source[..., 1]  # ascenders and descenders vary more than bodies do
        rows += np.minimum(rows, 0) * rng.uniform(-0.2, 0.6) + np.maximum(rows - BODY, 0) * rng.uniform(-0.3, 0.6)
        source += smooth_noise(CELL, 14, rng, 2) * rng.uniform(0.5, 1.5) + np.array([CELL[1] / 2, TOP])
        depth = cv2.remap(depth, source, None, cv2.INTER_LINEAR, borderValue=-9)
        half_stroke = 2 * float(depth[depth > 0].mean())
        swell = max(0.8 * (self.pen - half_stroke), -0.45 * half_stroke) - 0.3 * (self.nib.size - 1)
        depth = cv2.dilate(depth, self.nib) + swell + 0.3 * smooth_noise(CELL, 7, rng)
        return np.clip(depth + 0.5, 0, 1)


def write_page(fonts: list[np.ndarray], rng: Generator, size: int = 384) -> Page:
    """Lines of random letters, all equally frequent, so that nothing can be learnt from the neighbours."""
    hand = Hand(fonts, rng)
    ink, owner = np.zeros((size, size), np.float32), np.full((size, size), -1, np.int16)
    labels: list[int] = []
    boxes, lines = [], []
    for line in np.arange(TOP + 8, size - CELL[0] + TOP - 8, BODY * rng.uniform(1.9, 3.2)):
        pen = size - CELL[1] - rng.uniform(0, BODY)
        while pen > CELL[1]:
            label = int(rng.integers(len(ALPHABET)))
            glyph = hand.write(label)
            columns = np.flatnonzero((glyph[TOP - 2 : TOP + BODY] > 0.5).any(0))
            if not columns.size:
                continue
            top, left = int(line + np.clip(rng.normal(0, 1.2), -4, 4)) - TOP, int(pen) - columns[-1]
            window = np.s_[top : top + CELL[0], left : left + CELL[1]]
            owner[window][glyph > ink[window]] = len(labels)
            ink[window] = np.maximum(ink[window], glyph)
            x, y, width, height = cv2.boundingRect((glyph > 0.5).astype(np.uint8))
            labels.append(label)
            boxes.append((left + x, top + y, left + x + width, top + y + height))
            lines.append((line, line + BODY))
            pen -= np.ptp(columns) + hand.gap + rng.normal(0, 1.3) + (rng.random() < 0.22) * rng.uniform(5, 18)
    return Page((ink * 255).astype(np.uint8), owner, np.array(labels), np.array(boxes), np.array(lines))
