"""Data, losses and calibration for the default letters model."""

import math
from dataclasses import asdict, dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from reintegra.letters.default import MANNER
from reintegra.letters.frame import CHANNELS, SIZE
from reintegra.letters.mixture import quantised
from reintegra.letters.wiring import Wiring
from reintegra.models import Model
from reintegra.noise import fractal_noise
from reintegra.scrolls.crops import broken_letter
from reintegra.scrolls.page import Page
from reintegra.scrolls.patches import page_patch
from reintegra.scrolls.tears import Outline
from reintegra.training.course import Course, Recipe, contact_sheet
from reintegra.training.export import Entry, load_weights
from reintegra.training.letters.reader import LetterModel
from reintegra.training.letters.spotter import spotting_losses

DECODER = Wiring(filters=16, depth=2, scales=1, mixtures=2, levels=5, condition=16, dropout=0)
ABSENT = -30.0  # added to the logit of a letter that has no example, so that it is neither taught nor untaught


@dataclass(frozen=True, kw_only=True)
class LettersRecipe(Recipe):
    real: float = 0.5  # the share of real letters
    synthetic_pages: int = 1200
    sketched: float = 0.3  # the shares of a batch that the sketcher and the decoder also learn from
    decoded: float = 0.03
    patches: int = 6  # pieces of page in each step, for the spotter
    reader: bool = True  # false trains the spotter alone


class Letters:
    """The labelled letters of some pages, by class."""

    def __init__(self, pages: list[Page], letters: int) -> None:
        self.pages = [page for page in pages if not page.is_crop and (page.labels >= 0).any()]
        self.by_label: list[list[tuple[Page, int]]] = [[] for _ in range(letters)]
        for page in pages:
            for index in np.flatnonzero(page.labels >= 0).tolist():
                self.by_label[page.labels[index]].append((page, index))


@dataclass(frozen=True)
class Script:
    """All that the model learns of one alphabet. Pages come in pairs of lists: real ones, then synthetic ones."""

    alphabet: str
    training: tuple[list[Page], list[Page]]
    calibration: tuple[list[Page], list[Page]]  # with no pages, the temperature is left as it is
    ngrams: np.ndarray | None  # with none, the language is left as it is
    outline: Outline


