"""`learn`: a few minutes of further training on one artist, one painting, one scribe or a new alphabet."""

import os
import tempfile
from pathlib import Path

import torch

from reintegra.errors import ReintegraError, check_number
from reintegra.images import ImageLike, open_mask, open_picture
from reintegra.letters.language import read_text
from reintegra.manuscripts.read import read
from reintegra.models import Model, ModelLike, load_model
from reintegra.outputs import check_writable
from reintegra.scrolls.align import align_page
from reintegra.scrolls.cuttings import letter_folders
from reintegra.training.course import Course, Recipe
from reintegra.training.letters.recipes import CropsRecipe
from reintegra.training.paintings.course import PaintingsCourse, PaintingsRecipe
from reintegra.training.paintings.pictures import from_folder, from_intact_parts
from reintegra.training.runs import Report, fit

FEWEST_LETTERS = 20  # that a page must yield
GENTLE, FRESH = 1.5e-4, 3e-3  # rates for a scribe, who must not drive out what is known, and for a new alphabet
PathLike = str | os.PathLike[str]
Lesson = tuple[Recipe, Course, str]  # the last names the data


def learn(
    source: ImageLike,
    output: PathLike,
    *,
    mask: ImageLike | None = None,
    transcription: PathLike | None = None,
    corpus: PathLike | None = None,
    minutes: float = 3,
    model: ModelLike = None,
    seed: int = 0,
    force: bool = False,
    progress: Report | None = None,
) -> Path:
    """Adapt `model`, and return the new model's file.

    `source` is a folder of one artist's work; a painting, with its `mask`; a page, with its `transcription`;
    or a folder that holds a folder of crops for each letter. Letters that `model` lacks make a new alphabet.
    `corpus` is a text whose language a letters model is to carry.
    """
    output, folder = Path(output), Path(source) if isinstance(source, str | os.PathLike) else None
    folder = folder if folder and folder.is_dir() else None
    alphabet = "".join(letter_folders(folder)) if folder else ""
    start = load_model(model, "letters" if alphabet or transcription else "paintings")
    given = [Path(each) for each in (source, mask, transcription, corpus) if isinstance(each, str | os.PathLike)]
    check_writable(output, inputs=[start.path, *given], force=force)
    if folder and (mask is not None or transcription):
        raise ReintegraError(f"{folder}: is a folder; a mask or a transcription goes with one picture")
    check_number("seed", seed, 0, 2**31)
    torch.manual_seed(seed)  # for the layers that a new alphabet starts afresh
    if start.card.job == "paintings":
        if corpus:
            raise ReintegraError(f"{corpus}: a corpus goes with a transcription or with folders of letters")
        recipe, course, name = _paintings(source, folder, mask, start, minutes, seed)
    else:
        if start.card.architecture != "reader":
            raise ReintegraError(f"{start.path}: cannot be adapted; train the paper's models with `reintegra train`")
        known = set(alphabet) <= set(start.card.alphabet)
        letters = CropsRecipe(
            alphabet=start.card.alphabet if known else alphabet,
            corpus=str(corpus) if corpus else None,
            batch=64 if known else 96,
            patches=4,
            rate=GENTLE if known else FRESH,
            real=0.5 if known else 0.85,
            check_every=400,
            minutes=minutes,
            seed=seed,
        )
        if folder:
            recipe, course, name = letters, letters.course(folder), folder.resolve().name
        else:
            assert transcription is not None
            recipe, course, name = _scribe(source, mask, transcription, start, letters)
    with tempfile.TemporaryDirectory() as run:
        fit("learn", recipe, course, Path(run), output, name, start, progress)
    return output


def _paintings(
    source: ImageLike, folder: Path | None, mask: ImageLike | None, start: Model, minutes: float, seed: int
) -> Lesson:
    if folder:
        pictures, name = from_folder(folder), folder.resolve().name
    else:
        picture = open_picture(source)
        if mask is None:
            raise ReintegraError(
                f"{picture.name}: give its mask too, so that its damage is not learnt; or a page's transcription"
            )
        pictures = from_intact_parts(picture, open_mask(mask, picture))
        name = f"the intact parts of {Path(picture.name).name}"
    recipe = PaintingsRecipe(
        architecture=start.card.architecture, task="damage", vary=False, batch=16, rate=3e-4, minutes=minutes, seed=seed
    )
    return recipe, PaintingsCourse(recipe, pictures), name


def _scribe(
    source: ImageLike, lost: ImageLike | None, transcription: PathLike, start: Model, recipe: CropsRecipe
) -> Lesson:
    text, fragment = read_text(transcription, recipe.alphabet), read(source, lost=lost, model=start)
    page, name = align_page(fragment, text), fragment.scan.picture.name
    if (count := int((page.labels >= 0).sum())) < FEWEST_LETTERS:
        raise ReintegraError(
            f"{transcription}: matches only {count} whole letters of {name}, and {FEWEST_LETTERS} are needed"
        )
    return recipe, recipe.course_on(recipe.alphabet, [page], []), f"{count} letters of {Path(name).name}"
