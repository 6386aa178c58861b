import cv2
import numpy as np
import pytest

import reintegra
from reintegra.samples import damaged_painting


def test_scratches_are_found_and_sound_paint_is_left(painting):
    scratched, truth = painting.copy(), np.zeros(painting.shape[:2], np.uint8)
    for start in range(40, 700, 130):
        cv2.line(truth, (start, 30), (start + 45, 560), 1, 2)
    scratched[truth > 0] = 245
    assert reintegra.detect(scratched)[truth > 0].mean() > 0.8
    assert reintegra.detect(painting).mean() < 0.02


def test_cracks_are_marked_only_when_asked():
    rng = np.random.default_rng(0)
    cracks = np.zeros((256, 256), np.float32)
    for start in range(20, 256, 40):
        path = np.c_[np.arange(0, 260, 4), start + np.cumsum(rng.normal(0, 1, 65))].astype(np.int32)
        cv2.polylines(cracks, [path, path[:, ::-1].copy()], False, 1)
    shade = 1 - cv2.GaussianBlur(cracks, (0, 0), 0.7)
    image = (shade[..., None] * (200, 170, 140) + rng.normal(0, 2, (256, 256, 1))).clip(0, 255).astype(np.uint8)
    assert reintegra.detect(image, kinds=["cracks"])[cracks > 0].mean() > 0.8
    assert reintegra.detect(image)[cracks > 0].mean() < 0.1


def test_losses_like_a_sample():
    image, lost = damaged_painting()
    y, x = np.unravel_index(cv2.distanceTransform(lost.view(np.uint8), cv2.DIST_L2, 3).argmax(), lost.shape)
    found = reintegra.detect(image, kinds=["losses"], like=[(x, y)])
    assert (found & lost).sum() / (found | lost).sum() > 0.8


@pytest.mark.parametrize("options", [{"kinds": ["mould"]}, {"kinds": []}, {"like": [(500, 5)]}, {"threshold": 2}])
def test_bad_options_are_refused(detail, options):
    with pytest.raises(reintegra.ReintegraError):
        reintegra.detect(detail, **options)
