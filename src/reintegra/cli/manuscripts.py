"""`reintegra read`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import reintegra
from reintegra.cli.console import AsJson, Force, ModelName, Seed, print_json, progress_bar


def read(
    photo: Annotated[Path, Argument(help="The photograph of a fragment or column.")],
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
    as_json: AsJson = False,
) -> None:
    """Read a fragment, and rank and complete its broken letters."""
    from reintegra.manuscripts.edition import edition_paths
    from reintegra.manuscripts.marks import system_for

    system_for("", marks)  # refuse now, not after the work
    edition_paths(output, [photo, ink, lost, lines, corpus], force=force)
    with progress_bar(photo.name) as progress:
        fragment = reintegra.read(
            photo,
            ink=ink,
            lost=lost,
            corpus=corpus,
            model=model,
            seed=seed,
            lines=lines,
            rotate=rotate,
            segmenter=segmenter,
            progress=lambda share: progress(0.6 * share),
        )
        files = fragment.save(output, force=force, marks=marks)
    if as_json:
        print_json(fragment.record | {"files": files})
        return
    broken = sum(letter.broken for letter in fragment.letters)
    print(f"{fragment.transcription(marks)}{len(fragment.letters):,} letters, {broken} broken: {files['report']}")
