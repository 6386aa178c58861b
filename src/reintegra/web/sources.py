"""What can be opened without an upload: the samples, and the folder named at start."""

import logging
from pathlib import Path
from typing import Any

from starlette.exceptions import HTTPException

from reintegra import samples
from reintegra.images import Region, find_images, save_picture
from reintegra.images.files import BY_SUFFIX
from reintegra.paintings.engine import Progress
from reintegra.web.project import Project
from reintegra.web.shelf import Shelf
from reintegra.web.transfers import Scratch


def begin_sample(kind: str, shelf: Shelf, scratch: Scratch, progress: Progress) -> Project[Any]:
    if kind == "manuscript":
        return shelf.begin(kind, samples.HERE / "fragment.jpg", progress, move=False)
    image, lost = samples.damaged_painting()
    save_picture(path := scratch.path("sample", "starry-night.png"), image)
    project = shelf.begin(kind, path, progress, move=True)
    project.mark(None, Region.of(lost), "Mark the sample's losses")
    logging.getLogger(__name__).warning(
        "This sample comes with its losses marked. Fill them, or undo to mark your own."
    )
    return project


def names_in(folder: Path) -> list[str]:
    names = (path.relative_to(folder).as_posix() for path in find_images(folder))
    return [name for name in names if _allowed(folder, name)]


def file_in(folder: Path | None, name: str) -> Path:
    if folder is None or not _allowed(folder, name):
        raise HTTPException(404, f"{name}: not an image in the folder that was named when the server started")
    return folder / name


def _allowed(folder: Path, name: str) -> bool:
    """Not if it is hidden, or leads out of the folder, even by a link."""
    path = folder / name
    try:
        name.encode()
        inside = path.resolve().is_relative_to(folder.resolve()) and path.is_file()
    except (OSError, ValueError, RuntimeError):
        return False
    return inside and path.suffix.lower() in BY_SUFFIX and not any(part[0] == "." for part in Path(name).parts)
