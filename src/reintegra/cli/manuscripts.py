"""`reintegra read`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import reintegra
from reintegra.batch.tasks import Job, Progress
from reintegra.cli.console import AsJson, Force, Jobs, ModelName, Scheduler, Seed
from reintegra.cli.folders import for_each_image


def read(
    photo: Annotated[Path, Argument(help="The photograph of a fragment or column, or a folder of them.")],
    output: Annotated[Path, Option("--output", "-o", help="The folder to write to.")],
    ink: Annotated[Path | None, Option(help="A mask, white for ink, in place of the one that is found.")] = None,
    lost: Annotated[Path | None, Option(help="A mask, white for ground, holes and flakes, likewise.")] = None,
    lines: Annotated[Path | None, Option(help="An ALTO file from kraken or eScriptorium, whose lines to read.")] = None,
    rotate: Annotated[float | None, Option(help="Degrees clockwise that bring the writing upright.")] = None,
    corpus: Annotated[Path | None, Option(help="UTF-8 text to take the language from.")] = None,
    marks: Annotated[str | None, Option(help="djd or leiden. By default, djd for a right-to-left script.")] = None,
    model: ModelName = None,
    segmenter: Annotated[str | None, Option(help="The model that tells ink, support and loss apart.")] = None,
    seed: Seed = 0,
    force: Force = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Read a fragment, and rank and complete its broken letters."""
    models = {"model": (model, "letters"), "segmenter": (segmenter, "segmentation")}
    job = Job(_read, {"rotate": rotate, "marks": marks, "seed": seed}, models)
    paired = {"ink": ink, "lost": lost, "lines": lines, "corpus": corpus}
    for_each_image(
        job, photo, output, paired=paired, suffix="", force=force, jobs=jobs, scheduler=scheduler, as_json=as_json
    )


def _read(
    image: Path, output: Path, force: bool, progress: Progress | None, marks: str | None, **options: Any
) -> tuple[str, dict[str, Any]]:
    from reintegra.manuscripts.edition import edition_paths
    from reintegra.manuscripts.marks import system_for

    system_for("", marks)  # refuse now, not after the work
    edition_paths(output, [image, *(each for each in options.values() if isinstance(each, Path))], force=force)
    fragment = reintegra.read(image, progress=(lambda share: progress(0.6 * share)) if progress else None, **options)
    files = fragment.save(output, force=force, marks=marks)
    broken = sum(letter.broken for letter in fragment.letters)
    line = f"{len(fragment.letters):,} letters, {broken} broken; see {files['report'].name}"
    return f"{line}\n{fragment.transcription(marks)}".rstrip(), fragment.record | {"files": files}
