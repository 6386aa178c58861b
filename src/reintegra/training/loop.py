"""The one training loop: budgets, Polyak averaging, early stopping and checkpoints."""

import copy
import io
import math
import signal
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from reintegra.errors import ReintegraError, reading
from reintegra.outputs import atomic
from reintegra.training.course import Course, Recipe
from reintegra.training.feed import batches, on_device
from reintegra.training.optimizers import OPTIMIZERS
from reintegra.training.team import team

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


class Paused(ReintegraError):
    """The run has stopped short of its end, and its checkpoint is up to date."""


class Run:
    """A course being trained in `folder`. If the folder holds a checkpoint, the run goes on from it.

    Under `torchrun` every process makes the same calls, and holds the same weights and the same `progress`.
    """

    def __init__(self, course: Course, recipe: Recipe, folder: Path) -> None:
        self.recipe, self.checkpoint, self.team = recipe, folder / "checkpoint.pt", team()
        self.device = self.team.device
        self.course = course.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.averaged = copy.deepcopy(course.network).eval()
        self.best = copy.deepcopy(self.averaged)
        self.optimizers = OPTIMIZERS[recipe.optimizer](course, recipe.rate)
        self.rates = [group["lr"] for group in self._groups()]
        self.progress = Progress()
        self._load()
        self.joint = self.team.joined(self.course)
        self.in_bfloat16 = fast_at_bfloat16(self.device)

    def train(
        self, on_check: Callable[[np.ndarray], None], pause_at: float = math.inf
    ) -> Generator[Progress, None, None]:
        """Train to the end, yielding after each step. The leader's `on_check` is given each check's sample sheet.

        Raises `Paused` once `time.monotonic()` is past `pause_at`. Ctrl-C and SIGTERM take effect after the step
        in hand has been saved.
        """
        progress, recipe = self.progress, self.recipe
        if progress.finished(recipe):
            if progress.recent:  # the budget was cut since the last check, whose network would be out of date
                self._check_together(on_check)
                self._save()
            return
        averages, weights = _floats(self.averaged), _floats(self.course.network)
        saved = clock = time.monotonic()
        with _held_signals() as signals:
            for batch in batches(self.course, recipe.seed, progress.step, self.team):
                losses = self._step(batch)
                kept = min(recipe.polyak, progress.step / (progress.step + 9))  # early on, forget the random start
                torch._foreach_lerp_(averages, weights, 1 - kept)
                now = time.monotonic()
                pause = self._agree(losses, now - clock, bool(signals) or now > pause_at)
                clock = now
                due = progress.step % recipe.check_every == 0 or progress.finished(recipe)
                if due:
                    self._check_together(on_check)
                if due or pause or now - saved > CHECKPOINT_SECONDS:
                    self._save()
                    saved = now
                yield progress
                if progress.finished(recipe):
                    return
                if pause:
                    self.team.leaders(None)  # torchrun ends all processes once one has gone, so wait for the save
                    raise Paused(f"{self.checkpoint.parent}: paused at step {progress.step}")

    def _step(self, batch: list[Tensor]) -> dict[str, Tensor]:
        """Nothing here waits for a GPU."""
        progress, recipe = self.progress, self.recipe
        if recipe.decay is None:
            factor = min((progress.step + 1) / WARM_UP_STEPS, 1, (1 - progress.share_done(recipe)) / 0.7)
        else:
            factor = recipe.decay**progress.step
        for group, rate in zip(self._groups(), self.rates, strict=True):
            group["lr"] = rate * factor
        # Dropout repeats after a resume, and differs between processes.
        torch.manual_seed(recipe.seed * 2**32 + progress.step * self.team.size + self.team.rank)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.in_bfloat16):
            losses = self.joint(*batch)
        losses["loss"].backward()
        for optimizer in self.optimizers:
            with torch.autocast(self.device.type, torch.bfloat16, enabled=self.in_bfloat16):  # for Muon's products
                optimizer.step()
            optimizer.zero_grad()
        progress.step += 1
        return losses

    def _agree(self, losses: dict[str, Tensor], seconds: float, pause: bool) -> bool:
        """Record the processes' mean losses and the leader's time. Returns whether any of them wants to pause."""
        own = torch.stack([loss.detach().float().reshape(()) for loss in losses.values()]) / self.team.size
        *means, seconds, pauses = self.team.sum(
            torch.cat([own, own.new_tensor([seconds * self.team.leads, pause])])
        ).tolist()
        row, progress = dict(zip(losses, means, strict=True)), self.progress
        if not math.isfinite(row["loss"]):  # stop before the checkpoint is spoilt
            raise ReintegraError(f"{self.checkpoint.parent}: the loss diverged at step {progress.step}; lower the rate")
        progress.recent.append(row)
        progress.seconds += seconds
        return pauses > 0

    def _check_together(self, on_check: Callable[[np.ndarray], None]) -> None:
        if self.team.leads:
            on_check(self._check())
        self.progress.history, self.progress.recent = self.team.leaders(self.progress.history), []

    @torch.no_grad()
    def _check(self) -> np.ndarray:
        """Add a row to the history, keep the averaged network if it is the best yet, and draw a sheet."""
        progress, course = self.progress, self.course
        row = _means(progress.recent)
        watched = next(iter(row))
        training, course.network = course.network, self.averaged
        course.eval()
        held_out = [course(*on_device(batch, self.device)) for batch in course.held_out()]
        sheet = course.sheet(*on_device(course.batch(np.random.default_rng(0)), self.device))
        course.network = training
        course.train()
        row |= {f"held-out {name}": value for name, value in _means(held_out).items()}
        row |= {"watched": row.get(f"held-out {watched}", row[watched])}
        progress.history.append({"step": progress.step, "minutes": progress.seconds / 60} | row)
        # Training loss is too noisy to choose by, and a schedule that anneals is meant to be run to its end.
        if not held_out or self.recipe.decay is None or progress.checks_since_best() == 0:
            self.best.load_state_dict(self.averaged.state_dict())
        return sheet

    def _groups(self) -> list[dict[str, Any]]:
        return [group for optimizer in self.optimizers for group in optimizer.param_groups]

    def _parts(self) -> list[Any]:
        return [self.course, self.averaged, self.best, *self.optimizers]

    def _load(self) -> None:
        with reading(self.checkpoint):
            saved = self.checkpoint.read_bytes() if self.team.leads and self.checkpoint.exists() else None
        if (saved := self.team.leaders(saved)) is None:
            return
        try:
            state = torch.load(io.BytesIO(saved), "cpu", weights_only=True)
            self.progress = Progress(**state["progress"])
            for part, values in zip(self._parts(), state["parts"], strict=True):
                part.load_state_dict(values)
        except Exception as error:  # the unpickler's errors share no narrower base
            raise ReintegraError(f"{self.checkpoint}: is damaged, or is not of this recipe's network") from error

    def _save(self) -> None:
        if not self.team.leads:
            return
        state = {"progress": asdict(self.progress), "parts": [part.state_dict() for part in self._parts()]}
        torch.save(
            state, saved := io.BytesIO()
        )  # writing a file itself, PyTorch hides a full disk behind its own error
        with atomic(self.checkpoint) as partial:
            partial.write_bytes(saved.getbuffer())


@contextmanager
def _held_signals() -> Iterator[list[int]]:
    """Put off a first Ctrl-C or SIGTERM to the end of the block, which sees it in the list. A second acts at once."""
    held: list[int] = []

    def hold(number: int, _: object) -> None:
        held.append(number)
        signal.signal(number, handlers[number])

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    handlers: dict[int, Any] = {
        number: signal.signal(number, hold)
        for number in numbers
        if signal.getsignal(number) not in (signal.SIG_IGN, None)
    }
    try:
        yield held
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if held:
            signal.raise_signal(held[0])


def _floats(network: nn.Module) -> list[Tensor]:
    return [value for value in network.state_dict().values() if value.is_floating_point()]


def fast_at_bfloat16(device: torch.device) -> bool:
    """Whether bfloat16 is done in hardware. Emulated, it is several times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_amx_tile_supported() or torch.cpu._is_avx512_bf16_supported()


def _means(rows: list[Any]) -> dict[str, float]:
    return {name: float(np.mean([float(row[name]) for row in rows])) for name in (rows[0] if rows else ())}
