"""Data, losses and calibration for the default letters model."""

import math
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from reintegra.letters.default import MANNER
from reintegra.letters.frame import CHANNELS, SIZE
from reintegra.letters.language import count_ngrams
from reintegra.letters.mixture import quantised
from reintegra.letters.wiring import Wiring
from reintegra.noise import fractal_noise
from reintegra.scrolls.collection import Collection, Split
from reintegra.scrolls.crops import broken_letter
from reintegra.scrolls.page import ALPHABET, Page
from reintegra.training.course import Course, Recipe, contact_sheet
from reintegra.training.export import Entry
from reintegra.training.letters.reader import LetterModel

DECODER = Wiring(filters=16, depth=2, scales=1, mixtures=2, levels=5, condition=16, dropout=0)
NOT_WRITING = len(ALPHABET)


@dataclass(frozen=True, kw_only=True)
class LettersRecipe(Recipe):
    real: float = 0.5  # the share of real letters
    synthetic_pages: int = 900
    sketched: float = 0.4  # the shares of a batch that the sketcher and the decoder also learn from
    decoded: float = 0.06
    spotter: str | None = None

    def course(self, data: Path) -> Course:
        return LettersCourse(self, Collection(data, self.spotter))


class Letters:
    """The labelled letters of some pages, by class."""

    def __init__(self, pages: list[Page]) -> None:
        self.by_label = [
            [(page, index) for page in pages for index in np.flatnonzero(page.labels == label).tolist()]
            for label in range(len(ALPHABET))
        ]


class LettersCourse(Course):
    log_shares: Tensor
    job, architecture, alphabet = "letters", "reader", ALPHABET

    def __init__(self, recipe: LettersRecipe, collection: Collection) -> None:
        super().__init__()
        self.recipe, self.outline = recipe, collection.outline("train")
        self.config = {"letters": len(ALPHABET), "wiring": asdict(DECODER)}
        self.network: LetterModel = LetterModel(**self.config)
        self.ngrams = count_ngrams(collection.bible(), ALPHABET)
        # Common letters are drawn more often. Adding the same shares to the logits takes that back out, so
        # that the reader gives the evidence of shape alone.
        shares = (self.ngrams.sum((0, 1, 2))[:-1] + 1) ** 0.6
        self.shares = shares / shares.sum()
        offsets = np.log(np.r_[self.shares * len(ALPHABET), 1])
        self.register_buffer("log_shares", torch.tensor(offsets, dtype=torch.float32))

        def letters(split: Split, pages: int) -> tuple[Letters, Letters]:
            return Letters(collection.aligned(split)), Letters(collection.synthetic(split, pages))

        self.sources = letters("train", recipe.synthetic_pages)
        unseen, rng = letters("calibrate", 40), np.random.default_rng(0)
        self.calibration = [self._draw(unseen, rng) for _ in range(24)]

    def entries(self) -> dict[str, Entry]:
        planes = torch.zeros(2, CHANNELS, SIZE, SIZE)
        return {
            "read": Entry("read", (planes,), ((0,),)),
            "draw": Entry("draw", (planes[:1], torch.arange(3), torch.zeros(3, MANNER + 1)), ((), (0,), (0,))),
        }

    def held_out(self) -> list[tuple[np.ndarray, ...]]:
        return self.calibration

    def batch(self, rng: Generator) -> tuple[np.ndarray, ...]:
        return self._draw(self.sources, rng)

    def _draw(self, sources: tuple[Letters, Letters], rng: Generator) -> tuple[np.ndarray, ...]:
        examples: list[tuple[np.ndarray, np.ndarray, int]] = []
        while len(examples) < self.recipe.batch:
            label, example = int(rng.choice(len(ALPHABET), p=self.shares)), None
            real, synthetic = (source.by_label[label] for source in sources)
            pool = real if rng.random() < self.recipe.real * min(1, len(real) / 30) else synthetic
            while example is None and pool:
                example = broken_letter(*pool[rng.integers(len(pool))], self.outline, rng)
            if example is not None:
                examples.append((*example, label))
        planes, truth, labels = (np.stack(part) for part in zip(*examples, strict=True))
        for index in range(len(labels) - math.ceil(len(labels) / 16), len(labels)):
            mottled = np.clip(2 * fractal_noise((SIZE, SIZE), rng.uniform(1.5, 7), rng) + 0.5, 0, 1)
            ink = 1 - planes[index, 0] if rng.random() < 0.88 else mottled
            planes[index, 0], labels[index] = ink * (1 - planes[index, 1]), NOT_WRITING
        return planes, truth, labels

    def forward(self, *batch: Tensor) -> dict[str, Tensor]:
        planes, truth, labels = batch
        network, lost = self.network, planes[:, 1]
        features = network.encode(planes)
        logits = network.name(features[-1]).float() + self.log_shares
        naming = functional.cross_entropy(logits, labels)
        some, few = (math.ceil(len(labels) * share) for share in (self.recipe.sketched, self.recipe.decoded))
        mean, log_deviation = network.manner_of(truth[:some], lost[:some], features[-1][:some], labels[:some])
        given = (torch.arange(some, device=mean.device) % 3 > 0)[:, None]  # every third sketch has no manner
        manners = functional.pad(mean + log_deviation.exp() * torch.randn_like(mean), (0, 1), value=1) * given
        divergence = ((mean.square() + (2 * log_deviation).exp() - 1) / 2 - log_deviation)[given[:, 0]].mean(0)
        expected, condition = network.sketch([each[:some] for each in features], labels[:some], manners)
        errors = functional.binary_cross_entropy_with_logits(expected.float(), truth[:some], reduction="none")
        sketching = (errors * (lost[:some] + 0.05)).mean()
        likelihood = network.decoder.log_likelihood(quantised(torch, truth[:few], DECODER.levels), condition[:few])
        decoding = -(likelihood * lost[:few]).mean()
        return {
            "loss": naming + 10 * sketching + 3 * decoding + 0.009 * divergence.clamp(min=0.2).sum(),
            "naming": naming,
            "accuracy": (logits.argmax(1) == labels).float().mean(),
            "sketching": sketching,
            "decoding": decoding,
            "manner": divergence.sum(),
        }

    def sheet(self, *batch: Tensor) -> np.ndarray:
        planes, truth, labels = (part[: min(32, len(part) // 2)] for part in batch)
        ink, lost = planes[:, 0], planes[:, 1]
        features, manner = self.network.encode(planes), torch.randn(len(labels), MANNER).to(planes)
        sketches = (
            self.network.sketch(features, labels, functional.pad(0.7 * manner, (0, 1), value=1) * given)[0].sigmoid()
            for given in (0, 1)
        )
        return contact_sheet(1 - ink - 0.25 * lost, *(1 - torch.lerp(ink, each, lost) for each in sketches), 1 - truth)

    @torch.no_grad()
    def finish(self) -> None:
        """Fit the reader's temperature on the held-out hand and columns, and attach the language's counts."""
        planes, _, labels = (torch.as_tensor(np.concatenate(part)) for part in zip(*self.calibration, strict=True))
        logits = self.network.name(self.network.encode(planes)[-1])
        temperatures = torch.linspace(0.6, 2.5, 39)
        losses = torch.stack(
            [functional.cross_entropy(logits / each + self.log_shares, labels) for each in temperatures]
        )
        self.network.temperature.fill_(temperatures[losses.argmin()])
        self.network.ngrams.copy_(torch.as_tensor(self.ngrams.clip(max=2**15 - 1)))
