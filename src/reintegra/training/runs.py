"""A training run's folder: its checkpoint, sample sheet, curves and model."""

import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib.figure import Figure

from reintegra.errors import ReintegraError
from reintegra.images import save_picture
from reintegra.models import Card, ModelLike, load_model
from reintegra.outputs import atomic
from reintegra.training.export import export
from reintegra.training.loop import Run
from reintegra.training.recipes import find_recipe

BUDGETS = ("minutes", "steps", "patience")  # these may change when a run is resumed


def train(
    recipe: str,
    data: Path,
    output: Path,
    *,
    settings: dict[str, Any] | None = None,
    start_from: ModelLike = None,
    progress: Callable[[float, dict[str, float]], None] | None = None,
) -> Path:
    """Train by a recipe, or go on with the run already in `output`. Returns the model file.

    `progress` is called after each step with the share done and the latest losses.
    """
    chosen = find_recipe(recipe, settings or {})
    stage = {"name": recipe} | asdict(chosen)
    _claim(output, {name: value for name, value in stage.items() if name not in BUDGETS})
    torch.manual_seed(chosen.seed)
    torch.set_flush_denormal(True)  # tiny gradients otherwise slow a CPU several times over
    course = chosen.course(Path(data))
    earlier = []
    if start_from is not None:
        start = load_model(start_from, course.job)
        course.start_from(start)
        earlier = start.card.recipe
    run = Run(course, chosen, output)

    def on_check(sheet: np.ndarray) -> None:
        save_picture(output / "samples.png", sheet)
        _plot(output / "curves.png", run.progress.history)

    for state in run.train(on_check):
        if progress:
            progress(state.share_done(chosen), (state.recent or state.history)[-1])

    course.network = run.best
    course.cpu().eval().finish()
    stage |= {"steps": run.progress.step, "minutes": round(run.progress.seconds / 60, 1)}
    card = Card(
        job=course.job,
        architecture=course.architecture,
        config=course.config,
        alphabet=course.alphabet,
        data=Path(data).resolve().name,
        recipe=[*earlier, stage],
        scores=run.progress.history[-1] if run.progress.history else {},
    )
    export(output / "model.safetensors", course.network, course.entries(), card)
    return output / "model.safetensors"


def _claim(folder: Path, settings: dict[str, Any]) -> None:
    """Refuse to resume a checkpoint that other settings made."""
    path, text = folder / "recipe.json", json.dumps(settings, indent=2)
    if (folder / "checkpoint.pt").exists() and path.exists() and path.read_text("utf-8") != text:
        raise ReintegraError(f"{folder}: holds a run with other settings (see recipe.json); use a new folder")
    with atomic(path) as partial:
        partial.write_text(text, "utf-8")


def _plot(path: Path, history: list[dict[str, float]]) -> None:
    names = [name for name in history[-1] if name not in ("step", "minutes", "watched")]
    figure = Figure(figsize=(3.2 * len(names), 3), layout="constrained")
    for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        axes.plot([row["step"] for row in history], [row[name] for row in history], ".-")
        axes.set(title=name, xlabel="step")
    with atomic(path) as partial:
        figure.savefig(partial, format="png", dpi=80)
