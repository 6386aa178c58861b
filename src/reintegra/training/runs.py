"""A training run's folder: its checkpoint, sample sheet, curves and model."""

import json
import math
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib.figure import Figure

from reintegra.errors import ReintegraError
from reintegra.images import save_picture
from reintegra.models import Card, Model, ModelLike, load_model
from reintegra.outputs import atomic
from reintegra.training.course import Course, Recipe
from reintegra.training.export import export
from reintegra.training.loop import Run
from reintegra.training.recipes import find_recipe
from reintegra.training.team import team

BUDGETS = ("minutes", "steps", "patience")  # these may change when a run is resumed
Report = Callable[[float, dict[str, float]], None]


def train(
    recipe: str,
    data: Path,
    output: Path,
    *,
    settings: dict[str, Any] | None = None,
    start_from: ModelLike = None,
    progress: Report | None = None,
    pause_at: float = math.inf,
) -> Path:
    """Train by a recipe, or go on with the run already in `output`. Returns the model file.

    `progress` is called after each step with the share done and the latest losses. Once `time.monotonic()` is
    past `pause_at`, the run is saved and `Paused` is raised.
    """
    chosen, output = find_recipe(recipe, settings or {}), Path(output)
    if (output / "model.safetensors").exists() and not (output / "checkpoint.pt").exists():
        raise ReintegraError(f"{output}: holds a model and no run to resume; use a new folder")
    torch.manual_seed(chosen.seed)
    course = chosen.course(Path(data))
    start = None if start_from is None else load_model(start_from, course.job)
    fit(
        recipe,
        chosen,
        course,
        output,
        output / "model.safetensors",
        Path(data).resolve().name,
        start,
        progress,
        pause_at,
    )
    return output / "model.safetensors"


def fit(
    name: str,
    recipe: Recipe,
    course: Course,
    folder: Path,
    path: Path,
    data: str,
    start: Model | None,
    progress: Report | None,
    pause_at: float = math.inf,
) -> None:
    """Run a course in `folder` and write its model to `path`. `data` names the data on the model's card."""
    together = team()
    stage = {"name": name} | asdict(recipe) | ({"processes": together.size} if together.size > 1 else {})
    if start is not None:
        course.start_from(start)
    if together.leads:
        _claim(folder, {key: value for key, value in stage.items() if key not in BUDGETS} | {"data": data})
    torch.backends.cudnn.benchmark = True  # a course has few shapes of batch, so it pays to try each one's kernels
    torch.set_flush_denormal(True)  # tiny gradients otherwise slow a CPU several times over
    run = Run(course, recipe, folder)

    def on_check(sheet: np.ndarray) -> None:
        save_picture(folder / "samples.png", sheet)
        _plot(folder / "curves.png", run.progress.history)

    with closing(run.train(on_check, pause_at)) as steps:
        for state in steps:
            if progress and together.leads:
                progress(state.share_done(recipe), (state.recent or state.history)[-1])
    if together.leads:
        _write_model(path, run, stage, data, start)
    together.leaders(None)  # no process returns before the model is there


def _write_model(path: Path, run: Run, stage: dict[str, Any], data: str, start: Model | None) -> None:
    course = run.course
    course.network = run.best
    course.cpu().eval().finish()
    stage |= {"steps": run.progress.step, "minutes": round(run.progress.seconds / 60, 1)}
    card = Card(
        job=course.job,
        architecture=course.architecture,
        config=course.config,
        alphabet=course.alphabet,
        data=data if start is None or start.card.data == data else f"{start.card.data} Then: {data}",
        recipe=[*(start.card.recipe if start else ()), stage],
        scores=run.progress.history[-1] if run.progress.history else {},
    )
    export(path, course.network, course.entries(), card)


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
