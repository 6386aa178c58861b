"""The files that `read` writes."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from reintegra.images import Bundle, Metadata, open_picture
from reintegra.images.tags import restored
from reintegra.manuscripts.alto import to_alto
from reintegra.manuscripts.epidoc import to_epidoc
from reintegra.manuscripts.letter import Letter
from reintegra.manuscripts.marks import system_for
from reintegra.manuscripts.report import render_report
from reintegra.outputs import check_writable
from reintegra.sheets import tinted
from reintegra.threads import in_parallel

if TYPE_CHECKING:
    from reintegra.manuscripts.fragment import Fragment

FILES = {
    "record": "reading.json",
    "completed": "completed.png",
    "report": "report.html",
    "transcription": "transcription.txt",
    "epidoc": "epidoc.xml",
    "alto": "alto.xml",
    "ink": "ink.png",
    "lost": "lost.png",
}


def edition_paths(folder: Path, inputs: Iterable[Path | None], *, force: bool) -> dict[str, Path]:
    """The files by role, once it is sure that all of them can be written."""
    paths, inputs = {role: folder / name for role, name in FILES.items()}, list(inputs)
    for path in paths.values():
        check_writable(path, inputs=inputs, force=force)
    return paths


def is_completed(letter: Letter) -> bool:
    """A trace that could be almost anything is not drawn as one letter."""
    return letter.trace.spot.broken and letter.certainty != "illegible"


def completed(fragment: "Fragment") -> np.ndarray:
    """The photograph as 8-bit sRGB, with each broken letter completed in red."""
    picture = fragment.scan.photograph.copy()
    for box, ink in in_parallel(fragment.added, filter(is_completed, fragment.letters)):
        picture[box.slices] = tinted(picture[box.slices], ink)
    return picture


def save_edition(fragment: "Fragment", folder: Path, *, force: bool, marks: str | None) -> dict[str, Path]:
    source, system = fragment.scan.picture, system_for(fragment.direction, marks)
    paths = edition_paths(folder, fragment.scan.inputs.values(), force=force)
    name, picture = source.path.name if source.path else "untitled", completed(fragment)
    metadata = restored(Metadata(space="RGB", dpi=source.metadata.dpi, text=source.metadata.text))
    with Bundle() as bundle:
        bundle.json(paths["record"], fragment.record)
        bundle.picture(paths["completed"], replace(open_picture(picture), metadata=metadata))
        bundle.text(paths["report"], render_report(fragment, name, picture, system))
        bundle.text(paths["transcription"], fragment.transcription(system))
        bundle.text(paths["epidoc"], to_epidoc(fragment, name))
        bundle.text(paths["alto"], to_alto(fragment, name))
        for role in ("ink", "lost"):
            bundle.picture(paths[role], getattr(fragment, role).view(np.uint8) * np.uint8(255))
    return paths
