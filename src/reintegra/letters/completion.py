"""The result of `complete`."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

import reintegra
from reintegra.images import Bundle
from reintegra.images.picture import InMemory
from reintegra.images.tags import restored
from reintegra.letters.crop import Crop
from reintegra.models import Model
from reintegra.outputs import check_writable

READINGS_VERSION = 1
DECIDED = 0.3  # the least probability of the best shape at which the ink is said to point to a letter
EXCLUDED = 0.01  # the least likely shapes are excluded, up to this much probability together


@dataclass(frozen=True)
class Reading:
    letter: str
    probability: float  # shape and language together
    shape: float  # from the ink alone, all letters being equally likely
    language: float  # from the context alone


@dataclass(frozen=True, eq=False)
class Sample:
    image: np.ndarray = field(repr=False)  # the crop, completed
    letter: str
    log_likelihood: float  # nats
    ink: np.ndarray = field(repr=False)  # (H, W), 0 to 1


@dataclass(frozen=True)
class Drawing:
    """Completions as a network draws them, covering the crop."""

    inks: np.ndarray  # (samples, h, w)
    letters: np.ndarray  # (samples,)
    log_likelihoods: np.ndarray
    expected: np.ndarray  # (h, w)


def combined(shape: np.ndarray, language: np.ndarray) -> np.ndarray:
    return shape * language / (shape @ language)


def ranked(alphabet: str, shape: np.ndarray, language: np.ndarray) -> list[Reading]:
    columns = (each.tolist() for each in (combined(shape, language), shape, language))
    return sorted(map(Reading, alphabet, *columns), key=lambda reading: -reading.probability)


def too_little(readings: list[Reading]) -> bool:
    return max(reading.shape for reading in readings) < DECIDED


@dataclass(frozen=True, eq=False)
class Completion:
    """Its pictures are drawn when first asked for."""

    readings: list[Reading]  # the whole alphabet, best first
    crop: Crop = field(repr=False)
    model: Model = field(repr=False)
    settings: dict[str, Any] = field(repr=False)
    draw: Callable[[], Drawing] = field(repr=False)

    @cached_property
    def _drawing(self) -> Drawing:
        return self.draw()

    @cached_property
    def samples(self) -> list[Sample]:
        """Most likely first."""
        drawing, alphabet = self._drawing, self.settings["alphabet"]
        order = np.argsort(-drawing.log_likelihoods, kind="stable")
        inks = [self.crop.enlarged(drawing.inks[index], strokes=True) for index in order]
        return [
            Sample(image, alphabet[drawing.letters[index]], float(drawing.log_likelihoods[index]), ink)
            for index, image, ink in zip(order, self.crop.painted(np.array(inks)), inks, strict=True)
        ]

    @cached_property
    def ink(self) -> np.ndarray:
        """(H, W): how probable ink is at each lost pixel."""
        return self.crop.enlarged(self._drawing.expected, strokes=False) * self.crop.lost

    @cached_property
    def mean(self) -> np.ndarray:
        """The crop with the expected ink in its loss."""
        return self.crop.painted(self.ink[None])[0]

    @property
    def undecided(self) -> bool:
        """Too little survives to tell."""
        return too_little(self.readings)

    @property
    def excluded(self) -> list[str]:
        """The letters that the ink rules out, in alphabetical order."""
        unlikely = sorted(self.readings, key=lambda reading: reading.shape)
        count = int((np.cumsum([reading.shape for reading in unlikely]) <= EXCLUDED).sum())
        return sorted(reading.letter for reading in unlikely[:count])

    @property
    def record(self) -> dict[str, Any]:
        return {
            "format": "reintegra-readings",
            "version": READINGS_VERSION,
            "software": f"Reintegra {reintegra.__version__}",
            "model": {"name": self.model.name, "sha256": self.model.sha256},
            **self.settings,
            "undecided": self.undecided,
            "excluded": self.excluded,
            "readings": [vars(reading) for reading in self.readings],
            "samples": [{"letter": each.letter, "log_likelihood": each.log_likelihood} for each in self.samples],
        }

    def save(self, folder: str | os.PathLike[str], *, force: bool = False) -> dict[str, Path]:
        """Write the readings, the sheet, the mean and every sample. Returns the files by role."""
        from reintegra.letters.sheet import draw_sheet

        source, folder = self.crop.picture, Path(folder)
        fits_png = source.pixels.dtype in (np.uint8, np.uint16) and source.metadata.space in ("grey", "RGB")
        suffix = "png" if fits_png and not source.metadata.extra_samples and source.pixels.shape[2] < 5 else "tif"
        images = {"mean": self.mean} | {f"sample-{n:02}": each.image for n, each in enumerate(self.samples, 1)}
        paths = {"readings": folder / "readings.json", "sheet": folder / "sheet.png"}
        paths |= {name: folder / f"{name}.{suffix}" for name in images}
        for path in paths.values():
            check_writable(path, inputs=[source.path, self.crop.mask_path], force=force)
        metadata = restored(source.metadata)
        with Bundle() as bundle:
            bundle.json(paths["readings"], self.record)
            bundle.picture(paths["sheet"], draw_sheet(self))
            for name, image in images.items():
                bundle.picture(paths[name], replace(source, pixels=InMemory(image), metadata=metadata))
        return paths
