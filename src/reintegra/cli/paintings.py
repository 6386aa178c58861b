"""`reintegra fill`, `extend` and `detect`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import reintegra
from reintegra.batch.tasks import Job, Progress
from reintegra.cli.console import (
    AsJson,
    Force,
    InvertMask,
    Jobs,
    ModelName,
    Scheduler,
    Seed,
    complain,
    number_pair,
)
from reintegra.cli.folders import for_each_image

Image = Annotated[Path, Argument(help="An image, or a folder of them.")]
Output = Annotated[Path, Option("--output", "-o", help="The file to write, or a folder for a folder.")]
Style = Annotated[str, Option(help="imitative, smooth, tratteggio or neutral.")]
Stroke = Annotated[
    float | None,
    Option(help="Tratteggio's stroke width: millimetres if the file has a resolution, else pixels."),
]
Record = Annotated[bool, Option(help="Write the mask, the fill as a layer and the JSON record beside the result.")]
Report = Annotated[bool, Option("--report", help="Write a self-contained HTML report too.")]
Variants = Annotated[int, Option(help="Write this many alternatives, and a map of where they disagree.")]


def fill(
    image: Image,
    mask: Annotated[Path, Argument(help="White where paint is lost; W3C annotations; or a folder, paired by stem.")],
    output: Output,
    style: Style = "imitative",
    model: ModelName = None,
    seed: Seed = 0,
    invert_mask: InvertMask = False,
    grow: Annotated[int, Option(help="Widen the mask by this many pixels.")] = 0,
    source: Annotated[Path | None, Option(help="A mask, white where texture may be copied from.")] = None,
    stroke: Stroke = None,
    record: Record = True,
    report: Report = False,
    variants: Variants = 1,
    force: Force = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Fill the losses of a painting. No other pixel changes."""
    options = {"style": style, "seed": seed, "invert_mask": invert_mask, "grow": grow, "stroke": stroke}
    saving = {"record": record, "report": report, "variants": variants}
    job = Job(_fill, options | {"saving": saving}, {"model": (model, "paintings")})
    paired = {"mask": mask, "source": source}
    for_each_image(job, image, output, paired=paired, force=force, jobs=jobs, scheduler=scheduler, as_json=as_json)


def extend(
    image: Image,
    by: Annotated[str, Option(help="Pixels or a share, for all sides or left,top,right,bottom: 32, 25%, 0,0,80,0.")],
    output: Output,
    style: Style = "imitative",
    model: ModelName = None,
    seed: Seed = 0,
    stroke: Stroke = None,
    record: Record = True,
    report: Report = False,
    variants: Variants = 1,
    force: Force = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Continue a painting past its edges."""
    saving = {"record": record, "report": report, "variants": variants}
    job = Job(
        _extend,
        {"by": by, "style": style, "seed": seed, "stroke": stroke, "saving": saving},
        {"model": (model, "paintings")},
    )
    for_each_image(job, image, output, force=force, jobs=jobs, scheduler=scheduler, as_json=as_json)


def detect(
    image: Image,
    output: Output,
    kinds: Annotated[
        str, Option(help="Any of losses, scratches and cracks, with commas between.")
    ] = "losses,scratches",
    like: Annotated[
        list[str] | None,
        Option(metavar="X,Y", help="A point on ground or putty; losses are what looks like it."),
    ] = None,
    threshold: Annotated[float, Option(help="Between 0 and 1; lower marks more.")] = 0.5,
    model: ModelName = None,
    force: Force = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Propose a mask of the damage, for you to check before you fill."""
    settings = {
        "kinds": [kind.strip() for kind in kinds.split(",")],
        "like": [number_pair("like", point) for point in like or ()],
        "threshold": threshold,
    }
    job = Job(_detect, settings, {"model": (model, "detection")})
    for_each_image(job, image, output, suffix=".png", force=force, jobs=jobs, scheduler=scheduler, as_json=as_json)


def _fill(**arguments: Any) -> tuple[str, dict[str, Any]]:
    return _restore(reintegra.fill, **arguments)


def _extend(**arguments: Any) -> tuple[str, dict[str, Any]]:
    return _restore(reintegra.extend, **arguments)


def _restore(
    verb: Callable[..., "reintegra.Restoration"],
    image: Path,
    output: Path,
    force: bool,
    saving: dict[str, Any],
    **options: Any,
) -> tuple[str, dict[str, Any]]:
    from reintegra.images import check_format, open_picture
    from reintegra.paintings.restoration import output_paths

    picture, inputs = open_picture(image), [image, options.get("mask"), options.get("source")]
    output_paths(output, picture, inputs, force=force, **saving)  # refuse now, not after the work
    result = verb(picture, **options)
    files, record = result.save(output, force=force, **saving), result.record
    if check_format(output, picture).name == "JPEG":
        complain(f"{output}: JPEG alters every pixel a little; .tif and .png keep the intact ones exactly")
    count, share = len(record["losses"]), record["invented_pixels"] / (record["width"] * record["height"])
    line = f"{count:,} {'area' if count == 1 else 'areas'} filled, {share:.1%} of the picture"
    return line, record | {"files": files}


def _detect(
    image: Path, output: Path, force: bool, progress: Progress | None, **options: Any
) -> tuple[str, dict[str, Any]]:
    from reintegra.images import save_picture
    from reintegra.outputs import check_writable

    check_writable(output, inputs=[image], force=force)
    mask = reintegra.detect(image, **options)
    save_picture(output, mask.view("uint8") * 255)
    share = float(mask.mean())
    return f"{share:.2%} of the picture is marked", {"image": image, "mask": output, "share": share}
