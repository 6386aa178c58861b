"""A page whose letters are known, whether drawn from fonts or aligned with a transcription."""

from dataclasses import dataclass

import numpy as np

ALPHABET = "".join(map(chr, range(0x5D0, 0x5EB)))  # Hebrew, final forms included
BODY = 20  # pages are scaled so that an ordinary letter is about this many pixels tall


@dataclass(frozen=True)
class Page:
    ink: np.ndarray  # (H, W) uint8, 255 for ink
    owner: np.ndarray  # (H, W) int16: the index of the letter that the ink belongs to, or -1
    labels: np.ndarray  # (N,) indices into the alphabet, or -1 where the letter is not known
    boxes: np.ndarray  # (N, 4) left, top, right, bottom
    lines: np.ndarray  # (N, 2) the rows between which ordinary letters lie, beside each letter
    photograph: np.ndarray | None = None  # (H, W, 3) uint8, for real pages
