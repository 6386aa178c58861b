"""Labelling a photographed column by aligning the spotter's letters with its transcription."""

import cv2
import numba
import numpy as np

from reintegra.images import Picture
from reintegra.letters.ink import page_ink, tones
from reintegra.letters.spotting import spot_letters
from reintegra.models import Model
from reintegra.scrolls.fonts import ORDINARY
from reintegra.scrolls.page import ALPHABET, BODY, Page

GAP = 2.5  # the cost, in nats, of a letter with no partner
LEAST_SCORE = 12  # a run of letters must match this well, in nats, not to be taken for chance


def align_column(picture: Picture, transcription: str, spotter: Model) -> Page:
    """A letter gets the transcription's label when it sits in a matching run with no gap beside it.

    The spotter need not have read it rightly, so the labels include the letters that it finds hard.
    """
    samples = picture.pixels.read(picture.box)
    ink, height = page_ink(tones(picture, samples))
    ink, photograph = (
        cv2.resize(each, None, fx=BODY / height, fy=BODY / height, interpolation=cv2.INTER_AREA)
        for each in (ink, picture.to_srgb(samples))
    )
    spots = spot_letters(ink, spotter)
    text = np.array([ALPHABET.index(letter) for letter in transcription if letter in ALPHABET], int)
    labels, lines = np.full(len(spots.boxes), -1), np.zeros((len(spots.boxes), 2))
    for chain in _chains(spots.boxes):
        evidence = np.log(0.9 * len(ALPHABET) * spots.probabilities[chain] + 0.1)
        partners = _local_alignment(evidence[:, text])
        unbroken = np.r_[True, np.diff(partners) == 1] & np.r_[np.diff(partners) == 1, True] & (partners >= 0)
        labels[chain[unbroken]] = text[partners[unbroken]]
        ordinary = chain[np.isin(labels[chain], [ALPHABET.index(letter) for letter in ORDINARY])]
        if not ordinary.size:
            labels[chain] = -1
            continue
        distance = np.abs(spots.boxes[chain, None, 0] - spots.boxes[ordinary, 0])
        lines[chain] = np.median(spots.boxes[ordinary[distance.argsort(1)[:, :5]]][..., 1::2], 1)
    return Page((ink * 255).astype(np.uint8), spots.owner, labels, spots.boxes, lines, photograph)


def _chains(boxes: np.ndarray) -> list[np.ndarray]:
    """Runs of letters that follow each other along a line, right to left."""
    chains: list[list[int]] = []
    ends: list[tuple[float, float]] = []  # where each chain has got to
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    for letter in np.argsort(-centres[:, 0]):
        x, y = centres[letter]
        across, down = np.abs(np.reshape(ends, (-1, 2)) - (x, y)).T
        cost = np.where((across < 4 * BODY) & (down < BODY), down + 0.15 * across, np.inf)
        if np.isfinite(cost).any():
            best = int(cost.argmin())
            chains[best].append(letter)
            ends[best] = x, 0.7 * ends[best][1] + 0.3 * y
        else:
            chains.append([letter])
            ends.append((x, y))
    return [np.array(chain) for chain in chains if len(chain) > 4]


@numba.njit(cache=True)  # not `compiled`: the trace back needs exact sums
def _local_alignment(match: np.ndarray) -> np.ndarray:
    """Smith-Waterman. For each row of `match` (spots, text), its place in the text, or -1."""
    score = np.zeros((match.shape[0] + 1, match.shape[1] + 1))
    for i, j in np.ndindex(match.shape):
        score[i + 1, j + 1] = max(0, score[i, j] + match[i, j], score[i, j + 1] - GAP, score[i + 1, j] - GAP)
    partners = np.full(len(match), -1)
    i, j = divmod(score.argmax(), score.shape[1])
    if score[i, j] >= LEAST_SCORE:
        while score[i, j] > 0:
            if score[i, j] == score[i - 1, j - 1] + match[i - 1, j - 1]:
                i, j = i - 1, j - 1
                partners[i] = j
            elif score[i, j] == score[i - 1, j] - GAP:
                i -= 1
            else:
                j -= 1
    return partners
