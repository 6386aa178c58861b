"""The library's verbs, one request each: files in, the command line's files out. Nothing is kept."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Depends, File, Header, Response, UploadFile
from fastapi.responses import FileResponse, JSONResponse
from pydantic import Field

import reintegra
from reintegra.images import open_picture, save_picture
from reintegra.paintings.restoration import output_paths
from reintegra.web.messages import noticing, plain
from reintegra.web.routes.common import Manner, Marks, ModelName, Rotate, Seed, Served
from reintegra.web.shapes import Strict
from reintegra.web.transfers import Scratch, restored_name, zipped

router = APIRouter(tags=["Verbs"], default_response_class=FileResponse)
InvertMask = Annotated[bool, Field(description="The mask marks losses in black.")]
Corpus = Annotated[UploadFile | None, Field(description="UTF-8 text to take the language from.")]
Pair = Annotated[str, Field(pattern=r"^-?[0-9]{1,9}, *-?[0-9]{1,9}$")]
Outcome = tuple[Callable[[], dict[str, Any]], Callable[[], Mapping[str, Path]]]  # how to get its record, and its files


class Restoring(Manner):
    image: UploadFile
    output: str | None = Field(None, description="The picture's file name; its ending gives the format.")
    record: bool = Field(True, description="Send the mask, the layer and the record too, in a ZIP.")
    report: bool = False
    variants: int = 1


class Fill(Restoring):
    mask: UploadFile = Field(description="White where paint is lost, or W3C annotations in a .json file.")
    invert_mask: InvertMask = False
    grow: int = 0
    source: UploadFile | None = Field(None, description="A mask, white where texture may be copied from.")


class Extend(Restoring):
    by: str = Field(description="Pixels or a share, for all sides or left,top,right,bottom: 32, 25%, 0,0,80,0.")


class Detect(Strict):
    image: UploadFile
    kinds: str = Field("losses,scratches", description="Any of losses, scratches and cracks, with commas between.")
    like: list[Pair] = Field([], max_length=100, description="Points X,Y on ground or putty.")
    threshold: float = 0.5
    model: ModelName = None


class Complete(Strict):
    image: UploadFile
    mask: UploadFile
    samples: int = 20
    before: str = Field("", max_length=10_000)
    after: str = Field("", max_length=10_000)
    line: Pair | None = Field(None, description="TOP,BOTTOM: the rows between which ordinary letters lie.")
    corpus: Corpus = None
    model: ModelName = None
    seed: Seed = 0
    polarity: str = "auto"
    invert_mask: InvertMask = False


class Read(Strict):
    photo: UploadFile
    ink: UploadFile | None = Field(None, description="A mask, white for ink, in place of the one that is found.")
    lost: UploadFile | None = Field(None, description="Likewise, white for what is lost.")
    lines: UploadFile | None = Field(None, description="An ALTO file whose lines to read.")
    corpus: Corpus = None
    model: ModelName = None
    segmenter: ModelName = None
    seed: Seed = 0
    rotate: Rotate = None
    marks: Marks = None


def _pair(text: str) -> tuple[int, int]:
    first, second = map(int, text.split(","))
    return first, second


def _scratch(server: Served) -> Iterator[Scratch]:
    with closing(Scratch(server.settings.projects)) as scratch:
        yield scratch


@dataclass
class _Exchange:
    server: Served
    scratch: Annotated[Scratch, Depends(_scratch)]
    accept: Annotated[str, Header(description="`application/json` gives the record alone.")] = "*/*"

    def given(self, form: Strict, role: str) -> Any:
        """The path of an uploaded file, or None if it was left out."""
        upload = getattr(form, role)
        return upload and self.scratch.keep(role, upload)

    def answer(self, name: str, work: Callable[[], Outcome]) -> Response:
        response: Response
        with noticing() as notices:
            record, save = work()
            if self.accept.partition(";")[0].strip() == "application/json":
                response = JSONResponse(record())
            elif len(paths := list(save().values())) > 1:
                response = zipped(paths, f"{Path(name).stem}.zip")
            else:
                response = FileResponse(paths[0], filename=paths[0].name)
        for notice in notices:
            response.headers.append("Reintegra-Notice", quote(plain(notice, self.server.settings.projects), " ,:;"))
        return response

    def restored(self, form: Restoring, verb: Callable[..., "reintegra.Restoration"], **options: Any) -> Response:
        image = self.given(form, "image")
        path = self.scratch.path("output", form.output or restored_name(image.name))
        saving = form.model_dump(include={"record", "report", "variants"})

        def work() -> Outcome:
            picture = open_picture(image)
            output_paths(path, picture, [], force=False, **saving)  # refuse now, not after the work
            result = verb(picture, **options, **form.manner(self.server.settings))
            return lambda: result.record, lambda: result.save(path, **saving)

        return self.answer(path.name, work)


Exchange = Annotated[_Exchange, Depends(_Exchange)]


@router.post("/fill")
def fill(form: Annotated[Fill, File()], exchange: Exchange) -> Response:
    """Fill the losses of a painting. No other pixel changes."""
    masks = {role: exchange.given(form, role) for role in ("mask", "source")}
    return exchange.restored(form, reintegra.fill, invert_mask=form.invert_mask, grow=form.grow, **masks)


@router.post("/extend")
def extend(form: Annotated[Extend, File()], exchange: Exchange) -> Response:
    """Continue a painting past its edges."""
    return exchange.restored(form, reintegra.extend, by=form.by)


@router.post("/detect")
def detect(form: Annotated[Detect, File()], exchange: Exchange) -> Response:
    """Propose a mask of the damage, as a PNG."""
    image = exchange.given(form, "image")
    path = exchange.scratch.path("output", f"{image.stem}-mask.png")

    def work() -> Outcome:
        mask = reintegra.detect(
            image,
            kinds=[kind.strip() for kind in form.kinds.split(",")],
            like=list(map(_pair, form.like)),
            threshold=form.threshold,
            model=exchange.server.settings.model("detection", form.model),
        )

        def save() -> dict[str, Path]:
            save_picture(path, mask.view("uint8") * 255)
            return {"mask": path}

        return lambda: {"share": float(mask.mean())}, save

    return exchange.answer(path.name, work)


@router.post("/complete")
def complete(form: Annotated[Complete, File()], exchange: Exchange) -> Response:
    """Rank the readings of a broken letter, and draw its completions."""
    image, settings = exchange.given(form, "image"), exchange.server.settings

    def work() -> Outcome:
        result = reintegra.complete(
            image,
            exchange.given(form, "mask"),
            line=_pair(form.line) if form.line else None,
            corpus=exchange.given(form, "corpus") or settings.corpus,
            model=settings.model("letters", form.model),
            **form.model_dump(include={"samples", "before", "after", "seed", "polarity", "invert_mask"}),
        )
        return lambda: result.record, lambda: result.save(exchange.scratch.path("output", "files"))

    return exchange.answer(image.name, work)


@router.post("/read")
def read(form: Annotated[Read, File()], exchange: Exchange) -> Response:
    """Find the lines and letters in the photograph of a fragment or column, and rank each letter's readings."""
    photo, settings = exchange.given(form, "photo"), exchange.server.settings

    def work() -> Outcome:
        result = reintegra.read(
            photo,
            corpus=exchange.given(form, "corpus") or settings.corpus,
            model=settings.model("letters", form.model),
            segmenter=settings.model("segmentation", form.segmenter),
            seed=form.seed,
            rotate=form.rotate,
            **{role: exchange.given(form, role) for role in ("ink", "lost", "lines")},
        )
        return lambda: result.record, lambda: result.save(exchange.scratch.path("output", "files"), marks=form.marks)

    return exchange.answer(photo.name, work)
