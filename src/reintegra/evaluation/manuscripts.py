"""Measuring `read`: character error, really broken letters, and letters broken by a real fragment's outline."""

import csv
import tempfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from reintegra.errors import reading
from reintegra.evaluation.letters import Rows, calibration_error
from reintegra.images import Box, find_images
from reintegra.letters.frame import BODY
from reintegra.manuscripts.fragment import Fragment
from reintegra.manuscripts.letter import Letter
from reintegra.manuscripts.read import read
from reintegra.manuscripts.view import transformed
from reintegra.models import ModelLike
from reintegra.scrolls.align import align_letters
from reintegra.scrolls.collection import Collection, Split
from reintegra.scrolls.page import ALPHABET
from reintegra.scrolls.tears import WINDOW

UNSEEN_HAND = ("124_004", "4Q393", "f3")
ALIKE = str.maketrans("י", "ו")
NEAR = 0.25 * BODY  # a listed point must lie this close to a found letter's own ink
TEARINGS = 2  # times that the outline is laid over each column, at other places
GROUND = 238  # the white on which the Isaiah scroll is photographed
Reading = Callable[[Any], Fragment]


def measure(data: Path, listed: Path | None, model: ModelLike, segmenter: ModelLike, split: Split) -> dict[str, Rows]:
    collection = Collection(data)
    with tempfile.TemporaryDirectory() as folder:
        corpus = Path(folder) / "corpus.txt"
        corpus.write_text(collection.bible(without="Isa"), "utf-8")
        reader = partial(read, corpus=corpus, model=model, segmenter=segmenter)
        page: Reading = cache(reader)
        pages = {path: ("1Qisaa", str(number)) for number, path in collection.columns(split).items()}
        columns = list(pages)
        if split == "measure":
            pages[collection.fragments()[UNSEEN_HAND[0]][0]] = UNSEEN_HAND[1:]
        errors = [
            {"page": path.stem} | character_errors(page(path), collection.transcription(*name))
            for path, name in pages.items()
        ]
        torn = [case for path in columns for case in _torn(page(path), collection, split, pages[path], reader)]
        tables = {"character_error": errors, "torn_letters": _by_share(torn, as_one=ALIKE)}
        if listed is not None:
            cases = list(_listed(listed, data, page))
            tables["really_broken_letters"] = _by_share([case for _, case in cases]) + [
                _scored(name, [case for image, case in cases if (image == UNSEEN_HAND[0]) == unseen], {})
                for name, unseen in (("Isaiah", False), (UNSEEN_HAND[0], True))
            ]
    return tables


def character_errors(fragment: Fragment, transcription: list[dict[str, str]]) -> dict[str, Any]:
    """Edit distance over the letters of the fullest column, waw and yod as one, as a share of the certain letters.

    An error counts if it falls on a certain letter or between two. Word breaks are not scored.
    """
    truth = [
        (letter.translate(ALIKE), flag == "0")
        for row in transcription
        for letter, flag in zip(row["with_reconstructions"], row["flags"], strict=True)
        if flag != "r" and (letter in ALPHABET or letter == "?")
    ]
    letters, certain = np.array([letter for letter, _ in truth]), np.array([sure for _, sure in truth])
    fullest = np.bincount([line.column for line in fragment.lines for _ in line.letters], minlength=1).argmax()
    found = [letter for line in fragment.lines if line.column == fullest for letter in line.letters]
    row: dict[str, Any] = {
        "certain letters": int(certain.sum()),
        "found outside it": len(fragment.letters) - len(found),
    }
    for name, evidence in (("ink alone", "shape"), ("with language", "probability")):
        guesses = [ranking(letter, evidence, ALIKE)[0][0] for letter in found]
        row[name] = _wrong(guesses, letters, certain) / int(certain.sum())
    return row


def _wrong(guesses: list[str], letters: np.ndarray, certain: np.ndarray) -> int:
    steps = np.arange(len(letters) + 1)
    costs = np.tile(steps, (len(guesses) + 1, 1))
    differs = (np.array(guesses, str)[:, None] != letters) & (letters != "?")
    for i, row in enumerate(differs, 1):
        best = np.r_[i, np.minimum(costs[i - 1, :-1] + row, costs[i - 1, 1:] + 1)]
        costs[i] = np.minimum.accumulate(best - steps) + steps
    wrong, i, j = 0, len(guesses), len(letters)
    while i or j:
        if i and j and costs[i, j] == costs[i - 1, j - 1] + differs[i - 1, j - 1]:
            i, j = i - 1, j - 1
            wrong += differs[i, j] and certain[j]
        elif j and costs[i, j] == costs[i, j - 1] + 1:
            j -= 1
            wrong += certain[j]
        else:
            i -= 1
            wrong += bool(certain[max(j - 1, 0) : j + 1].all())
    return int(wrong)


Case = tuple[Letter | None, str, float]  # what was found, the true letter, and the share of its ink that survives


