"""`reintegra complete`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import reintegra
from reintegra.cli.console import (
    AsJson,
    Force,
    InvertMask,
    ModelName,
    Seed,
    number_pair,
    print_json,
    print_table,
)

SHOWN = 5


def complete(
    image: Annotated[Path, Argument(help="The crop of one broken letter.")],
    mask: Annotated[Path, Argument(help="White where the surface is lost.")],
    output: Annotated[Path, Option("--output", "-o", help="The folder to write to.")],
    samples: Annotated[int, Option(help="How many completions to draw.")] = 20,
    before: Annotated[str, Option(help="The text before the letter; a space is a word break.")] = "",
    after: Annotated[str, Option(help="The text after the letter.")] = "",
    line: Annotated[
        str | None, Option(metavar="TOP,BOTTOM", help="The rows between which ordinary letters lie.")
    ] = None,
    corpus: Annotated[Path | None, Option(help="UTF-8 text to take the language from, in place of the Bible.")] = None,
    polarity: Annotated[str, Option(help="Whether the ink is dark or light, or auto.")] = "auto",
    model: ModelName = None,
    seed: Seed = 0,
    invert_mask: InvertMask = False,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Rank the readings of a broken letter, and draw its completions."""
    completion = reintegra.complete(
        image,
        mask,
        samples=samples,
        before=before,
        after=after,
        line=number_pair("line", line) if line else None,
        corpus=corpus,
        model=model,
        seed=seed,
        polarity=polarity,
        invert_mask=invert_mask,
    )
    files = completion.save(output, force=force)
    if as_json:
        print_json(completion.record | {"files": files})
    else:
        print_readings(completion)
        print(f"Sheet: {files['sheet']}")


def print_readings(completion: "reintegra.Completion") -> None:
    from reintegra.letters.sheet import letter_name

    if completion.undecided:
        print("Cannot tell: too little survives to point to one letter.")
        print(f"The ink excludes: {', '.join(map(letter_name, completion.excluded)) or 'no letter'}.")
    # The letter comes last, where a terminal's right-to-left layout cannot pull the figures after it.
    print_table(
        [
            {name: f"{getattr(reading, name):.1%}" for name in ("probability", "shape", "language")}
            | {"letter": f"{letter_name(reading.letter)} {reading.letter}"}
            for reading in completion.readings[:SHOWN]
        ]
    )
