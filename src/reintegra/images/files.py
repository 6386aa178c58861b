"""Opening whatever the user brings, and saving in a format that can hold it."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from reintegra.errors import ReintegraError, reading
from reintegra.images import jpeg2000, pillow, png, tiff
from reintegra.images.picture import InMemory, Metadata, Picture, plain_space
from reintegra.images.tags import xmp_credits

ImageLike = str | os.PathLike[str] | np.ndarray | Image.Image | Picture


@dataclass(frozen=True)
class Format:
    name: str
    suffixes: tuple[str, ...]
    signatures: tuple[bytes, ...]
    read: Callable[[Path], Picture]
    write: Callable[[Path, Picture], None]
    spaces: tuple[str, ...] = ("grey", "RGB")
    dtypes: tuple[str, ...] = ("uint8", "uint16", "bool")
    alpha: bool = True
    longest_side: int = 2**31


TIFF = Format("TIFF", (".tif", ".tiff"), (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"), tiff.read, tiff.write)
FORMATS = (
    TIFF,
    Format("PNG", (".png",), (png.SIGNATURE,), png.read, png.write),
    Format(
        "JPEG",
        (".jpg", ".jpeg"),
        (b"\xff\xd8\xff",),
        pillow.read,
        pillow.write_jpeg,
        spaces=("grey", "RGB", "CMYK"),
        dtypes=("uint8",),
        alpha=False,
        longest_side=65500,
    ),
    Format("WebP", (".webp",), (b"RIFF",), pillow.read, pillow.write_webp, ("RGB",), ("uint8",), True, 16383),
    Format(
        "JPEG 2000",
        (".jp2", ".j2k", ".jpf", ".jpx"),
        (b"\0\0\0\x0cjP  ", b"\xff\x4f\xff\x51"),
        jpeg2000.read,
        jpeg2000.write,
        dtypes=("uint8", "uint16"),
    ),
)
BY_SUFFIX = {suffix: format for format in FORMATS for suffix in format.suffixes}


def open_picture(image: ImageLike, role: str = "the image") -> Picture:
    """A file is known by its content, whatever its name. `role` names an array in error messages."""
    if isinstance(image, Picture):
        return image
    if isinstance(image, np.ndarray):
        return _from_array(image, role)
    if isinstance(image, Image.Image):
        filename = getattr(image, "filename", "")
        with reading(filename or role):
            return pillow.from_pillow(image, Path(filename) if filename else None)
    if not isinstance(image, str | os.PathLike):
        raise ReintegraError(f"{role}: expected a path, a NumPy array or a PIL image, not {type(image).__name__}")
    path = Path(image)
    with reading(path):
        with path.open("rb") as file:
            start = file.read(8)
        for format in FORMATS:
            if start.startswith(format.signatures):
                picture = format.read(path)
                text = xmp_credits(picture.metadata.xmp) | picture.metadata.text
                return replace(picture, metadata=replace(picture.metadata, text=text))
    raise ReintegraError(f"{path}: not a TIFF, PNG, JPEG, WebP or JPEG 2000 image")


def _from_array(array: np.ndarray, role: str) -> Picture:
    if array.ndim not in (2, 3) or not array.size or array.dtype.kind not in "buif":
        raise ReintegraError(f"{role}: expected numbers of shape (H, W) or (H, W, C), not {array.dtype} {array.shape}")
    if array.ndim == 3 and array.shape[2] > 16:
        raise ReintegraError(f"{role}: shape {array.shape} has over 16 channels; channels come last")
    # A copy, because a result reads its source later, when the caller may have changed it.
    own = array.astype(array.dtype.newbyteorder("="))
    return Picture(InMemory(own), Metadata(space=plain_space(array)), flat=array.ndim == 2)


def find_images(folder: Path, pattern: str = "**/*") -> list[Path]:
    if not folder.is_dir():
        raise ReintegraError(f"{folder}: no such folder")
    paths = (path for path in folder.glob(pattern) if not path.name.startswith("."))
    return sorted(path for path in paths if path.suffix.lower() in BY_SUFFIX and path.is_file())


def check_format(path: Path, picture: Picture) -> Format:
    """The format that `path` names. It is refused if it would lose depth, channels or colour space."""
    format = BY_SUFFIX.get(path.suffix.lower())
    if format is None:
        raise ReintegraError(f"{path}: unknown image type; end the name in .tif, .png, .jpg, .webp or .jp2")
    pixels, metadata = picture.pixels, picture.metadata
    extra = pixels.shape[2] - picture.colours
    beyond = {
        f"{pixels.dtype} samples": pixels.dtype.name not in format.dtypes,
        f"{metadata.bits}-bit samples": metadata.bits and "uint16" not in format.dtypes,
        f"{metadata.space} images": metadata.space not in format.spaces,
        "alpha or extra channels": extra > format.alpha or metadata.extra_samples[:1] == (0,),
        "premultiplied alpha": metadata.extra_samples[:1] == (1,),
        f"a side over {format.longest_side} pixels": max(picture.box.shape) > format.longest_side,
    }
    for what, is_needed in beyond.items():
        if is_needed and format is not TIFF:
            raise ReintegraError(f"{path}: {format.name} cannot hold {what}; save it as .tif")
    return format
