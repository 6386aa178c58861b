"""`reintegra learn`, `train` and `models`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import reintegra
from reintegra.cli.console import AsJson, Force, ModelName, Seed, print_json, print_table, progress_bar


def learn(
    source: Annotated[Path, Argument(help="One artist's work, a painting, a page, or a folder for each letter.")],
    output: Annotated[Path, Option("--output", "-o", help="The model file to write.")],
    mask: Annotated[Path | None, Option(help="The painting's mask; only what lies outside it is learnt.")] = None,
    transcription: Annotated[Path | None, Option(help="The page's text, in UTF-8, to learn its scribe.")] = None,
    corpus: Annotated[Path | None, Option(help="UTF-8 text whose language a letters model is to carry.")] = None,
    minutes: Annotated[float, Option(help="How long to train.")] = 3,
    model: ModelName = None,
    seed: Seed = 0,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Adapt a model to one artist, painting or scribe, or to a new alphabet."""
    with progress_bar("Learning") as progress:
        path = reintegra.learn(
            source,
            output,
            mask=mask,
            transcription=transcription,
            corpus=corpus,
            minutes=minutes,
            model=model,
            seed=seed,
            force=force,
            progress=progress,
        )
    print_json({"model": path}) if as_json else print(f"Use it with --model {path}")


def train(
    recipe: Annotated[str, Argument(help="Such as context, pce-centre, letters or pixelcnn-multi.")],
    data: Annotated[Path, Argument(help="A folder of images, or of scroll data.")],
    output: Annotated[Path, Option("--output", "-o", help="The run's folder. Give it again to resume.")],
    minutes: Annotated[float | None, Option(help="The time budget, over all resumptions.")] = None,
    steps: Annotated[int | None, Option(help="Train for this many steps, within the time budget.")] = None,
    start_from: Annotated[str | None, Option(help="A model to take the first weights from.")] = None,
    settings: Annotated[list[str] | None, Option("--set", metavar="NAME=VALUE", help="Change the recipe.")] = None,
    as_json: AsJson = False,
) -> None:
    """Train a model by a recipe."""
    from reintegra.training import runs
    from reintegra.training.recipes import parse_setting

    budget = {name: value for name, value in (("minutes", minutes), ("steps", steps)) if value is not None}
    changes = dict(map(parse_setting, settings or ())) | budget
    with progress_bar(recipe) as progress:
        path = runs.train(recipe, data, output, settings=changes, start_from=start_from, progress=progress)
    print_json({"model": path}) if as_json else print(f"Wrote {path}")


def models(
    name: Annotated[str | None, Argument(help="A model whose card to show.")] = None, as_json: AsJson = False
) -> None:
    """List the shipped models, or show one model's card."""
    from reintegra.models import load_model, shipped_models

    if name is not None:
        print_json({key: value for key, value in asdict(load_model(name).card).items() if key != "graphs"})
        return
    rows = [
        {
            "name": each.name,
            "job": each.card.job,
            "architecture": each.card.architecture,
            "MB": each.path.stat().st_size / 1e6,
        }
        for each in map(load_model, shipped_models())
    ]
    print_json(rows) if as_json else print_table(rows)
