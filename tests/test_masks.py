import io
import json

import cv2
import numpy as np
import pytest
from PIL import Image

import reintegra
from reintegra import ReintegraError
from reintegra.images import open_mask, open_picture


def read(mask, shape=(96, 120), **options):
    return open_mask(mask, open_picture(np.zeros(shape, np.uint8)), **options).array()


def as_jpeg(lost):
    file = io.BytesIO()
    Image.fromarray(lost).convert("RGB").save(file, "JPEG", quality=40)
    return Image.open(file)


def coloured(lost, inside, outside):
    return np.where(lost[..., None], inside, outside).astype(np.uint8)


def with_clear_margin(lost):
    mask = coloured(lost, [255] * 4, [0, 0, 0, 255])
    mask[:5] = 255, 255, 255, 0
    return mask


FORMS = {
    "0 and 1": lambda lost: lost.astype(np.uint8),
    "integers": lambda lost: lost.astype(int),
    "0 and 255 in 16 bits": lambda lost: lost * np.uint16(255),
    "16-bit": lambda lost: lost * np.uint16(65535),
    "float": lambda lost: lost.astype(np.float32),
    "numbered": lambda lost: (lost * (1 + np.arange(120) % 3)).astype(np.uint8),
    "anti-aliased": lambda lost: cv2.blur(lost * np.uint8(255), (3, 1)),
    "JPEG": as_jpeg,
    "bilevel": Image.fromarray,
    "CMYK": lambda lost: Image.fromarray(lost).convert("CMYK"),
    "red on black": lambda lost: coloured(lost, [255, 0, 0], 0),
    "opaque RGBA": lambda lost: coloured(lost, [255] * 4, [0, 0, 0, 255]),
    "black on clear": lambda lost: coloured(lost, [0, 0, 0, 255], [255, 255, 255, 0]),
    "faint blue on clear": lambda lost: coloured(lost, [0, 0, 255, 90], 0),
    "clear margin": with_clear_margin,
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_of_mask_means_the_same(hole, form):
    assert np.array_equal(read(form(hole)), hole)


def test_invert_and_grow(hole):
    assert np.array_equal(read(~hole, invert=True), hole)
    grown = read(hole, grow=3)
    assert cv2.boundingRect(grown.view(np.uint8)) == (27, 17, 38, 30)
    assert not grown[17, 27]  # the corners are round


def test_a_picture_with_its_losses_erased_is_an_inverted_mask(detail, hole):
    assert np.array_equal(read(np.dstack([detail, ~hole * np.uint8(255)]), invert=True), hole)


def test_masks_that_cannot_be_meant_are_refused(detail, hole):
    for mask, cause in ((hole.T, "96 x 120 pixels"), (np.ones_like(hole), "whole image"), (detail, "photograph")):
        with pytest.raises(ReintegraError, match=cause):
            reintegra.fill(detail, mask)


def annotations(tmp_path, *targets):
    items = [{"type": "Annotation", "target": target} for target in targets]
    (tmp_path / "mask.json").write_text(json.dumps({"type": "AnnotationPage", "items": items}), "utf-8-sig")
    return tmp_path / "mask.json"


def svg(content):
    return {"source": "a.tif", "selector": {"type": "SvgSelector", "value": f"<svg>{content}</svg>"}}


@pytest.mark.parametrize(
    "target",
    [
        "a.tif#xywh=30,20,32,24",
        {"source": {"id": "a.tif"}, "selector": {"type": "FragmentSelector", "value": "xywh=pixel:30,20,32,24"}},
    ],
)
def test_xywh_selectors(tmp_path, hole, target):
    assert np.array_equal(read(annotations(tmp_path, target)), hole)


@pytest.mark.parametrize(
    "shape",
    [
        '<polygon points="30,20 62,20 62,44 30,44"/>',
        '<path d="m30 20h32v24h-32z"/>',
        '<g transform="translate(10 20)"><rect x="20" width="32" height="24"/></g>',
    ],
)
def test_svg_shapes_are_drawn_to_within_a_pixel(tmp_path, hole, shape):
    mask = read(annotations(tmp_path, svg(shape)))
    assert mask[hole].all()
    assert not mask[~read(hole, grow=1)].any()


def test_curves(tmp_path):
    assert read(annotations(tmp_path, svg('<circle cx="60" cy="48" r="30"/>'))).sum() == pytest.approx(2827, rel=0.05)


@pytest.mark.parametrize(
    ("targets", "cause"),
    [
        ((), "no annotation"),
        (("a.tif#xywh=500,500,9,9",), "outside the image"),
        (("a.tif#xywh=1,1,9,9", "b.tif#xywh=1,1,9,9"), "several images"),
        ((svg("<use/>"),), "not a plain shape"),
        ((svg("<path"),), "cannot be read"),
    ],
)
def test_bad_annotations_are_refused(tmp_path, targets, cause):
    with pytest.raises(ReintegraError, match=cause):
        read(annotations(tmp_path, *targets))


def test_exported_losses_read_back_as_the_same_mask(tmp_path, detail):
    lost = cv2.GaussianBlur(np.random.default_rng(0).random((96, 120)), (0, 0), 1.5) > 0.5
    files = reintegra.fill(detail, lost, style="neutral").save(tmp_path / "out.png")
    assert np.array_equal(read(files["annotations"]), lost)
