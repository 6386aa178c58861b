"""Pictures for the page, encoded. Nothing that is saved passes through here."""

from pathlib import Path

import cv2
import numpy as np
from starlette.responses import Response

from reintegra.outputs import atomic
from reintegra.web.pyramid import Pyramid

JPEG = (cv2.IMWRITE_JPEG_QUALITY, 95, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444)
THUMBNAIL_SIDE = 240


def shown(pixels: np.ndarray | None) -> Response:
    """RGB as JPEG, a stencil as PNG, and None as an empty answer."""
    if pixels is None:
        return Response(status_code=204)
    if pixels.shape[2] == 4:
        return Response(cv2.imencode(".png", pixels)[1].tobytes(), media_type="image/png")
    return Response(_jpeg(pixels), media_type="image/jpeg")


def write_thumbnail(path: Path, pyramid: Pyramid) -> None:
    with atomic(path) as partial:
        partial.write_bytes(_jpeg(pyramid.thumbnail(THUMBNAIL_SIDE)))


def _jpeg(rgb: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), JPEG)[1].tobytes()
