"""What a client draws, in the picture's pixels. A pixel's centre is at a half."""

from typing import Annotated, Literal

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from reintegra.images import Box, Region

SHIFT = 4  # bits of sub-pixel precision
Coordinate = Annotated[float, Field(ge=-2e6, le=2e6)]
Point = tuple[Coordinate, Coordinate]


class Strict(BaseModel):
    """A misspelt option is an error, not a default."""

    model_config = ConfigDict(extra="forbid")


class Stroke(Strict):
    type: Literal["stroke"]
    points: list[Point] = Field(min_length=1, max_length=20_000)
    width: float = Field(ge=1, le=5000)

    def region(self, bounds: Box) -> Region:
        ground, points, box = _ground(self.points, int(self.width / 2) + 2, bounds)
        if box.area:
            cv2.polylines(ground, [np.r_[points, points[-1:]]], False, (1,), round(self.width), shift=SHIFT)
        return Region.of(ground.view(bool), box.left, box.top)


class Polygon(Strict):
    type: Literal["polygon"]
    points: list[Point] = Field(min_length=3, max_length=20_000)

    def region(self, bounds: Box) -> Region:
        ground, points, box = _ground(self.points, 1, bounds)
        if box.area:
            cv2.fillPoly(ground, [points], (1,), shift=SHIFT)
        return Region.of(ground.view(bool), box.left, box.top)


def area_at(region: Region, point: Point) -> Region:
    """The connected part of `region` under a point."""
    return Region.connected(region.read, region.box, *pixel(point))


def nearest(region: Region, point: Point, reach: int) -> tuple[float, Point] | None:
    """The distance to the region's closest pixel within `reach`, and that pixel."""
    box = Box.sized(*pixel(point), 1, 1).grown(reach)
    found = np.argwhere(region.read(box))[:, ::-1] + box[:2]
    if not len(found):
        return None
    distances = np.hypot(*(found - pixel(point)).T)
    return float(distances.min()), tuple(found[distances.argmin()].tolist())


def pixel(point: Point) -> tuple[int, int]:
    return int(point[0] // 1), int(point[1] // 1)


def _ground(points: list[Point], margin: int, bounds: Box) -> tuple[np.ndarray, np.ndarray, Box]:
    box = Box.around(Box.sized(*pixel(point), 1, 1) for point in points).grown(margin) & bounds
    fixed = np.rint((np.array(points) - box[:2] - 0.5) * 2**SHIFT).astype(np.int32)
    return np.zeros(box.shape, np.uint8), fixed, box
