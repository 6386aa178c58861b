"""A page whose letters are known: drawn from fonts, aligned with a transcription, or cut out and named."""

from dataclasses import dataclass

import numpy as np

ALPHABET = "".join(map(chr, range(0x5D0, 0x5EB)))  # Hebrew, final forms included


@dataclass(frozen=True)
class Page:
    ink: np.ndarray  # (H, W) uint8, 255 for ink
    owner: np.ndarray  # (H, W) int16: the index of the letter that the ink belongs to, or -1
    labels: np.ndarray  # (N,) indices into the alphabet, or -1 where the letter is not known
    boxes: np.ndarray  # (N, 4) left, top, right, bottom
    lines: np.ndarray  # (N, 2) the rows between which ordinary letters lie, beside each letter
    spaced: np.ndarray  # (N,) whether a word break lies to the letter's right: 1, 0, or -1 if that is not known
    photograph: np.ndarray | None = None  # (H, W, 3) uint8, for real pages
    is_crop: bool = False  # one letter, as somebody cut it out