class LettersCourse(Course):
    log_shares: Tensor
    job, architecture = "letters", "reader"

    def __init__(self, recipe: LettersRecipe, script: Script) -> None:
        super().__init__()
        self.recipe, self.outline, self.alphabet, self.ngrams = recipe, script.outline, script.alphabet, script.ngrams
        self.config = {"letters": len(self.alphabet), "wiring": asdict(DECODER)}
        self.network: LetterModel = LetterModel(**self.config)
        self.network.requires_grad_(recipe.reader).spotter.requires_grad_(True)
        self.sources, unseen = (
            [Letters(pages, len(self.alphabet)) for pages in pair] for pair in (script.training, script.calibration)
        )
        # Common letters are drawn more often. Adding the same shares to the logits takes that back out, so
        # that the reader gives the evidence of shape alone.
        real, synthetic = (np.array([len(each) for each in source.by_label]) for source in self.sources)
        shares = (real + 1) ** 0.5 * (real + synthetic > 0)
        self.shares = shares / shares.sum()
        offsets = np.log(np.r_[self.shares * np.count_nonzero(shares), 1] + np.exp(ABSENT))
        self.register_buffer("log_shares", torch.tensor(offsets, dtype=torch.float32))
        rng = np.random.default_rng(0)
        self.calibration = [self._draw(unseen, rng) for _ in range(32 * (recipe.reader and any(script.calibration)))]

    def entries(self) -> dict[str, Entry]:
        planes = torch.zeros(2, CHANNELS, SIZE, SIZE)
        return {
            "read": Entry("read", (planes,), ((0,),)),
            "draw": Entry("draw", (planes[:1], torch.arange(3) % 2, torch.zeros(3, MANNER + 1)), ((), (0,), (0,))),
            "spot": Entry("spot", (torch.zeros(1, 2, 48, 64),), ((2, 3),)),
        }

    def start_from(self, model: Model) -> None:
        """From another alphabet, all is taken but what names the letters."""
        load_weights(self.network, model, fresh=() if model.card.alphabet == self.alphabet else LetterModel.NAMING)

    def held_out(self) -> list[tuple[np.ndarray, ...]]:
        return self.calibration

    def batch(self, rng: Generator) -> tuple[np.ndarray, ...]:
        """Letters for the reader, then pieces of page for the spotter."""
        real, synthetic = (source.pages for source in self.sources)
        pools = [
            real if real and rng.random() < 0.8 * self.recipe.real else synthetic for _ in range(self.recipe.patches)
        ]
        patches = [page_patch(pool[rng.integers(len(pool))], len(self.alphabet), self.outline, rng) for pool in pools]
        return *self._draw(self.sources, rng), *(np.stack(part) for part in zip(*patches, strict=True))

    def _draw(self, sources: list[Letters], rng: Generator) -> tuple[np.ndarray, ...]:
        examples: list[tuple[np.ndarray, np.ndarray, int]] = []
        while len(examples) < self.recipe.batch:
            label = int(rng.choice(len(self.alphabet), p=self.shares))
            real, synthetic = (source.by_label[label] for source in sources)
            pool = real if not synthetic or rng.random() < self.recipe.real * min(1, len(real) / 30) else synthetic
            for _ in range(8 * bool(pool)):
                if (example := broken_letter(*pool[rng.integers(len(pool))], self.outline, rng)) is not None:
                    examples.append((*example, label))
                    break
        planes, truth, labels = (np.stack(part) for part in zip(*examples, strict=True))
        for index in range(len(labels) - math.ceil(len(labels) / 16), len(labels)):
            mottled = np.clip(2 * fractal_noise((SIZE, SIZE), rng.uniform(1.5, 7), rng) + 0.5, 0, 1)
            ink = 1 - planes[index, 0] if rng.random() < 0.88 else mottled
            planes[index, 0], labels[index] = ink * (1 - planes[index, 1]), len(self.alphabet)  # not writing
        return planes, truth, labels

    def forward(self, *batch: Tensor) -> dict[str, Tensor]:
        losses = self._reading_losses(*batch[:3]) if self.recipe.reader else {"loss": torch.zeros(())}
        if patches := batch[3:]:
            spotting = spotting_losses(self.network.spot(patches[0]).float(), self.log_shares, *patches[1:])
            losses |= spotting | {"loss": losses["loss"] + sum(spotting.values())}
        return losses

    def _reading_losses(self, planes: Tensor, truth: Tensor, labels: Tensor) -> dict[str, Tensor]:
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
        planes, truth, labels = (part[: min(32, len(part) // 2)] for part in batch[:3])
        ink, lost = planes[:, 0], planes[:, 1]
        features, manner = self.network.encode(planes), torch.randn(len(labels), MANNER).to(planes)
        sketches = (
            self.network.sketch(features, labels, functional.pad(0.7 * manner, (0, 1), value=1) * given)[0].sigmoid()
            for given in (0, 1)
        )
        return contact_sheet(1 - ink - 0.25 * lost, *(1 - torch.lerp(ink, each, lost) for each in sketches), 1 - truth)

    @torch.no_grad()
    def finish(self) -> None:
        """Attach the language's counts, and fit the reader's temperature on the held-out pages."""
        if self.ngrams is not None:
            self.network.ngrams.copy_(torch.as_tensor(self.ngrams * min(1, 32766 / max(1, self.ngrams.max()))).ceil())
        if not self.calibration:
            return
        planes, _, labels = (torch.as_tensor(np.concatenate(part)) for part in zip(*self.calibration, strict=True))
        logits = self.network.name(self.network.encode(planes)[-1])
        temperatures = torch.linspace(0.6, 2.5, 39)
        losses = torch.stack(
            [functional.cross_entropy(logits / each + self.log_shares, labels) for each in temperatures]
        )
        self.network.temperature.fill_(temperatures[losses.argmin()])
