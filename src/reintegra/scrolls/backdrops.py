"""What fragments are photographed on: a ground, repair tissue, rulers, labels and colour targets."""

import cv2
import numpy as np
from numpy.random import Generator

from reintegra.noise import fractal_noise, smooth_noise

SHAPE = (448, 448)


def backdrop(rng: Generator) -> np.ndarray:
    """(H, W, 3) float32, 0 to 1, at a scale where letters are about 24 pixels tall."""
    kind = rng.random()
    tone = rng.uniform(0, 0.2) if kind < 0.55 else rng.uniform(0.85, 1.05) if kind < 0.88 else rng.uniform(0.2, 0.85)
    grain = rng.uniform(0, 0.008) * (rng.random() < 0.7) * smooth_noise(SHAPE, rng.uniform(1, 3), rng)
    light = 1 + rng.uniform(0, 0.04) * smooth_noise(SHAPE, 200, rng)
    image = ((tone * light + grain)[..., None] * rng.normal(1, 0.025, 3)).astype(np.float32)
    for _ in range(rng.poisson(4)):  # dust
        cv2.circle(image, rng.integers(SHAPE[0], size=2).tolist(), int(rng.integers(2)), (rng.random(),) * 3, -1)
    if rng.random() < 0.6:
        for _ in range(rng.integers(1, 4)):
            cover = _piece(rng) * _fibres(rng)
            image += cover[..., None] * (rng.uniform(0.6, 0.95) * np.array([1, 0.97, 0.9], np.float32) - image)
    if rng.random() < 0.4:
        for _ in range(rng.integers(1, 3)):
            _lay(image, (_ruler, _target, _label)[rng.integers(3)](rng), rng)
    return image.clip(0, 1)


def _piece(rng: Generator) -> np.ndarray:
    """A strip or a patch."""
    if rng.random() < 0.4:
        return (smooth_noise(SHAPE, 220, rng) > rng.uniform(-0.6, 0.4)).astype(np.float32)
    cover = np.zeros(SHAPE, np.float32)
    corners = cv2.boxPoints((tuple(rng.uniform(80, 370, 2)), (rng.uniform(50, 160), 600), rng.uniform(0, 180)))
    return cv2.fillPoly(cover, [corners.astype(np.int32)], (1,))


def _fibres(rng: Generator) -> np.ndarray:
    """How opaque Japanese tissue is at each pixel."""
    count, length = int(rng.uniform(2500, 9000)), rng.uniform(8, 22)
    angles = rng.normal(rng.uniform(0, np.pi), rng.uniform(0.5, 2), (count, 1)) + rng.normal(0, 0.2, (count, 3))
    steps = length * np.stack([np.cos(angles), np.sin(angles)], 2)
    paths = (rng.uniform(-20, 2 * SHAPE[0] + 20, (count, 1, 2)) + steps.cumsum(1)).astype(np.int32)
    layers = [cv2.polylines(np.zeros((2 * SHAPE[0],) * 2, np.uint8), list(paths[n::3]), False, 1) for n in range(3)]
    fibres = cv2.resize(np.sum(layers, 0, np.float32), SHAPE, interpolation=cv2.INTER_AREA)
    felt = rng.uniform(0.15, 0.5) + 0.035 * fractal_noise(SHAPE, 9, rng) + 0.03 * smooth_noise(SHAPE, 1.5, rng)
    return np.clip(felt + rng.uniform(0.1, 0.3) * fibres, 0, 1)


def _card(rng: Generator) -> tuple[np.ndarray, tuple[float, ...]]:
    """A blank card, light or dark, and the colour that is printed on it."""
    paper, ink = (rng.uniform(0.65, 1), rng.uniform(0, 0.25))[:: 1 if rng.random() < 0.7 else -1]
    return np.full((rng.integers(40, 170), rng.integers(200, 440), 3), paper, np.float32), (ink,) * 3


def _print(card: np.ndarray, text: str, x: float, y: float, size: float, ink: tuple[float, ...]) -> None:
    cover = np.zeros(card.shape[:2], np.uint8)
    cv2.putText(cover, text, (int(x), int(y)), cv2.FONT_HERSHEY_SIMPLEX, size, 255, 1 + int(size * 1.4), cv2.LINE_AA)
    card += cover[..., None] / np.float32(255) * (np.array(ink, np.float32) - card)


def _ruler(rng: Generator) -> np.ndarray:
    (card, ink), step, chequered = _card(rng), rng.uniform(4, 13), rng.random() < 0.35
    for number, x in enumerate(np.arange(5, card.shape[1], step)):
        card[: int(step * (1.6 + (number % 5 == 0))), int(x) : int(x + 1 + step / 7)] = ink
        if number % 10 == 0:
            _print(card, str(number // 10), x - step / 2, 5 * step + 6, step / 11, ink)
        if chequered and number % 20 == 0:
            card[-len(card) // 3 :, int(x) : int(x + 10 * step)] = ink
    return card


def _target(rng: Generator) -> np.ndarray:
    (card, _), side = _card(rng), int(rng.integers(22, 90))
    for y, x in np.ndindex(len(card) // side + 1, card.shape[1] // side + 1):
        card[y * side + 5 : (y + 1) * side, x * side + 5 : (x + 1) * side] = rng.random(rng.choice([1, 3, 3]))
    return card


def _label(rng: Generator) -> np.ndarray:
    (card, ink), size = _card(rng), rng.uniform(0.5, 1.4)
    for y in np.arange(32 * size, len(card), 42 * size):
        _print(card, "".join(rng.choice(list("0123456789 ABFIMPQ.-acemlrt  "), 18)), 10, y, size, ink)
    return card


def _lay(image: np.ndarray, card: np.ndarray, rng: Generator) -> None:
    middle = np.array(card.shape[1::-1]) / 2
    affine = cv2.getRotationMatrix2D(tuple(middle), 90 * rng.integers(4) + rng.normal(0, 2), 1)
    affine[:, 2] += rng.uniform(60, 390, 2) - middle
    card += rng.uniform(0, 0.012) * smooth_noise(card.shape, 1.5, rng)[..., None]
    cv2.warpAffine(card, affine, SHAPE, image, borderMode=cv2.BORDER_TRANSPARENT)
