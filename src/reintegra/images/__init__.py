"""Pictures and masks: reading, writing and colour."""

from reintegra.images.box import Box
from reintegra.images.bundle import Bundle, save_picture
from reintegra.images.files import ImageLike, check_format, find_images, open_picture
from reintegra.images.masks import Mask, open_mask
from reintegra.images.picture import Metadata, Picture, Raster
from reintegra.images.regions import Region

__all__ = [
    "Box",
    "Bundle",
    "ImageLike",
    "Mask",
    "Metadata",
    "Picture",
    "Raster",
    "Region",
    "check_format",
    "find_images",
    "open_mask",
    "open_picture",
    "save_picture",
]
