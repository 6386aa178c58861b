"""Letters that somebody has cut out and sorted into folders, one for each letter."""

import logging
import unicodedata
from pathlib import Path

import cv2
import numpy as np

from reintegra.errors import ReintegraError
from reintegra.images import find_images, open_picture
from reintegra.letters.crop import open_crop
from reintegra.letters.frame import BODY
from reintegra.letters.language import plain
from reintegra.scrolls.page import Page

MOST_LETTERS = 48


def letter_folders(folder: Path) -> dict[str, list[Path]]:
    """The images of each letter. Empty unless every folder of images in `folder` is named by one letter."""
    found: dict[str, list[Path]] = {}
    for path in find_images(folder):
        parts = path.relative_to(folder).parts
        name = "".join(each for each in plain(parts[0]).strip() if not unicodedata.combining(each))
        if len(parts) > 1:
            found.setdefault(name, []).append(path)
    named = {name: paths for name, paths in sorted(found.items()) if len(name) == 1 and name.isalpha()}
    if len(named) > len(found) / 2 and (others := found.keys() - named.keys()):
        raise ReintegraError(f"{folder / min(others)}: a folder of letters is named by its one letter")
    if len(named) > MOST_LETTERS:
        raise ReintegraError(f"{folder}: has {len(named)} letters; the limit is {MOST_LETTERS}")
    return named if len(named) == len(found) else {}


def cut_letters(folders: dict[str, list[Path]], alphabet: str) -> list[list[Page]]:
    """For each folder, its letters as pages. Crops differ in scale, so each takes its letter's typical height."""
    inks = {letter: [ink for path in paths if (ink := _ink(path)) is not None] for letter, paths in folders.items()}
    heights = {letter: float(np.median([len(ink) for ink in each])) for letter, each in inks.items() if each}
    usual = np.median(list(heights.values()) or [1])
    return [
        [_page(ink, alphabet.index(letter), BODY * float(np.clip(height / usual, 0.55, 2))) for ink in inks[letter]]
        for letter, height in heights.items()
    ]


def _ink(path: Path) -> np.ndarray | None:
    try:
        picture = open_picture(path)
        crop = open_crop(picture, np.zeros(picture.box.shape, bool))
    except ReintegraError as error:
        logging.getLogger(__name__).warning("Skipping %s", error)
        return None
    return (crop.ink * 255).astype(np.uint8)


def _page(ink: np.ndarray, label: int, height: float) -> Page:
    """The letter owns the ink that reaches the middle of its crop; the rest is its neighbours'."""
    zoom = min(height / ink.shape[0], 2 * BODY / ink.shape[1]) * 1.5  # kept larger, and so sharper, than a page
    size = np.maximum(np.multiply(ink.shape[::-1], zoom).round().astype(int), 4).tolist()
    ink = cv2.resize(ink, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)
    _, blots = cv2.connectedComponents((ink > 100).view(np.uint8))
    middle = blots[size[1] // 5 : size[1] - size[1] // 5, size[0] // 5 : size[0] - size[0] // 5]
    own = cv2.dilate((np.isin(blots, middle) & (blots > 0)).view(np.uint8), np.ones((3, 3), np.uint8))
    line = size[1] / 2 + 1.5 * BODY * np.array([[-0.5, 0.5]])
    owner, box = own.astype(np.int16) - 1, np.array([[0, 0, *size]])
    return Page(ink, owner, np.array([label]), box, line, np.array([-1]), is_crop=True)
