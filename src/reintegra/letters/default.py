"""Running the default letters model."""

from functools import cached_property, lru_cache

import numpy as np

from reintegra.letters.language import Language
from reintegra.letters.mixture import quantised
from reintegra.letters.sampler import Sampler
from reintegra.letters.wiring import Wiring
from reintegra.models import Model

TEMPERATURE = 0.7  # below 1, samples have fewer stray specks; likelihoods are still the model's own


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

    def sketch(self, planes: np.ndarray, letters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """One frame as each of `letters`: its expected ink, (N, H, W), and the decoder's condition."""
        expected, condition = self.model.run("draw", planes[None], letters.astype(np.int64))
        return expected, condition.transpose(0, 2, 3, 1)

    def draw(
        self, planes: np.ndarray, condition: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """A completion for each condition, (N, H, W), and log p(lost pixels | ink, letter)."""
        pixels, lost = quantised(np, planes[0], self.wiring.levels), planes[1] > 0
        drawn = self.sampler.sample(pixels, lost, condition, rng, temperature=TEMPERATURE, lost_only=True)
        return np.where(lost, drawn.pixels / 2 + 0.5, planes[0]), drawn.log_likelihood(lost)

    def score(self, planes: np.ndarray, truth: np.ndarray, letter: str) -> float:
        """log p(the lost pixels of `truth` | ink, letter)."""
        condition = self.sketch(planes, np.array([self.alphabet.index(letter)]))[1]
        pixels, lost = quantised(np, truth, self.wiring.levels), planes[1] > 0
        drawn = self.sampler.sample(pixels, np.zeros_like(lost), condition, np.random.default_rng(0))
        return float(drawn.log_likelihood(lost)[0])


reader_for = lru_cache(maxsize=4)(Reader)
