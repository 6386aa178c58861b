"""A folder of scroll data, split by column and by hand so that nothing leaks. See docs/training.md."""

import csv
import lzma
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Literal

from reintegra.errors import ReintegraError, reading
from reintegra.images import find_images
from reintegra.manuscripts.read import read
from reintegra.models import ModelLike
from reintegra.scrolls.align import align_page
from reintegra.scrolls.fonts import Font, load_fonts
from reintegra.scrolls.page import Page
from reintegra.scrolls.spelling import spelt_fully
from reintegra.scrolls.tears import Outline

Split = Literal["train", "calibrate", "measure"]
HELD_OUT_HAND = "4Q416jan"
CALIBRATE = {16, 44}
MEASURE = {9, 26, 47}
NEVER_TRAINED_ON = CALIBRATE | MEASURE | {1, 5, 6, 8, 12, 31, 53}


class Collection:
    def __init__(self, folder: Path, teacher: ModelLike = None) -> None:
        """`teacher` is the letters model that labels the real columns."""
        self.folder, self.teacher = folder, teacher

    def columns(self, split: Split) -> dict[int, Path]:
        paths = find_images(self.folder / "isaiah", "col_[0-9][0-9].*")
        columns = {int(path.stem[4:]): path for path in paths}
        wanted = {"train": set(columns) - NEVER_TRAINED_ON, "calibrate": CALIBRATE, "measure": MEASURE}[split]
        if not wanted & set(columns):
            raise ReintegraError(f"{self.folder / 'isaiah'}: has no col_NN image to {split} on")
        return {number: path for number, path in columns.items() if number in wanted}

    def aligned(self, split: Split) -> list[Page]:
        """The Isaiah columns, model-labelled."""
        return [
            align_page(read(path, model=self.teacher, rotate=0), self.text("1Qisaa", str(number)))
            for number, path in self.columns(split).items()
        ]

    def transcription(self, scroll: str, fragment: str) -> list[dict[str, str]]:
        return [row for row in self._lines if (row["scroll"], row["fragment"]) == (scroll, fragment)]

    def text(self, scroll: str, fragment: str) -> str:
        return "\n".join(row["extant"] for row in self.transcription(scroll, fragment))

    def fonts(self, split: Split) -> list[Font]:
        fonts = load_fonts(self.folder / "fonts")
        if hands := [font for name, font in fonts.items() if (name == HELD_OUT_HAND) == (split != "train")]:
            return hands
        raise ReintegraError(f"{self.folder / 'fonts'}: has no font to {split} on")

    def fragments(self) -> dict[str, tuple[Path, Path, Path]]:
        """The labelled fragments by name: each one's photograph, ink mask and support mask."""
        folder = self.folder / "qsd"
        names = [path.name.removesuffix("_ink.png") for path in find_images(folder, "*_ink.png")]
        return {n: (folder / f"{n}.jpg", folder / f"{n}_ink.png", folder / f"{n}_parchment.png") for n in names}

    def outline(self, split: Split) -> Outline:
        return Outline.from_file(
            self.folder / "outlines" / ("P976-Fg004.png" if split == "measure" else "P976-Fg001.png")
        )

    def bible(self, without: str = "") -> str:
        """Twice over: as it is received, and as a Qumran scribe might spell it. `without` leaves a book out."""
        text = "\n".join(row["text"] for row in self._table("wlc_verses") if not without or row["book"] != without)
        return f"{text}\n{spelt_fully(text)}"

    @cached_property
    def _lines(self) -> list[dict[str, str]]:
        return list(self._table("dss_lines"))

    def _table(self, name: str) -> Iterator[dict[str, str]]:
        path = self.folder / "text" / f"{name}.tsv.xz"
        with reading(path), lzma.open(path, "rt", encoding="utf-8-sig", newline="") as file:
            yield from csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
