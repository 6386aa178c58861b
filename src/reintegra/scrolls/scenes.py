"""Photographs to train the segmenter on: real or invented skin, flaked, cracked, torn and laid on a backdrop."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from reintegra.images import open_mask, open_picture
from reintegra.letters.frame import BODY
from reintegra.letters.ink import page_ink
from reintegra.manuscripts.surface import LETTER
from reintegra.noise import fractal_noise, smooth_noise
from reintegra.scrolls.backdrops import backdrop
from reintegra.scrolls.page import Page

SIDE = 160
SHAPE = (SIDE, SIDE)
FRAGMENT_BODY = 105  # about how tall letters are in the labelled fragments, which share one resolution
UNSEEN_FLAKES = 0.15  # how far real skin is trusted to have no flakes; nobody has marked them


@dataclass(frozen=True)
class Labelled:
    """A real photograph."""

    photograph: np.ndarray  # (H, W, 3) uint8
    marks: np.ndarray  # (H, W, 3) uint8: support, ink, and where the ink is known
    body: float  # the letters' height
    measured: bool  # whether `body` is exact enough to learn from

    @classmethod
    def from_files(cls, photograph: Path, ink: Path, support: Path) -> "Labelled":
        picture = open_picture(photograph)
        planes = [open_mask(path, picture).array().view(np.uint8) * np.uint8(255) for path in (support, ink)]
        small = (
            cv2.resize(each, None, fx=1 / 3, fy=1 / 3, interpolation=cv2.INTER_AREA)
            for each in (picture.to_srgb(picture.pixels.read(picture.box)), np.dstack([*planes, planes[0] | 255]))
        )
        return cls(next(small), next(small), FRAGMENT_BODY / 3, measured=False)

    @classmethod
    def of(cls, page: Page) -> "Labelled":
        """Dark marks are ink where a known letter owns them, unknown near other letters, and elsewhere not ink."""
        assert page.photograph is not None
        dark, _ = page_ink(page.photograph @ np.array([0.8, 0.2, 0], np.float32) / 255)
        known, unknown = (
            cv2.dilate(((page.owner >= 0) & chosen[page.owner]).view(np.uint8), np.ones(reach, np.uint8))
            for chosen, reach in ((page.labels >= 0, (3, 3)), (page.labels < 0, (21, 51)))
        )
        ground = (page.photograph.min(2) > 215) & (np.ptp(page.photograph, 2) < 12)
        support = ~cv2.morphologyEx(ground.view(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2), np.uint8)).view(bool)
        marks = np.dstack([support, dark * known * support, np.maximum(known, 1 - unknown)])
        return cls(page.photograph, (marks * 255).astype(np.uint8), BODY, measured=True)


class Scenes:
    def __init__(self, pages: list[Page], real: list[list[Labelled]], backdrops: int) -> None:
        """`pages` lend their ink to invented skin. Each list of `real` photographs is drawn from equally."""
        rng, shape = np.random.default_rng(0), (640, 640)
        self.pages, self.real = pages, [each for each in real if each]
        self.backdrops = [backdrop(rng) for _ in range(backdrops)]
        self.noises = {grain: fractal_noise(shape, grain, rng) for grain in (9, 24, 80, 200)}
        self.noises[2] = smooth_noise(shape, 1.7, rng)
        # Photographs are drawn by the root of their area, and crops are centred on or near support or ink.
        self.places = {id(each): _places(each.marks) for group in self.real for each in group}
        self.shares = [np.sqrt([each.marks.size for each in group]) for group in self.real]

    def draw(self, rng: Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """An (H, W, 3) photograph; its support, ink, flakes and log letter height; and how far each is known."""
        body = LETTER * np.exp(rng.normal(0, 0.22) if rng.random() < 0.72 else rng.uniform(-1.3, 1.3))
        is_real = bool(self.real) and rng.random() < 0.6
        image, support, ink, known, measured = self._real(body, rng) if is_real else self._invented(body, rng)
        flaked, zoom = np.zeros(SHAPE, np.float32), body / LETTER
        if rng.random() < (0.15 if is_real else 0.4):
            flaked = self._flake(image, ink, support, zoom, rng)
        if rng.random() < (0.25 if is_real else 0.7):
            support = self._tear(image, support, zoom, rng)
        ink = ink * (1 - flaked) * support
        truth = np.stack([support, ink, flaked * support, np.full(SHAPE, np.log(zoom))])
        flakes = np.maximum(flaked, UNSEEN_FLAKES if is_real else 1) * support
        weights = np.stack([np.ones(SHAPE), np.maximum(known, 1 - support), flakes, ink * known * measured])
        return _photographed(image, rng), truth.astype(np.float32), weights.astype(np.float32)

    def _noise(self, grain: int, zoom: float, rng: Generator, stretch: float = 1) -> np.ndarray:
        return _cut(self.noises[grain], rng.uniform(100, 540, 2), zoom, rng.uniform(0, 360), stretch)

    def _real(self, body: float, rng: Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, bool]:
        kind = int(rng.random() < 0.3) % len(self.real)
        source = self.real[kind][rng.choice(len(self.real[kind]), p=self.shares[kind] / self.shares[kind].sum())]
        places = self.places[id(source)][rng.integers(3)]
        middle = places[rng.integers(len(places))] + rng.normal(0, source.body, 2)
        view = middle, body / source.body, _angle(rng)
        image, marks = (_cut(each, *view) * np.float32(1 / 255) for each in (source.photograph, source.marks))
        if rng.random() < 0.3:  # faded ink
            bare = cv2.morphologyEx(image, cv2.MORPH_CLOSE, np.ones((int(body / 3) | 1,) * 2, np.uint8))
            fading = np.clip(rng.uniform(0.2, 0.6) + 0.15 * self._noise(80, 1, rng), 0, 0.75)
            image += (np.minimum(2 * cv2.blur(marks[..., 1], (3, 3)), 1) * fading)[..., None] * (0.96 * bare - image)
        if rng.random() < 0.25:  # darkened skin
            stain = np.clip(0.5 + 0.5 * self._noise(200, 1, rng), 0, 1) * marks[..., 0] * rng.uniform(0.3, 0.8)
            image += stain[..., None] * (np.array([0.2, 0.13, 0.07], np.float32) - image)
        return image, marks[..., 0], marks[..., 1], marks[..., 2], source.measured

    def _invented(self, body: float, rng: Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, bool]:
        page, zoom = self.pages[rng.integers(len(self.pages))], body / LETTER
        middle = page.boxes[rng.integers(len(page.boxes)), :2] + rng.normal(0, BODY, 2)
        ink = _cut(page.ink, middle, body / BODY, _angle(rng)) * np.float32((rng.random() < 0.9) / 255)
        rough = rng.uniform(0.2, 1) if ink.mean() < 0.04 or rng.random() < 0.85 else rng.uniform(0, 0.05)
        if rng.random() < 0.3:  # ink that has come away in specks
            ink *= np.clip(1.5 * self._noise(9, zoom, rng) + rng.uniform(1.5, 3), 0, 1)
        mottle = np.sum([self._noise(g, zoom, rng) * rng.uniform(0, most) for g, most in _MOTTLE.items()], 0)
        if rng.random() < 0.25:  # the fibres of papyrus
            mottle += self._noise(9, zoom / 2, rng, stretch=14) * rng.uniform(0.04, 0.14)
        if rng.random() < 0.3:  # stains
            mottle -= np.clip(self._noise(80, zoom, rng) - rng.uniform(0.3, 1.3), 0, 1) * rng.uniform(0.3, 0.9)
        warmth = np.array([0, -0.3, -0.85]) * rng.uniform(0, 1.3) * min(1, 4 * rough) + rng.normal(0, 0.025, 3)
        tone = rng.uniform(0.25, 0.9) if rough > 0.05 else rng.uniform(0.6, 1.1)
        image = np.exp(rough * mottle)[..., None] * (tone * np.exp(warmth)).astype(np.float32)
        strength = np.clip(rng.uniform(0.28, 1) * (1 + rng.uniform(0, 0.18) * self._noise(24, zoom, rng)), 0.2, 1)
        black = (tone * rng.uniform(0, 0.3) * np.exp(warmth * rng.uniform(0, 1))).astype(np.float32)
        image += (ink * strength)[..., None] * (black - image)
        if rough > 0.05 and rng.random() < 0.4:  # cracks, creases and ruling
            ridge = np.abs(self._noise(200, zoom, rng, stretch=rng.uniform(1, 4))) * rng.uniform(30, 90)
            image *= 1 + np.clip(1 - ridge, 0, 1)[..., None] * np.float32(rng.uniform(-0.65, 0.25))
        whole = np.ones(SHAPE, np.float32)
        return image, whole, ink, whole, True

    def _flake(
        self, image: np.ndarray, ink: np.ndarray, support: np.ndarray, zoom: float, rng: Generator
    ) -> np.ndarray:
        """Lift patches of the surface, ink and all, leaving rougher skin of another tone with a step at its edge."""
        depth = self._noise(rng.choice([24, 80, 80]), zoom, rng) + 0.1 * self._noise(9, zoom, rng)
        flaked = np.clip((depth - rng.uniform(0.7, 1.7)) * 20, 0, 1) * support
        bare = (support * (ink < 0.1))[..., None]
        skin = cv2.blur(image * bare, (41, 41)) / (cv2.blur(bare, (41, 41))[..., None] + 1e-3)
        shift = rng.choice([-1.3, 1]) * rng.uniform(0.1, 0.32)
        texture = shift + rng.uniform(0.02, 0.09) * (self._noise(2, zoom, rng) + self._noise(9, zoom, rng))
        image += flaked[..., None] * (skin * np.exp(texture)[..., None] - image)
        step = cv2.Sobel(flaked, cv2.CV_32F, *rng.permutation([0, 1]).tolist()) * np.float32(rng.uniform(-0.06, 0.06))
        image *= 1 + step[..., None]
        return flaked

    def _tear(self, image: np.ndarray, support: np.ndarray, zoom: float, rng: Generator) -> np.ndarray:
        """Tear some of the skin away and lay the rest on a backdrop. Returns the support that is left."""
        inside = self._noise(200, zoom, rng) + rng.uniform(0.02, 0.12) * self._noise(24, zoom, rng)
        inside -= np.quantile(inside[::8, ::8], rng.uniform(0.05, 0.8)) + 9 * (rng.random() < 0.12)
        if rng.random() < 0.3:  # holes
            inside = np.minimum(inside, (rng.uniform(1.3, 2.2) - self._noise(80, zoom, rng)) / 2)
        if rng.random() < 0.3:  # open cracks, wider here and there
            width = rng.uniform(0.01, 0.07) * (1 + 0.8 * self._noise(24, zoom, rng))
            inside = np.minimum(inside, np.abs(self._noise(200, zoom, rng)) - width)
        support = support * np.clip(inside * 60 * zoom + 0.5, 0, 1)
        if rng.random() < 0.4:  # edges darken as they decay
            image *= 1 - np.float32(rng.uniform(0.1, 0.55)) * np.exp(-inside.clip(0) * rng.uniform(3, 15))[..., None]
        view = rng.uniform(80, 370, 2), zoom * rng.uniform(0.7, 1.4), _angle(rng)
        ground = _cut(self.backdrops[rng.integers(len(self.backdrops))], *view)
        if rng.random() < 0.4:
            shadow = cv2.GaussianBlur(np.roll(support, rng.integers(-2, 3, 2), (0, 1)), (0, 0), rng.uniform(1, 3))
            ground *= 1 - np.float32(rng.uniform(0.2, 0.7)) * shadow[..., None]
        image += (1 - support)[..., None] * (ground - image)
        return support


_MOTTLE = {2: 0.05, 9: 0.06, 24: 0.06, 80: 0.14}  # the most of each grain of noise


def _angle(rng: Generator) -> float:
    return rng.normal(0, 5) if rng.random() < 0.6 else rng.uniform(0, 360)


def _cut(image: np.ndarray, middle: np.ndarray, zoom: float, angle: float, stretch: float = 1) -> np.ndarray:
    """A view of SHAPE round the point (x, y). One that shrinks much is taken at twice the size, against aliasing."""
    over = 2 if zoom < 0.65 else 1
    affine = cv2.getRotationMatrix2D((0, 0), angle, zoom * over) * (stretch, 1, 1)
    affine[:, 2] = over * SIDE / 2 - affine[:, :2] @ middle
    view = cv2.warpAffine(image, affine, (over * SIDE,) * 2, borderMode=cv2.BORDER_REFLECT)
    return cv2.resize(view, SHAPE, interpolation=cv2.INTER_AREA)


def _places(marks: np.ndarray) -> list[np.ndarray]:
    """Points (x, y) on ink, on the support's edge, and anywhere."""
    small = marks[::4, ::4] > 127
    edge = cv2.morphologyEx(small[..., 0].astype(np.uint8), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    wheres = (small[..., 1], edge, np.ones_like(edge))
    return [4 * np.argwhere(where if where.any() else wheres[-1])[:, ::-1].astype(np.int16) for where in wheres]


def _photographed(image: np.ndarray, rng: Generator) -> np.ndarray:
    if rng.random() < 0.35:  # infrared, or a grey print
        image = cv2.transform(image, np.tile(rng.dirichlet((5, 2, 1)), (3, 1)))
    elif rng.random() < 0.4:
        image = image * np.exp(np.array([0, -0.25, -0.7]) * rng.uniform(-0.15, 0.6)).astype(np.float32)
    if rng.random() < 0.25:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 1))
    image = np.asarray(cv2.pow(image.clip(1e-4), np.exp(rng.normal(0.05, 0.22))), np.float32)
    image *= np.float32(rng.uniform(0.55, 1.1) / max(image[::4, ::4].max(), 0.55))
    if rng.random() < 0.3:
        image += rng.standard_normal((*SHAPE, 1), np.float32) * np.float32(rng.uniform(0, 0.012))
    return image.clip(0, 1)
