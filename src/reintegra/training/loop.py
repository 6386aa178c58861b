"""The one training loop: budgets, Polyak averaging, early stopping and checkpoints."""

import copy
import itertools
import os
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from reintegra.errors import ReintegraError
from reintegra.outputs import atomic
from reintegra.training.course import Course, Recipe
from reintegra.training.optimizers import OPTIMIZERS

CHECKPOINT_SECONDS = 60
WARM_UP_STEPS = 40


@dataclass
class Progress:
    step: int = 0
    seconds: float = 0.0
    recent: list[dict[str, float]] = field(default_factory=list)  # losses of each step since the last check
    history: list[dict[str, float]] = field(default_factory=list)  # one row for each check

    def share_done(self, recipe: Recipe) -> float:
        """How far the schedule has come. Given `steps`, it ignores the clock, so that runs repeat exactly."""
        return self.step / recipe.steps if recipe.steps else self.seconds / (60 * recipe.minutes)

    def checks_since_best(self) -> int:
        return int(np.argmin([row["watched"] for row in self.history][::-1])) if self.history else 0

    def finished(self, recipe: Recipe) -> bool:
        out_of_budget = self.share_done(recipe) >= 1 or self.seconds >= 60 * recipe.minutes
        return out_of_budget or self.checks_since_best() >= recipe.patience


class _Batches(Dataset):
    def __init__(self, course: Course, seed: int) -> None:
        self.draw, self.seed = course.batch, seed

    def __getitem__(self, step: int) -> tuple[np.ndarray, ...]:
        return self.draw(np.random.default_rng([self.seed, step]))


class Run:
    """A course being trained in `folder`. If the folder holds a checkpoint, the run goes on from it."""

    def __init__(self, course: Course, recipe: Recipe, folder: Path) -> None:
        self.recipe, self.checkpoint = recipe, folder / "checkpoint.pt"
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.course = course.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.averaged = copy.deepcopy(course.network).eval()
        self.best = copy.deepcopy(self.averaged)
        self.optimizers = OPTIMIZERS[recipe.optimizer](course, recipe.rate)
        self.rates = [(group, group["lr"]) for each in self.optimizers for group in each.param_groups]
        self.progress = Progress()
        if self.checkpoint.exists():
            state = torch.load(self.checkpoint, self.device, weights_only=True)
            self.progress = Progress(**state["progress"])
            for part, saved in zip(self._parts(), state["parts"], strict=True):
                part.load_state_dict(saved)
            groups = (group for each in self.optimizers for group in each.param_groups)
            self.rates = [(group, rate) for group, (_, rate) in zip(groups, self.rates, strict=True)]

    def train(self, on_check: Callable[[np.ndarray], None]) -> Iterator[Progress]:
        """Train to the end, yielding after each step. `on_check` is given each check's sample sheet."""
        progress, recipe = self.progress, self.recipe
        workers = min(8, os.cpu_count() or 1) if self.device.type == "cuda" else 0
        batches = DataLoader(
            _Batches(self.course, recipe.seed),
            None,
            sampler=itertools.count(progress.step),
            num_workers=workers,
        )
        saved = clock = time.monotonic()
        for batch in batches:
            if progress.finished(recipe):
                return
            self._step(self._on_device(batch))
            now = time.monotonic()
            progress.seconds, clock = progress.seconds + now - clock, now
            due = progress.step % recipe.check_every == 0 or progress.finished(recipe)
            if due:
                on_check(self._check())
            if due or now - saved > CHECKPOINT_SECONDS:
                self._save()
                saved = now
            yield progress

    def _step(self, batch: list[Tensor]) -> None:
        progress, recipe = self.progress, self.recipe
        if recipe.decay is None:
            factor = min((progress.step + 1) / WARM_UP_STEPS, 1, (1 - progress.share_done(recipe)) / 0.7)
        else:
            factor = recipe.decay**progress.step
        for group, rate in self.rates:
            group["lr"] = rate * factor
        torch.manual_seed(recipe.seed * 2**32 + progress.step)  # dropout repeats after a resume
        with torch.autocast(self.device.type, torch.bfloat16, enabled=fast_at_bfloat16(self.device)):
            losses = self.course(*batch)
        if not losses["loss"].isfinite():  # stop before the checkpoint is spoilt
            raise ReintegraError(f"{self.checkpoint.parent}: the loss diverged at step {progress.step}; lower the rate")
        losses["loss"].backward()
        for optimizer in self.optimizers:
            optimizer.step()
            optimizer.zero_grad()
        progress.step += 1
        progress.recent.append({name: loss.item() for name, loss in losses.items()})
        kept = min(recipe.polyak, progress.step / (progress.step + 9))  # early on, forget the random start
        pairs = zip(self.averaged.state_dict().values(), self.course.network.state_dict().values(), strict=True)
        for average, current in pairs:
            if average.is_floating_point():
                average.lerp_(current, 1 - kept)

    @torch.no_grad()
    def _check(self) -> np.ndarray:
        """Add a row to the history, keep the averaged network if it is the best yet, and draw a sheet."""
        progress, course = self.progress, self.course
        row = _means(progress.recent)
        watched = next(iter(row))
        training, course.network = course.network, self.averaged
        course.eval()
        held_out = [course(*self._on_device(batch)) for batch in course.held_out()]
        sheet = course.sheet(*self._on_device(course.batch(np.random.default_rng(0))))
        course.network = training
        course.train()
        row |= {f"held-out {name}": value for name, value in _means(held_out).items()}
        row |= {"watched": row.get(f"held-out {watched}", row[watched])}
        progress.history.append({"step": progress.step, "minutes": progress.seconds / 60} | row)
        progress.recent = []
        # Training loss is too noisy to choose by, and a schedule that anneals is meant to be run to its end.
        if not held_out or self.recipe.decay is None or progress.checks_since_best() == 0:
            self.best.load_state_dict(self.averaged.state_dict())
        return sheet

    def _on_device(self, batch: Iterable[Any]) -> list[Tensor]:
        return [torch.as_tensor(part).to(self.device) for part in batch]

    def _parts(self) -> list[Any]:
        return [self.course, self.averaged, self.best, *self.optimizers]

    def _save(self) -> None:
        state = {"progress": asdict(self.progress), "parts": [part.state_dict() for part in self._parts()]}
        with atomic(self.checkpoint) as partial, partial.open("wb") as file:
            torch.save(state, file)


def fast_at_bfloat16(device: torch.device) -> bool:
    """Whether bfloat16 is done in hardware. Emulated, it is several times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_amx_tile_supported() or torch.cpu._is_avx512_bf16_supported()


def _means(rows: list[Any]) -> dict[str, float]:
    return {name: float(np.mean([float(row[name]) for row in rows])) for name in (rows[0] if rows else ())}
