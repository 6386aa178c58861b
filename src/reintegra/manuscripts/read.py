"""`read`."""

import logging
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np

from reintegra.errors import ReintegraError, check_number
from reintegra.images import ImageLike, open_mask, open_picture
from reintegra.letters.default import reader_for
from reintegra.letters.frame import BODY
from reintegra.letters.language import right_to_left
from reintegra.manuscripts.alto import read_baselines
from reintegra.manuscripts.fragment import Fragment
from reintegra.manuscripts.lines import find_lines, follow_lines
from reintegra.manuscripts.scan import Scan
from reintegra.manuscripts.surface import photograph_of, segment
from reintegra.manuscripts.view import transformed, upright
from reintegra.models import ModelLike, load_model

LARGEST_PHOTOGRAPH = 200_000_000  # pixels


def read(
    photo: ImageLike,
    *,
    ink: ImageLike | None = None,
    lost: ImageLike | None = None,
    corpus: str | os.PathLike[str] | None = None,
    model: ModelLike = None,
    seed: int = 0,
    lines: str | os.PathLike[str] | None = None,
    rotate: float | None = None,
    segmenter: ModelLike = None,
    progress: Callable[[float], None] | None = None,
) -> Fragment:
    """Find the lines and letters in the photograph of a fragment or column, and rank the readings of each letter.

    `ink` and `lost` are masks, white for what they name, to use in place of those that would be found.
    `corpus` is a UTF-8 text file to take the language from. `lines` is an ALTO file whose lines to read.
    `rotate` is how many degrees clockwise the photograph must turn to be upright, if that is not to be found.
    """
    report = progress or (lambda share: None)
    check_number("seed", seed, 0, 2**63)
    if rotate is not None:
        check_number("rotate", rotate, -360, 360, whole=False)
    models = {"reader": load_model(model, "letters"), "segmenter": load_model(segmenter, "segmentation")}
    if "spot" not in models["reader"].card.graphs:
        raise ReintegraError(f"{models['reader'].path}: only completes crops, and cannot find the letters of a page")
    reader, picture = reader_for(models["reader"]), open_picture(photo)
    if picture.box.area > LARGEST_PHOTOGRAPH:
        raise ReintegraError(f"{picture.name}: is past the limit of {LARGEST_PHOTOGRAPH:,} pixels; cut it into columns")
    language = reader.language(corpus)
    masks = {role: open_mask(mask, picture) for role, mask in (("ink", ink), ("lost", lost)) if mask is not None}
    if "ink" in masks and masks["ink"].area > picture.box.area / 2:
        raise ReintegraError(f"{masks['ink'].name}: marks most of the photograph as ink; make the ink white on black")
    blocks = None if lines is None else read_baselines(Path(lines), picture)
    given_ink, given_lost = (masks[role].array() if role in masks else None for role in ("ink", "lost"))

    photograph = photograph_of(picture, given_lost)
    report(0.1)
    surface = segment(photograph, models["segmenter"], given_ink, given_lost)
    report(0.45)
    view, spots = upright(surface, models["reader"], rotate)
    report(0.7)
    if blocks is None:
        columns = find_lines(spots, view.lost, right_to_left(reader.alphabet))
    else:
        rows = iter(follow_lines(spots, [transformed(line, view.affine) for block in blocks for line in block]))
        columns = [[next(rows) for _ in block] for block in blocks]
    inputs = {"photograph": picture.path} | {role: mask.path for role, mask in masks.items()}
    inputs |= {role: Path(path) for role, path in (("corpus", corpus), ("lines", lines)) if path is not None}
    settings = {
        "models": {role: {"name": each.name, "sha256": each.sha256} for role, each in models.items()},
        "seed": int(seed),
        "rotate": float(view.angle),
        "letter_height": float(np.round(BODY / view.zoom, 1)),
    }
    scan = Scan(picture, photograph, surface, view, reader, language, inputs, settings)
    traces = iter(scan.traces([(spot, row) for column in columns for row in column for spot in row]))
    fragment = Fragment(scan, [[[next(traces) for _ in row] for row in column] for column in columns])
    if not fragment.letters:
        logging.getLogger(__name__).warning("%s: no writing was found", picture.name)
    report(1)
    return fragment
