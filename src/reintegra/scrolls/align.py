"""Labelling a photographed page by aligning what `read` finds on it with its transcription."""

import cv2
import numba
import numpy as np

from reintegra.letters.language import GAP, encode, right_to_left
from reintegra.manuscripts.fragment import Fragment
from reintegra.manuscripts.letter import Letter
from reintegra.manuscripts.view import warped
from reintegra.scrolls.page import Page

UNPAIRED = 2.5  # the cost, in nats, of a letter with no partner
LEAST_SCORE = 12  # a run of letters must match this well, in nats, not to be taken for chance


def align_letters(fragment: Fragment, transcription: str) -> dict[Letter, tuple[int, int]]:
    """The letters that sit in a matching run with no gap beside them: each one's label, and `Page.spaced`.

    A letter need not have been read rightly, so the labels include the letters that the model finds hard.
    """
    alphabet = fragment.alphabet
    symbols = np.r_[GAP, encode(f" {transcription} ", alphabet), GAP]
    places = np.flatnonzero((symbols >= 0) & (symbols < len(alphabet)))
    beside = symbols[places + (-1 if right_to_left(alphabet) else 1)]
    text, spaced = symbols[places], np.where(beside == GAP, -1, beside == len(alphabet))
    found: dict[Letter, tuple[int, int]] = {}
    for line in fragment.lines:
        evidence = np.log([0.9 * len(alphabet) * letter.trace.shape + 0.1 for letter in line.letters])
        partners = _local_alignment(evidence[:, text])
        unbroken = np.r_[True, np.diff(partners) == 1] & np.r_[np.diff(partners) == 1, True] & (partners >= 0)
        found |= {line.letters[n]: (int(text[partners[n]]), int(spaced[partners[n]])) for n in np.flatnonzero(unbroken)}
    return found


def align_page(fragment: Fragment, transcription: str) -> Page:
    """Broken letters get no label: they would be taught as whole."""
    view, letters, found = fragment.scan.view, fragment.letters, align_letters(fragment, transcription)
    owner = np.full(view.ink.shape, -1, np.int16)
    for index, letter in enumerate(letters):
        owner[letter.trace.spot.box.slices][letter.trace.spot.own] = index
    faint = (view.ink <= 0.3) & (owner < 0)
    owner[faint] = cv2.dilate(owner, np.ones((3, 3), np.uint8))[faint]
    known = [(-1, -1) if letter.broken else found.get(letter, (-1, -1)) for letter in letters]
    labels, spaced = np.array(known, int).reshape(-1, 2).T
    return Page(
        ink=(view.ink * 255).astype(np.uint8),
        owner=owner,
        labels=labels,
        boxes=np.array([letter.trace.spot.box for letter in letters]),
        lines=np.array([letter.trace.line for letter in letters]),
        spaced=spaced,
        photograph=warped(fragment.scan.photograph, view.affine, view.ink.shape, outside=255),
    )


@numba.njit(cache=True)  # not `compiled`: the trace back needs exact sums
def _local_alignment(match: np.ndarray) -> np.ndarray:
    """Smith-Waterman. For each row of `match` (spots, text), its place in the text, or -1."""
    score = np.zeros((match.shape[0] + 1, match.shape[1] + 1))
    for i, j in np.ndindex(match.shape):
        score[i + 1, j + 1] = max(0, score[i, j] + match[i, j], score[i, j + 1] - UNPAIRED, score[i + 1, j] - UNPAIRED)
    partners = np.full(len(match), -1)
    i, j = divmod(score.argmax(), score.shape[1])
    if score[i, j] >= LEAST_SCORE:
        while score[i, j] > 0:
            if score[i, j] == score[i - 1, j - 1] + match[i - 1, j - 1]:
                i, j = i - 1, j - 1
                partners[i] = j
            elif score[i, j] == score[i - 1, j] - UNPAIRED:
                i -= 1
            else:
                j -= 1
    return partners
