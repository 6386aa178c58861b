"""`complete`."""

import os
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from reintegra.errors import ReintegraError, check_number, reading
from reintegra.images import ImageLike
from reintegra.letters.completion import Completion, Reading, Sample
from reintegra.letters.crop import Crop, open_crop
from reintegra.letters.default import Reader, reader_for
from reintegra.letters.frame import frame, letterbox, letterboxed
from reintegra.letters.language import Language, count_ngrams, encode
from reintegra.letters.paper import PaperModel
from reintegra.models import Model, ModelLike, load_model

MOST_SAMPLES = 1000
DARK_INK_ODDS = 2.0  # log odds, before the reader has looked, that a grey crop is dark on light
DECIDED = 0.3  # the least probability of the best shape at which the ink is said to point to a letter
LEADING = 0.05  # a reading this probable is always drawn, if there are samples enough


@dataclass(frozen=True)
class _Drawing:
    shape: np.ndarray  # (letters,)
    inks: np.ndarray  # (samples, h, w), covering the crop
    letters: np.ndarray  # (samples,)
    log_likelihoods: np.ndarray
    expected: np.ndarray  # (h, w)


def complete(
    image: ImageLike,
    mask: ImageLike,
    *,
    samples: int = 20,
    before: str = "",
    after: str = "",
    line: tuple[float, float] | None = None,
    corpus: str | os.PathLike[str] | None = None,
    model: ModelLike = None,
    seed: int = 0,
    polarity: str = "auto",
    invert_mask: bool = False,
) -> Completion:
    """Rank the readings of the letter in the middle of a crop, and complete it where `mask` is white or True.

    `before` and `after` are the text around it, in logical order; a space is a word break. `corpus` is a
    UTF-8 text file to take the language from. `line` gives the rows between which ordinary letters lie.
    `polarity` is "auto", or says that the ink is "dark" or "light".
    """
    check_number("samples", samples, 0, MOST_SAMPLES)
    check_number("seed", seed, 0, 2**63)
    chosen = load_model(model, "letters")
    is_paper = chosen.card.architecture == "pixelcnn"
    reader = reader_for(load_model(None, "letters") if is_paper else chosen)
    crop = open_crop(image, mask, invert_mask=invert_mask)
    _check_line(line, crop)
    language = _language(reader, corpus, before, after)
    crop, planes, shape, doubt = _look(reader, crop, line, polarity)

    rng = np.random.default_rng(seed)
    if is_paper:
        drawing = _draw_as_the_paper(_paper_model(chosen), reader, crop, samples, rng)
    else:
        drawing = _draw(reader, planes, shape, language, samples, rng)
    shape = (1 - doubt) * drawing.shape + doubt / len(shape)
    probability = _combined(shape, language)

    order = np.argsort(-drawing.log_likelihoods, kind="stable")
    inks = [crop.enlarged(drawing.inks[index], strokes=True) for index in order]
    expected = crop.enlarged(drawing.expected, strokes=False)
    mean, *images = crop.painted(np.array([expected, *inks]))
    return Completion(
        readings=[
            Reading(reader.alphabet[i], float(probability[i]), float(shape[i]), float(language[i]))
            for i in np.argsort(-probability, kind="stable")
        ],
        samples=[
            Sample(image, reader.alphabet[drawing.letters[i]], float(drawing.log_likelihoods[i]), ink)
            for i, image, ink in zip(order, images, inks, strict=True)
        ],
        mean=mean,
        ink=expected * crop.lost,
        undecided=bool(shape.max() < DECIDED),
        crop=crop,
        model=chosen,
        settings={
            "before": before,
            "after": after,
            "seed": int(seed),
            "polarity": "dark" if crop.dark_ink else "light",
        },
    )


