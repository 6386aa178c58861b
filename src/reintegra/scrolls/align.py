"""Labelling a photographed page by aligning what `read` finds on it with its transcription."""

from typing import NamedTuple

import cv2
import numba
import numpy as np

from reintegra.letters.frame import BODY
from reintegra.letters.language import GAP, encode, right_to_left
from reintegra.manuscripts.fragment import Fragment
from reintegra.manuscripts.scan import Scan, Trace
from reintegra.manuscripts.view import warped
from reintegra.scrolls.page import Page

UNPAIRED = 2.5  # the cost, in nats, of a letter with no partner
LEAST_SCORE = 12  # a run of letters must match this well, in nats, not to be taken for chance


class Aligned(NamedTuple):
    trace: Trace
    label: int  # as in `Page`
    spaced: int


def align_letters(fragment: Fragment, transcription: str) -> list[Aligned]:
    """Every letter found, labelled where it sits in a matching run with no gap beside it.

    A letter need not have been read rightly, or even found in one piece, so the labels include the hard ones.
    """
    alphabet = fragment.alphabet
    symbols = np.r_[GAP, encode(f" {transcription} ", alphabet), GAP]
    places = np.flatnonzero((symbols >= 0) & (symbols < len(alphabet)))
    beside = symbols[places + (-1 if right_to_left(alphabet) else 1)]
    text, spaced = symbols[places], np.where(beside == GAP, -1, beside == len(alphabet))
    found = []
    for line in fragment.lines:
        traces = [letter.trace for letter in line.letters]
        evidence = np.log([0.9 * len(alphabet) * trace.shape + 0.1 for trace in traces])
        partners = _local_alignment(evidence[:, text]).tolist()
        for n in range(len(traces) - 2, 0, -1):
            if partners[n] < 0 <= partners[n - 1] == partners[n + 1] - 1:
                labels = text[[partners[n - 1], partners[n + 1]]]
                if mended := _mended(fragment.scan, traces[n - 1 : n + 2], labels):
                    traces[n - 1 : n + 2] = mended
                    del partners[n]
        following = np.r_[True, np.diff(partners) == 1, True]
        for trace, partner, unbroken in zip(traces, partners, following[:-1] & following[1:], strict=True):
            known = unbroken and partner >= 0
            found.append(Aligned(trace, int(text[partner]) if known else -1, int(spaced[partner]) if known else -1))
    return found


def _mended(scan: Scan, traces: list[Trace], labels: np.ndarray) -> list[Trace] | None:
    """Three traces for two letters: the middle one joins the neighbour that it makes more like its label."""
    first, piece, last = traces
    row = [trace.spot for trace in traces]
    joined = scan.traces([(trace.spot.joined(piece.spot), row) for trace in (first, last)])
    pairs = [
        pair
        for pair, whole in zip(([joined[0], last], [first, joined[1]]), joined, strict=True)
        if whole.spot.box.width < 1.6 * BODY
    ]
    scores = [pair[0].shape[labels[0]] * pair[1].shape[labels[1]] for pair in pairs]
    return pairs[int(np.argmax(scores))] if max(scores, default=0) > 0.01 else None


def align_page(fragment: Fragment, transcription: str) -> Page:
    """Broken letters get no label: they would be taught as whole."""
    view, letters = fragment.scan.view, align_letters(fragment, transcription)
    owner = np.full(view.ink.shape, -1, np.int16)
    for index, letter in enumerate(letters):
        owner[letter.trace.spot.box.slices][letter.trace.spot.own] = index
    faint = (view.ink <= 0.3) & (owner < 0)
    owner[faint] = cv2.dilate(owner, np.ones((3, 3), np.uint8))[faint]
    return Page(
        ink=(view.ink * 255).astype(np.uint8),
        owner=owner,
        labels=np.array([-1 if letter.trace.spot.broken else letter.label for letter in letters], int),
        boxes=np.array([letter.trace.spot.box for letter in letters]),
        lines=np.array([letter.trace.line for letter in letters]),
        spaced=np.array([letter.spaced for letter in letters]),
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
