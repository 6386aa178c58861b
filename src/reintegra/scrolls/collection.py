"""A folder of scroll data, split by column and by hand so that nothing leaks. See docs/training.md."""

import csv
import lzma
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import numpy as np

from reintegra.errors import ReintegraError, reading
from reintegra.images import find_images, open_picture
from reintegra.models import ModelLike, load_model
from reintegra.scrolls.align import align_column
from reintegra.scrolls.fonts import load_fonts, write_page
from reintegra.scrolls.page import Page
from reintegra.scrolls.tears import Outline

Split = Literal["train", "calibrate", "measure"]
HELD_OUT_HAND = "4Q416jan"
CALIBRATE = {16, 44}
MEASURE = {9, 26, 47}
NEVER_TRAINED_ON = CALIBRATE | MEASURE | {1, 5, 6, 8, 12, 31, 53}


class Collection:
    def __init__(self, folder: Path, spotter: ModelLike = None) -> None:
        self.folder, self.spotter = folder, spotter

    def columns(self, split: Split) -> dict[int, Path]:
        paths = find_images(self.folder / "isaiah", "col_[0-9][0-9].*")
        columns = {int(path.stem[4:]): path for path in paths}
        wanted = {"train": set(columns) - NEVER_TRAINED_ON, "calibrate": CALIBRATE, "measure": MEASURE}[split]
        if not wanted & set(columns):
            raise ReintegraError(f"{self.folder / 'isaiah'}: has no col_NN image to {split} on")
        return {number: path for number, path in columns.items() if number in wanted}

    def aligned(self, split: Split) -> list[Page]:
        """The Isaiah columns, model-labelled."""
        spotter = load_model(self.spotter, "spotting")
        lines = [row for row in self._table("dss_lines") if row["scroll"] == "1Qisaa"]
        pages = []
        for number, path in self.columns(split).items():
            text = " ".join(row["extant"] for row in lines if row["fragment"] == str(number))
            pages.append(align_column(open_picture(path), text, spotter))
        return pages

    def synthetic(self, split: Split, count: int) -> list[Page]:
        fonts = load_fonts(self.folder / "fonts")
        hands = [glyphs for name, glyphs in fonts.items() if (name == HELD_OUT_HAND) == (split != "train")]
        if not hands:
            raise ReintegraError(f"{self.folder / 'fonts'}: has no font to {split} on")
        return [write_page(hands, np.random.default_rng(seed)) for seed in range(count)]

    def outline(self, split: Split) -> Outline:
        return Outline(self.folder / "outlines" / ("P976-Fg004.png" if split == "measure" else "P976-Fg001.png"))

    def bible(self) -> str:
        return "\n".join(row["text"] for row in self._table("wlc_verses"))

    def _table(self, name: str) -> Iterator[dict[str, str]]:
        path = self.folder / "text" / f"{name}.tsv.xz"
        with reading(path), lzma.open(path, "rt", encoding="utf-8-sig", newline="") as file:
            yield from csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
