"""The detector against a top-hat filter, on real scratch shapes laid over paintings."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np

from reintegra.evaluation.paintings import Rows, images_in
from reintegra.images import open_mask, open_picture
from reintegra.models import ModelLike
from reintegra.paintings.detection import detect
from reintegra.paintings.marks import cut_marks, lay_marks

SIZE = 256


def _score(found: Iterable[np.ndarray], truth: np.ndarray) -> dict[str, float]:
    """Pooled over all pixels."""
    marked = np.array(list(found))
    hits, marks, true = (int(each.sum()) for each in (marked & truth, marked, truth))
    return {"F1": 2 * hits / (marks + true), "precision": hits / max(marks, 1), "recall": hits / true}


def scratches(folder: Path, marks: Sequence[Path], model: ModelLike) -> Rows:
    """The filter gets the best of its sizes, polarities and thresholds on these very images; we get defaults."""
    sheets, rng = [open_mask(path, open_picture(path)).array() for path in marks], np.random.default_rng(0)
    images, covers = [], []
    for index, path in enumerate(images_in(folder)):
        image = open_picture(path).preview(short_side=SIZE)[:SIZE, :SIZE] / np.float32(255)
        covers.append(cut_marks(sheets[index % len(sheets)], SIZE, rng))
        images.append((lay_marks(image, covers[-1], rng) * 255).round().astype(np.uint8))
    truth = np.array(covers) > 0.5

    filters: Rows = []
    for size in (5, 7, 9, 13, 19):
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size, size))
        light, dark = (
            np.array([cv2.morphologyEx(image, kind, disc).max(2) for image in images])
            for kind in (cv2.MORPH_TOPHAT, cv2.MORPH_BLACKHAT)
        )
        for name, response in (("light", light), ("dark", dark), ("light and dark", np.maximum(light, dark))):
            filters += [
                {"method": f"top-hat: {name}, {size} px, over {level}"} | _score(response > level, truth)
                for level in range(20, 170, 10)
            ]
    ours = _score((detect(image, model=model) for image in images), truth)
    return [max(filters, key=lambda row: row["F1"]), {"method": "detect"} | ours]
