"""`learn`: a few minutes of further training on one artist or one painting."""

import os
import tempfile
from pathlib import Path

from reintegra.errors import ReintegraError
from reintegra.images import ImageLike, open_mask, open_picture
from reintegra.models import ModelLike, load_model
from reintegra.outputs import check_writable
from reintegra.training.paintings.course import PaintingsCourse, PaintingsRecipe
from reintegra.training.paintings.pictures import from_folder, from_intact_parts
from reintegra.training.runs import Report, fit


def learn(
    source: ImageLike,
    output: str | os.PathLike[str],
    *,
    mask: ImageLike | None = None,
    minutes: float = 3,
    model: ModelLike = None,
    seed: int = 0,
    force: bool = False,
    progress: Report | None = None,
) -> Path:
    """Adapt `model` to a folder of one artist's work, or to the parts of one painting outside its `mask`.

    Returns the new model's file, to give to `fill` or `extend` as `model`.
    """
    start, output = load_model(model, "paintings"), Path(output)
    inputs: list[Path | None] = [start.path]
    if isinstance(source, str | os.PathLike) and Path(source).is_dir():
        pictures, name = from_folder(Path(source)), Path(source).resolve().name
    else:
        picture = open_picture(source)
        if mask is None:
            raise ReintegraError(f"{picture.name}: give its mask too, so that its damage is not learnt")
        lost = open_mask(mask, picture)
        pictures, name = from_intact_parts(picture, lost), f"the intact parts of {Path(picture.name).name}"
        inputs += [picture.path, lost.path]
    check_writable(output, inputs=inputs, force=force)
    recipe = PaintingsRecipe(
        architecture=start.card.architecture,
        task="damage",
        vary=False,
        batch=16,
        rate=3e-4,
        minutes=minutes,
        seed=seed,
    )
    with tempfile.TemporaryDirectory() as folder:
        fit("learn", recipe, PaintingsCourse(recipe, pictures), Path(folder), output, name, start, progress)
    return output
