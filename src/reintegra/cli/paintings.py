"""`reintegra fill`, `extend` and `detect`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import reintegra
from reintegra.cli.console import (
    AsJson,
    Force,
    InvertMask,
    ModelName,
    Seed,
    complain,
    number_pair,
    progress_bar,
)
from reintegra.cli.folders import for_each_image, mask_finder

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
    as_json: AsJson = False,
) -> None:
    """Fill the losses of a painting. No other pixel changes."""
    mask_of, source_of = mask_finder(mask), source and mask_finder(source)

    def restore(picture: Any, progress: Callable[[float], None]) -> "reintegra.Restoration":
        return reintegra.fill(
            picture,
            mask_of(picture.path),
            style=style,
            model=model,
            seed=seed,
            invert_mask=invert_mask,
            grow=grow,
            source=source_of(picture.path) if source_of else None,
            stroke=stroke,
            progress=progress,
        )

    masks = [each for each in (mask, source) if each]
    _restore_each(image, output, restore, masks, as_json, force=force, record=record, report=report, variants=variants)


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
    as_json: AsJson = False,
) -> None:
    """Continue a painting past its edges."""

    def restore(picture: Any, progress: Callable[[float], None]) -> "reintegra.Restoration":
        return reintegra.extend(picture, by, style=style, model=model, seed=seed, stroke=stroke, progress=progress)

    _restore_each(image, output, restore, [], as_json, force=force, record=record, report=report, variants=variants)


def _restore_each(
    source: Path,
    output: Path,
    restore: Callable[..., "reintegra.Restoration"],
    masks: list[Path],
    as_json: bool,
    **saving: Any,
) -> None:
    from reintegra.images import check_format, open_picture
    from reintegra.paintings.restoration import output_paths

    if any(output.is_dir() and each.is_dir() and output.samefile(each) for each in masks):
        raise reintegra.ReintegraError(f"{output}: holds the masks; give another folder for the results")

    def work(image: Path, path: Path) -> tuple[str, dict[str, Any]]:
        picture = open_picture(image)
        output_paths(path, picture, [image, *masks], **saving)  # refuse now, not after the work
        with progress_bar(image.name) as progress:
            result = restore(picture, progress)
        files, record = result.save(path, **saving), result.record
        if check_format(path, picture).name == "JPEG":
            complain(f"{path}: JPEG alters every pixel a little; .tif and .png keep the intact ones exactly")
        count, share = len(record["losses"]), record["invented_pixels"] / (record["width"] * record["height"])
        return (
            f"{path}: {count:,} {'area' if count == 1 else 'areas'} filled, {share:.1%} of the picture",
            record | {"files": files},
        )

    for_each_image(source, output, work, as_json=as_json)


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
    as_json: AsJson = False,
) -> None:
    """Propose a mask of the damage, for you to check before you fill."""
    from reintegra.images import save_picture
    from reintegra.outputs import check_writable

    wanted, points = (
        [kind.strip() for kind in kinds.split(",")],
        [number_pair("like", point) for point in like or ()],
    )

    def work(image: Path, path: Path) -> tuple[str, dict[str, Any]]:
        check_writable(path, inputs=[image], force=force)
        mask = reintegra.detect(image, kinds=wanted, like=points, threshold=threshold, model=model)
        save_picture(path, mask.view("uint8") * 255)
        share = float(mask.mean())
        return f"{path}: {share:.2%} of the picture is marked", {"image": image, "mask": path, "share": share}

    for_each_image(image, output, work, as_json=as_json, suffix=".png")
