"""Draws the bundled fragment, Psalm 23 in an invented hand: python scripts/draw_fragment.py SCROLL_DATA OUT.jpg"""

import sys
from pathlib import Path

import cv2
import numpy as np

from reintegra.noise import fractal_noise, smooth_noise
from reintegra.scrolls.collection import Collection
from reintegra.scrolls.fonts import CELL, TOP
from reintegra.scrolls.hands import Hand
from reintegra.scrolls.page import ALPHABET

TEXT = """מזמור לדוד יהוה רעי לא אחסר בנאות דשא
ירביצני על מי מנחות ינהלני נפשי ישובב
ינחני במעגלי צדק למען שמו גם כי אלך
בגיא צלמות לא אירא רע כי אתה עמדי שבטך
ומשענתך המה ינחמני תערך לפני שלחן
נגד צררי דשנת בשמן ראשי כוסי רויה אך"""
ZOOM = 2.2

rng, page = np.random.default_rng(11), np.zeros((440, 920), np.float32)
hand = Hand(Collection(Path(sys.argv[1])).fonts("calibrate"), rng)  # a font that the models never train on
hand.pen, hand.slant = 2.0, 0.03
for number, line in enumerate(TEXT.splitlines()):
    pen = 850
    for letter in line:
        if letter != " ":
            glyph = hand.write(ALPHABET.index(letter))
            columns = np.flatnonzero((glyph[TOP : TOP + 18] > 0.5).any(0))
            top, left = 40 + 48 * number + round(pen * 0.015), pen - columns[-1]
            window = page[top : top + CELL[0], left : left + CELL[1]]
            np.maximum(window, glyph, out=window)
        pen -= 11 if letter == " " else np.ptp(columns) + 3
ink = cv2.resize(page[30:, 290:890], None, fx=ZOOM, fy=ZOOM, interpolation=cv2.INTER_CUBIC)
shape = ink.shape
ink = np.clip((ink - 0.45 + 0.05 * smooth_noise(shape, 3, rng)) * 2.5 + 0.5, 0, 1)

y, x = np.ogrid[-1 : 1 : shape[0] * 1j, -1 : 1 : shape[1] * 1j]
inside = 0.82 - (abs(x) ** 3 + abs(y) ** 3) ** (1 / 3) + 0.075 * fractal_noise(shape, 190, rng)
inside = np.minimum(inside, (2.0 - fractal_noise(shape, 120, rng)) / 8) + 0.007 * fractal_noise(shape, 22, rng)
mottle = sum(fractal_noise(shape, grain, rng) * most for grain, most in ((4, 0.022), (25, 0.018), (200, 0.05)))
skin = np.exp((mottle - 0.4 * np.exp(-14 * inside.clip(0)))[..., None] * (1, 1.2, 1.5)) * (208, 170, 118)
skin += (ink * (0.86 + 0.05 * fractal_noise(shape, 30, rng)))[..., None] * ((38, 28, 22) - skin)
ground = 28 + 1.2 * smooth_noise(shape, 2, rng)[..., None]
photograph = ground + np.clip(inside * 260 + 0.5, 0, 1)[..., None] * (skin - ground)
cv2.imwrite(sys.argv[2], photograph.clip(0, 255).astype(np.uint8)[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 88])
