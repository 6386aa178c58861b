"""Running the default letters model."""

from functools import cached_property, lru_cache

import numpy as np

from reintegra.letters.language import Language
from reintegra.letters.mixture import quantised
from reintegra.letters.sampler import Sampler
from reintegra.letters.wiring import Wiring
from reintegra.models import Model
from reintegra.threads import in_parallel

MANNER = 12  # normal variables
MANNER_SPREAD = 0.8  # below 1, letters keep to their usual forms
SPARE = 5  # sketches of each letter beyond those needed
TEMPERATURE = 0.5  # below 1, strokes have cleaner edges


class Reader:
    def __init__(self, model: Model) -> None:
        self.model, self.alphabet = model, model.card.alphabet
        self.wiring = Wiring(**model.card.config["wiring"])
        self.language = Language(model.weights["ngrams"], self.alphabet)

    @cached_property
    def sampler(self) -> Sampler:
        return Sampler(self.wiring, self.model.weights, "decoder.")

    def read(self, planes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each frame, p(letter | ink), (N, letters), and the log odds that it shows writing at all, (N,)."""
        logits = self.model.run("read", planes)[0].astype(np.float64)
        writing = np.logaddexp.reduce(logits[:, :-1], 1)
        return np.exp(logits[:, :-1] - writing[:, None]), writing - logits[:, -1]

    def sketch(
        self, planes: np.ndarray, letters: np.ndarray, manners: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """One frame as each of `letters`: its expected ink, (N, H, W), and the decoder's condition."""
        given = np.zeros((len(letters), MANNER + 1)) if manners is None else np.insert(manners, MANNER, 1, axis=1)
        expected, condition = self.model.run("draw", planes[None], letters.astype(np.int64), given.astype(np.float32))
        return expected, condition.transpose(0, 2, 3, 1)

    def draw(self, planes: np.ndarray, letters: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A completion as each of `letters`, (N, H, W).

        Each letter is sketched in more manners than are needed, and the most legible sketches are inked in.
        """
        pixels, lost = quantised(np, planes[0], self.wiring.levels), planes[1] > 0
        if not len(letters):
            return np.empty((0, *lost.shape), np.float32)
        tried = np.sort(np.r_[letters, np.repeat(np.unique(letters), SPARE)])
        manners = MANNER_SPREAD * rng.standard_normal((len(tried), MANNER))

        def attempt(part: slice) -> tuple[np.ndarray, np.ndarray]:
            sketches, conditions = self.sketch(planes, tried[part], manners[part])
            whole = np.repeat(planes[None], len(sketches), 0)
            whole[:, 0], whole[:, 1] = np.where(lost, sketches > 0.5, planes[0]), 0
            return self.read(whole)[0][np.arange(len(whole)), tried[part]], conditions

        parts = [slice(start, start + 10) for start in range(0, len(tried), 10)]
        legibility, conditions = map(np.concatenate, zip(*in_parallel(attempt, parts), strict=True))
        best = {
            letter: iter(sorted(np.flatnonzero(tried == letter), key=lambda i: -legibility[i])) for letter in letters
        }
        chosen = conditions[[next(best[letter]) for letter in letters]]
        drawn = self.sampler.sample(pixels, lost, chosen, rng, temperature=TEMPERATURE, wanted=lost)
        return np.where(lost, drawn.pixels / 2 + 0.5, planes[0])

    def score(self, inks: np.ndarray, lost: np.ndarray, conditions: np.ndarray) -> np.ndarray:
        """The exact log p(lost pixels | ink, letter) of each of `inks`, given its letter's mannerless condition."""
        pixels, nothing = quantised(np, inks, self.wiring.levels), np.zeros_like(lost)
        return self.sampler.sample(pixels, nothing, conditions, np.random.default_rng(0), wanted=lost).log_likelihood(
            lost
        )


reader_for = lru_cache(maxsize=4)(Reader)
