"""The picture that `complete` writes."""

import unicodedata

import cv2
import numpy as np

from reintegra.letters.completion import Completion
from reintegra.sheets import Cell, lay_out, tinted

SIDE = 170
MOST_READINGS, MOST_SAMPLES = 4, 5
LOSS = (214, 222, 232)


def letter_name(letter: str) -> str:
    """Such as "final mem". It can be printed and drawn where the letter itself has no font."""
    return unicodedata.name(letter, letter).rpartition("LETTER ")[2].lower()


def draw_sheet(completion: Completion) -> np.ndarray:
    crop = completion.crop
    zoom = SIDE / max(crop.lost.shape)

    def shown(values: np.ndarray) -> np.ndarray:
        size = [max(1, round(extent * zoom)) for extent in crop.lost.shape[::-1]]
        return cv2.resize(values, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR)

    mean = completion.mean.reshape(crop.samples.shape)
    tones = crop.picture.to_srgb(mean).astype(np.float32)
    if tones.max() < 100:  # a dim infrared photograph, or one that uses few of its bits
        values = crop.picture.to_values(mean)[..., : crop.picture.colours].mean(2)
        tones = np.dstack([cv2.normalize(values, values, 0, 255, cv2.NORM_MINMAX)] * 3)
    lost, surviving = shown(crop.lost.astype(np.float32)), shown(tones)

    def with_ink(ink: np.ndarray) -> np.ndarray:
        added = shown((ink * crop.lost).astype(np.float32)) / np.maximum(lost, 1e-3)
        return tinted(surviving, lost, tinted(np.array(LOSS), added))

    rows: list[list[Cell]] = [
        [(with_ink(~crop.lost), "What survives"), (with_ink(completion.ink), "Where ink is probable")]
    ]
    for reading in completion.readings[:MOST_READINGS]:
        drawn = [sample for sample in completion.samples if sample.letter == reading.letter][:MOST_SAMPLES]
        if drawn:
            text = f"{letter_name(reading.letter)}  {reading.probability:.0%}\n\nshape  {reading.shape:.0%}"
            cells: list[Cell] = [(with_ink(each.ink), f"log p  {each.log_likelihood:.0f}") for each in drawn]
            rows.append([(None, f"{text}\nlanguage  {reading.language:.0%}"), *cells])
    verdict = "Too little survives to tell. " if completion.undecided else ""
    return lay_out(rows, f"{verdict}Red ink is added; pale blue is lost.")