def _letter_at(fragment: Fragment, point: np.ndarray) -> Letter | None:
    x, y = transformed(point, fragment.scan.view.affine)
    near = Box.sized(x, y, 1, 1).grown(int(NEAR) + 1)
    distances = {
        letter: np.hypot(*(np.argwhere(spot.own)[:, ::-1] + spot.box[:2] - (x, y)).T).min()
        for letter in fragment.letters
        if ((spot := letter.trace.spot).box & near).area
    }
    return min((each for each in distances if distances[each] <= NEAR), key=distances.__getitem__, default=None)


def _listed(path: Path, data: Path, page: Reading) -> Iterator[tuple[str, Case]]:
    images = {image.stem: image for folder in ("isaiah", "qsd") for image in find_images(data / folder)}
    with reading(path), path.open(encoding="utf-8-sig", newline="") as file:
        rows = [
            (row["image"], images[row["image"]], np.array([row["x"], row["y"]], float), row["letter"], row["surviving"])
            for row in csv.DictReader(file, delimiter="\t")
        ]
    for name, image, point, letter, surviving in rows:
        yield name, (_letter_at(page(image), point), letter, float(surviving))


def _torn(
    whole: Fragment, collection: Collection, split: Split, name: tuple[str, ...], reader: Reading
) -> Iterator[Case]:
    """Tear fragments out of a column, at the paper's scale, and read each as a photograph of its own.

    A letter is broken if the tear takes between 5% and 95% of its ink.
    """
    scan, zoom = whole.scan, whole.scan.settings["letter_height"] / WINDOW
    outline = cv2.resize(collection.outline(split).lost * 255, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    inks = [
        (ALPHABET[label], scan.view.to_photograph(np.argwhere(spot.own)[:, ::-1] + spot.box[:2]).round().astype(int))
        for trace, label, _ in align_letters(whole, collection.text(*name))
        if label >= 0 and not (spot := trace.spot).broken
    ]
    whole_box, (height, width) = scan.picture.box, outline.shape
    starts = (Box(n * width // TEARINGS, n * height // TEARINGS, *whole_box[2:]) for n in range(TEARINGS))
    for box in (box for start in starts for box in start.tiles(height, width)):
        gone, cases = outline[: box.height, : box.width], []
        for letter, points in inks:
            inside = points - box[:2]
            if inside.min() >= 0 and (inside < box.shape[::-1]).all():  # a letter that the box cuts is not torn
                kept = gone[inside[:, 1], inside[:, 0]] < 128
                if 0.05 <= kept.mean() <= 0.95:
                    left = inside[kept]
                    cases.append((left[np.abs(left - left.mean(0)).sum(1).argmin()], letter, float(kept.mean())))
        if cases:
            photograph = scan.photograph[box.slices].astype(float)
            fragment = reader((photograph + gone[..., None] / 255 * (GROUND - photograph)).round().astype(np.uint8))
            yield from ((_letter_at(fragment, point), letter, share) for point, letter, share in cases)


def ranking(letter: Letter, evidence: str, as_one: dict[int, int]) -> list[tuple[str, float]]:
    totals: dict[str, float] = {}
    for each in letter.readings:
        name = each.letter.translate(as_one)
        totals[name] = totals.get(name, 0) + getattr(each, evidence)
    return sorted(totals.items(), key=lambda item: -item[1])


def _by_share(cases: list[Case], as_one: dict[int, int] | None = None) -> Rows:
    bins = [(0, 1), (0, 0.25), (0.25, 0.5), (0.5, 0.75), (0.75, 1), (0.25, 0.75)]
    parts = {f"{low:.0%}-{high:.0%} of ink": [case for case in cases if low < case[2] <= high] for low, high in bins}
    return [_scored(name, part, as_one or {}) for name, part in parts.items() if part]


def _scored(name: str, cases: list[Case], as_one: dict[int, int]) -> dict[str, Any]:
    """A letter that was not found is wrong. Calibration is that of the letters found."""
    found = [(letter, truth.translate(as_one)) for letter, truth, _ in cases if letter is not None]
    row: dict[str, Any] = {"letters": name, "count": len(cases), "found": len(found) / len(cases)}
    row["found as broken"] = sum(letter.broken for letter, _ in found) / len(cases)
    for label, evidence in (("ink", "shape"), ("context", "probability")):
        rankings = [(ranking(letter, evidence, as_one), truth) for letter, truth in found]
        places = np.array([[each for each, _ in order].index(truth) for order, truth in rankings])
        confidence = np.array([order[0][1] for order, _ in rankings])
        row |= {f"{label} top-{k}": _interval(int((places < k).sum()), len(cases)) for k in (1, 5)}
        row[f"{label} calibration"] = calibration_error(confidence, places == 0) if found else np.nan
    return row


def _interval(right: int, count: int) -> str:
    """The share, with Wilson's 95% interval."""
    z, share = 1.96, right / count
    middle, half = share + z**2 / (2 * count), z * np.sqrt(share * (1 - share) / count + z**2 / (4 * count**2))
    low, high = (100 * (middle + sign * half) / (1 + z**2 / count) for sign in (-1, 1))
    return f"{share:.1%} ({abs(low):.0f}-{high:.0f})"