def _look(
    reader: Reader, crop: Crop, line: tuple[float, float] | None, polarity: str
) -> tuple[Crop, np.ndarray, np.ndarray, float]:
    """The crop in its right polarity, its frame, p(letter | ink), and the chance that it is not writing."""
    if polarity not in ("auto", "dark", "light"):
        raise ReintegraError(f"polarity: expected auto, dark or light, not {polarity!r}")
    crops = [replace(crop, dark_ink=name == "dark") for name in ("dark", "light") if polarity in ("auto", name)]
    height, width = crop.lost.shape
    frames = np.stack([frame(each.ink, crop.lost, line, width / height) for each in crops])
    if frames[0, 1].all():
        raise ReintegraError(f"{crop.picture.name}: too little survives outside the mask to show any ink")
    shapes, writing = reader.read(frames)
    best = int(np.argmax(writing + [DARK_INK_ODDS * each.dark_ink for each in crops]))
    return crops[best], frames[best], shapes[best], float(1 / (1 + np.exp(writing[best])))


def _combined(shape: np.ndarray, language: np.ndarray) -> np.ndarray:
    return shape * language / (shape @ language)


def _draw(
    reader: Reader,
    planes: np.ndarray,
    shape: np.ndarray,
    language: np.ndarray,
    samples: int,
    rng: np.random.Generator,
) -> _Drawing:
    probability = _combined(shape, language)
    ranked = np.argsort(-probability, kind="stable")
    ranked = ranked[probability[ranked] >= min(0.005, probability.max())]
    shares = probability[ranked] / probability[ranked].sum()
    # Each leading reading gets two samples, best first; the rest go by probability.
    leading = np.tile(np.flatnonzero(shares >= LEADING), 2)[:samples]
    spare = samples - len(leading)
    picks = np.r_[leading, np.searchsorted(np.cumsum(shares), (np.arange(spare) + 0.5) / max(spare, 1))]
    expected, conditions = reader.sketch(planes, ranked)
    letters = ranked[picks]
    inks = reader.draw(planes, letters, rng)
    likelihoods = reader.score(inks, planes[1] > 0, conditions[picks])
    return _Drawing(shape, inks, letters, likelihoods + np.log(probability[letters]), np.tensordot(shares, expected, 1))


def _draw_as_the_paper(
    paper: PaperModel, reader: Reader, crop: Crop, samples: int, rng: np.random.Generator
) -> _Drawing:
    """The paper's models only draw. It had a scholar name each completion; here the default reader does."""
    check_number("samples", samples, 1, MOST_SAMPLES)
    inks, likelihoods = paper.complete(*letterboxed(crop.ink, crop.lost), samples, rng)
    shapes, _ = reader.read(np.stack([frame(ink, np.zeros(ink.shape, bool), None, 1) for ink in inks]))
    rows, columns = letterbox(crop.lost.shape).slices
    inks = np.ascontiguousarray(inks[:, rows, columns])
    return _Drawing(shapes.mean(0), inks, shapes.argmax(1), likelihoods, inks.mean(0))


@lru_cache(maxsize=4)
def _paper_model(model: Model) -> PaperModel:
    return PaperModel(model.card.config, model.weights)


def _check_line(line: tuple[float, float] | None, crop: Crop) -> None:
    height = len(crop.lost)
    if line is not None and not (len(line) == 2 and line[0] < min(line[1], height) and line[1] > 0):
        raise ReintegraError(f"line: expected (top, bottom) rows that cross the crop's 0 to {height}, not {line!r}")


def _language(reader: Reader, corpus: str | os.PathLike[str] | None, before: str, after: str) -> np.ndarray:
    for name, text in (("before", before), ("after", after)):
        if any(map(str.isalpha, text)) and not set(encode(text, reader.alphabet)) & set(range(len(reader.alphabet))):
            raise ReintegraError(f"{name}: {text!r} has no letter of the model's alphabet, {reader.alphabet}")
    if corpus is None:
        return reader.language.expects(before, after)
    with reading(corpus):
        return _corpus_language(Path(corpus), Path(corpus).stat().st_mtime_ns, reader.alphabet).expects(before, after)


@lru_cache(maxsize=2)
def _corpus_language(path: Path, modified: int, alphabet: str) -> Language:
    try:
        ngrams = count_ngrams(path.read_text("utf-8-sig"), alphabet)
    except UnicodeDecodeError as error:
        raise ReintegraError(f"{path}: is not UTF-8 text; save it as UTF-8") from error
    if not ngrams.any():
        raise ReintegraError(f"{path}: has no words in the model's alphabet, {alphabet}")
    return Language(ngrams, alphabet)
