"""`reintegra retrain`."""

import math
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from reintegra.cli.console import AsJson, complain, print_json, print_table, progress_bar

UNFINISHED = 75  # the status that tells a batch system to try again


def retrain(
    output: Annotated[Path, Option("--output", "-o", help="The folder for the models. Give it again to resume.")],
    minutes: Annotated[float, Option(help="The time budget of all the models, over all resumptions.")],
    paintings: Annotated[Path | None, Option(help="A folder of paintings.")] = None,
    marks: Annotated[Path | None, Option(help="Masks of real scratches and dirt, for the detector.")] = None,
    scrolls: Annotated[Path | None, Option(help="A folder of scroll data.")] = None,
    greek: Annotated[Path | None, Option(help="A folder that holds a folder of crops for each Greek letter.")] = None,
    piece: Annotated[
        float | None, Option(help=f"Save and stop after this many minutes, with status {UNFINISHED}.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Train afresh every shipped model whose data is given."""
    from reintegra.training import loop, retrain

    given = {"paintings": paintings, "marks": marks, "scrolls": scrolls, "greek": greek}
    data = {role: folder for role, folder in given.items() if folder}
    try:
        models = retrain.retrain(
            data, output, minutes, piece=math.inf if piece is None else piece, progress=progress_bar
        )
    except loop.Paused as pause:
        complain(f"{pause}; give the command again to go on")
        raise Exit(UNFINISHED) from None
    rows = [{"name": name, "minutes": spent, "model": path} for name, (path, spent) in models.items()]
    print_json(rows) if as_json else print_table(rows)
