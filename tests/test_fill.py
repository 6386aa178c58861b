import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import reintegra
from reintegra import ReintegraError, threads
from reintegra.evaluation.paintings import fine_detail
from reintegra.images import Box, Mask
from reintegra.paintings import engine, losses
from reintegra.paintings.styles import STYLES


def rmse(first, second, where):
    return np.sqrt(np.square(first.astype(float) - second)[where].mean())


@st.composite
def damaged(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = draw(st.sampled_from([(13, 17), (1, 500), (500, 1), (2, 2), (64, 64), (97, 150)]))
    channels = draw(st.sampled_from([(), (1,), (2,), (3,), (4,), (5,)]))
    dtype = np.dtype(draw(st.sampled_from(["uint8", "uint16", "int16", "uint32", "float32", "float64"])))
    image = (rng.random(shape + channels) * (1 if dtype.kind == "f" else np.iinfo(dtype).max)).astype(dtype)
    lost = rng.random(shape) < draw(st.sampled_from([0, 0.02, 0.5]))
    for _ in range(draw(st.integers(1, 3))):  # these often run off the border
        top, left = rng.integers(0, shape) - rng.integers(0, 20, 2)
        lost[max(top, 0) : max(top, 0) + rng.integers(1, 90), max(left, 0) : max(left, 0) + rng.integers(1, 300)] = True
    lost.flat[rng.integers(lost.size)] = False
    return image, lost


styles = st.sampled_from(list(STYLES))


@given(damaged(), styles)
def test_only_lost_samples_change(case, style):
    image, lost = case
    before = image.copy()
    result = reintegra.fill(image, lost, style=style)
    assert (result.image.dtype, result.image.shape) == (image.dtype, image.shape)
    assert result.image[~lost].tobytes() == image[~lost].tobytes()
    assert np.isfinite(result.image).all()
    assert np.array_equal(result.mask, lost)
    assert np.array_equal(image, before)


@given(damaged(), styles)
def test_a_seed_repeats_whatever_the_lost_pixels_held(case, style):
    image, lost = case
    other = image.copy()
    other[lost] = np.nan if image.dtype.kind == "f" else 1
    first, second = (reintegra.fill(each, lost, style=style, seed=5).image for each in (image, other))
    assert np.array_equal(first, second)


@given(damaged(), st.tuples(*[st.integers(0, 255)] * 3), st.sampled_from(["imitative", "smooth", "neutral"]))
def test_a_flat_colour_is_filled_with_that_colour(case, colour, style):
    lost = case[1]
    image = np.full((*lost.shape, 3), colour, np.uint8)
    assert np.abs(reintegra.fill(image, lost, style=style).image.astype(int) - image).max() <= 2


def test_the_network_beats_telea(painting):
    lost = np.zeros(painting.shape[:2], bool)
    for top in range(30, 520, 110):
        for left in range(30, 680, 110):
            lost[top : top + 48, left : left + 48] = True
    telea = cv2.inpaint(painting, lost.view(np.uint8), 3, cv2.INPAINT_TELEA)
    ours = reintegra.fill(painting, lost, style="smooth").image
    assert rmse(ours, painting, lost) < 0.95 * rmse(telea, painting, lost)


def test_the_papers_network_fills(detail, hole):
    filled = reintegra.fill(detail, hole, style="smooth", model="pce").image
    assert rmse(filled, detail, hole) < 0.8 * rmse(np.full_like(detail, 255), detail, hole)
    assert not np.array_equal(filled, reintegra.fill(detail, hole, style="smooth").image)


def test_texture_is_as_strong_as_the_paint_it_replaces(painting):
    lost = np.zeros(painting.shape[:2], bool)
    lost[100:220, 300:420] = lost[380:420, 500:560] = lost[300:308, 100:600] = True
    assert 0.6 < fine_detail(reintegra.fill(painting, lost).image, lost) / fine_detail(painting, lost) < 1.4


@pytest.mark.parametrize("style", ["imitative", "smooth"])
def test_an_edge_continues_through_a_loss(style):
    y, x = np.mgrid[:160, :160]
    image = np.where(y > 60 + x / 4, 200, 50).astype(np.uint8)
    lost = (abs(y - 80) < 16) & (abs(x - 80) < 16)
    assert rmse(reintegra.fill(image, lost, style=style).image, image, lost) < 25


@given(st.integers(0, 2**32), st.sampled_from([1e-4, 2e-3, 0.02]))
def test_every_lost_pixel_has_one_job_and_one_loss(seed, density):
    rng = np.random.default_rng(seed)
    lost = (rng.random((300, 500)) < density).view(np.uint8)
    cv2.line(lost, *rng.integers(0, 400, (2, 2)).tolist(), 1, int(rng.integers(1, 30)))
    mask = Mask(Box.of(lost.shape), lambda band: lost[band.slices])
    found, jobs = losses.plan(mask, 0)
    covered = np.zeros_like(lost)
    for job in jobs:
        covered[job.box.slices] += job.region()
    assert np.array_equal(covered, lost)
    assert (len(found), sum(loss.area for loss in found)) == (cv2.connectedComponents(lost)[0] - 1, lost.sum())


def test_work_follows_the_loss_and_not_its_bounds():
    y, x = np.indices((1000, 1000))
    for lost, most_jobs, most_pixels in (
        (abs(y - x) < 3, 30, 350_000),
        ((y % 40 == 0) & (x % 40 == 0), 20, 1_400_000),
        ((y % 240 == 8) & (x % 240 == 8), 25, 200_000),
    ):
        jobs = losses.plan(Mask(Box.of(lost.shape), lambda band, lost=lost: lost[band.slices]), 0)[1]
        assert len(jobs) <= most_jobs
        assert sum(job.window.area for job in jobs) <= most_pixels


def test_texture_comes_only_from_the_source():
    image = np.full((120, 160), 100, np.uint8)
    image[:, 80:] = np.random.default_rng(0).integers(68, 188, (120, 80))
    lost, plain = np.zeros((2, 120, 160), bool)
    lost[40:80, 90:130], plain[:, :76] = True, True
    free, limited = (reintegra.fill(image, lost, source=source).image[48:72, 98:122] for source in (None, plain))
    assert free.std() > 20 > 4 * limited.std()


def test_the_thread_count_changes_nothing(painting, monkeypatch):
    lost = np.random.default_rng(0).random(painting.shape[:2]) < 1e-4
    lost[300:304] = lost[:, 400:403] = True
    monkeypatch.setattr(losses, "TILE", 128)
    results = []
    for count in (1, 5):
        monkeypatch.setattr(threads, "cores", lambda count=count: count)
        results.append(reintegra.fill(painting, lost).image)
    assert np.array_equal(*results)


def test_tiles_leave_no_seam(monkeypatch):
    image = np.tile(np.linspace(20, 230, 600), (120, 1)).astype(np.uint8)
    lost = np.zeros(image.shape, bool)
    lost[50:70, 20:580] = True
    monkeypatch.setattr(losses, "TILE", 100)
    filled = reintegra.fill(image, lost, style="smooth").image.astype(int)
    assert np.abs(np.diff(filled, axis=1)).max() <= 3


def test_a_loss_past_the_largest_window_is_filled_at_a_reduced_size(monkeypatch, caplog):
    image = np.tile(np.linspace(20, 230, 301), (203, 1)).astype(np.uint8)
    lost = np.zeros(image.shape, bool)
    lost[61:140, 101:200] = True
    monkeypatch.setattr(engine, "LARGEST_WINDOW", 20_000)
    assert rmse(reintegra.fill(image, lost).image, image, lost) < 5
    assert "enlarged 2 times" in caplog.text


def test_neutral_gives_each_loss_one_tone(painting):
    lost = np.zeros(painting.shape[:2], bool)
    lost[90:120, 650:690] = lost[500:540, 150:200] = True
    image = reintegra.fill(painting, lost, style="neutral").image
    assert len(np.unique(image[lost], axis=0)) == 2
    assert image[100, 660].sum() > image[520, 170].sum() + 200  # in the moon, and in the cypress


def test_tratteggio_shows_close_up_and_merges_at_a_distance(painting):
    lost = np.zeros(painting.shape[:2], bool)
    lost[100:220, 300:420] = True
    hatched, smooth = (reintegra.fill(painting, lost, style=style).image for style in ("tratteggio", "smooth"))
    strokes = (hatched.astype(np.float32) - smooth)[100:220, 300:420]
    assert strokes.std() > 6
    assert np.abs(np.diff(strokes, axis=1)).mean() > 3 * np.abs(np.diff(strokes, axis=0)).mean()
    assert np.abs(cv2.resize(strokes, (3, 3), interpolation=cv2.INTER_AREA)).max() < 3


def test_strokes_are_sized_in_millimetres(detail, hole, tmp_path):
    Image.fromarray(detail).save(tmp_path / "scan.tif", dpi=(254, 254))
    record = reintegra.fill(tmp_path / "scan.tif", hole, style="tratteggio", stroke=0.5).record
    assert record["stroke_pixels"] == pytest.approx(5)
    assert record["losses"][0]["area_mm2"] == pytest.approx(hole.sum() / 100)


def test_one_loss_can_be_redone_alone(detail, hole):
    lost = hole.copy()
    lost[47:70, 30:62] = True
    first = reintegra.fill(detail, lost)
    assert [loss["id"] for loss in first.record["losses"]] == ["x30y20", "x30y47"]
    changed = (first.redo("x30y20", seed=9).image != first.image).any(2)
    assert changed[hole].any()
    assert not changed[~hole].any()


@pytest.mark.parametrize(
    ("by", "sides"),
    [(7, (7, 7, 7, 7)), ((1, 0, 30, 4), (1, 0, 30, 4)), ("25%", (30, 24, 30, 24)), ("0, 0,10%, 3", (0, 0, 12, 3))],
)
def test_extend_keeps_the_picture_and_marks_the_rest(detail, by, sides):
    left, top, right, bottom = sides
    result = reintegra.extend(detail, by)
    assert np.array_equal(result.image[top : top + 96, left : left + 120], detail)
    assert np.array_equal(
        result.mask, np.pad(np.zeros((96, 120), bool), ((top, bottom), (left, right)), constant_values=1)
    )


def test_extend_reaches_far_without_a_seam_or_a_fade(detail):
    added = reintegra.extend(detail, (0, 0, 500, 0), style="smooth").image[:, 124:].astype(float)
    assert np.abs(np.diff(added, axis=1)).mean((0, 2)).max() < 3
    assert np.abs(added[:, -50:].mean((0, 1)) - detail.mean((0, 1))).max() < 40


@pytest.mark.parametrize("by", [-1, 0, 1.5, "wide", (1, 2), 10**6])
def test_bad_extensions_are_refused(detail, by):
    with pytest.raises(ReintegraError):
        reintegra.extend(detail, by)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"style": "glossy"}, "style"),
        ({"seed": -1}, "seed"),
        ({"model": "hebrew"}, "for letters, not for paintings"),
        ({"model": "absent"}, "no such model"),
        ({"source": np.zeros((96, 120), bool)}, "no intact pixel"),
    ],
)
def test_bad_options_are_named(detail, hole, options, message):
    with pytest.raises(ReintegraError, match=message):
        reintegra.fill(detail, hole, **options)


def test_an_empty_mask_says_so(detail, hole, caplog):
    assert np.array_equal(reintegra.fill(detail, np.zeros_like(hole)).image, detail)
    assert "is empty" in caplog.text


def test_changing_the_callers_array_later_does_not_change_the_result(detail, hole):
    result, kept = reintegra.fill(detail, hole), detail.copy()
    detail[:] = 0
    assert np.array_equal(result.image[~hole], kept[~hole])
