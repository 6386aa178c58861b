"""Where the default letters model's examples come from: scroll data, folders of letters, or one page."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from reintegra.errors import ReintegraError
from reintegra.letters.language import count_ngrams, read_text
from reintegra.scrolls.collection import Collection, Split
from reintegra.scrolls.cuttings import cut_letters, letter_folders
from reintegra.scrolls.fonts import font_of
from reintegra.scrolls.hands import write_pages
from reintegra.scrolls.page import ALPHABET, Page
from reintegra.scrolls.tears import Outline
from reintegra.training.course import Course
from reintegra.training.letters.course import LettersCourse, LettersRecipe, Script

FEWEST_TO_CALIBRATE = 200  # letters


@dataclass(frozen=True, kw_only=True)
class ScrollsRecipe(LettersRecipe):
    teacher: str | None = "hebrew"  # the model that labels the real columns; with none, fonts alone are used

    def course(self, data: Path) -> Course:
        collection = Collection(data, self.teacher)

        def pages(split: Split, count: int) -> tuple[list[Page], list[Page]]:
            real, fonts = collection.aligned(split) if self.teacher else [], collection.fonts(split)
            if real and split == "train":  # the scribes' own forms, in other pens and a random order
                fonts += [font_of(real, len(ALPHABET), np.random.default_rng(0))] * (len(fonts) // 2)
            return real, write_pages(fonts, count)

        training, calibration = pages("train", self.synthetic_pages), pages("calibrate", 40)
        ngrams = count_ngrams(collection.bible(), ALPHABET)
        return LettersCourse(self, Script(ALPHABET, training, calibration, ngrams, collection.outline("train")))


@dataclass(frozen=True, kw_only=True)
class CropsRecipe(LettersRecipe):
    """A folder for each letter. The last tenth of each, by name, is kept to calibrate on, if that is enough."""

    real: float = 0.8
    synthetic_pages: int = 300
    alphabet: str = ""  # by default, the folders' names
    corpus: str | None = None

    def course(self, data: Path) -> Course:
        folders = letter_folders(data)
        alphabet = self.alphabet or "".join(folders)
        letters = cut_letters(folders, alphabet)
        if len(letters) < 2:
            raise ReintegraError(
                f"{data}: needs a folder of crops for each of two or more letters, named by its letter"
            )
        spare = [len(pages) // 10 for pages in letters]
        splits = [
            len(pages) - each * (sum(spare) >= FEWEST_TO_CALIBRATE) for pages, each in zip(letters, spare, strict=True)
        ]
        training = [page for pages, split in zip(letters, splits, strict=True) for page in pages[:split]]
        held_out = [page for pages, split in zip(letters, splits, strict=True) for page in pages[split:]]
        return self.course_on(alphabet, training, held_out)

    def course_on(self, alphabet: str, real: list[Page], held_out: list[Page]) -> Course:
        synthetic = write_pages([font_of(real, len(alphabet), np.random.default_rng(0))], self.synthetic_pages)
        ngrams = count_ngrams(read_text(self.corpus, alphabet), alphabet) if self.corpus else None
        return LettersCourse(self, Script(alphabet, (real, synthetic), (held_out, []), ngrams, Outline.invented()))
