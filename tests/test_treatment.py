import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reintegra
from reintegra.images import Box, Region, open_picture
from reintegra.paintings.treatment import Treatment

WHOLE = Box(0, 0, 603, 530)
rectangles = st.lists(st.tuples(*[st.integers(0, 600)] * 4), max_size=4)


def drawn(boxes):
    pixels = np.zeros(WHOLE.shape, bool)
    for box in boxes:
        pixels[Box.sized(*box).slices] = True
    return pixels


@given(rectangles, rectangles)
def test_regions_behave_as_arrays_do(first, second):
    a, b = drawn(first), drawn(second)
    one, other = Region.of(a), Region.unpacked(*Region.of(b).packed())
    for region, pixels in ((one | other, a | b), (one & other, a & b), (one - other, a & ~b)):
        assert np.array_equal(region.read(WHOLE), pixels)
        assert np.array_equal(region.mask(WHOLE).array(), pixels)
        assert (bool(region), region.area, region.read(region.box).sum()) == (pixels.any(), pixels.sum(), pixels.sum())
        assert np.array_equal(region.read(Box(0, 0, 512, 512), 3), pixels[:512, :512].reshape(64, 8, 64, 8).any((1, 3)))


def test_a_connected_region_is_followed_to_its_end():
    snake = [(5, 5, 590, 2), (593, 5, 2, 500), (5, 505, 588, 1)]
    read = Region.of(drawn([*snake, (100, 100, 9, 9)])).read
    assert np.array_equal(Region.connected(read, WHOLE, 5, 5).read(WHOLE), drawn(snake))
    assert not Region.connected(read, WHOLE, 50, 50)


@pytest.mark.parametrize("style", ["imitative", "neutral"])
def test_one_run_is_the_verbs_own_result(detail, hole, style):
    start = Treatment(open_picture(detail))
    for coat, expected in (
        (start.fill(Region.of(hole), style=style, seed=3), reintegra.fill(detail, hole, style=style, seed=3)),
        (start.extend((9, 4, 0, 0), style=style), reintegra.extend(detail, (9, 4, 0, 0), style=style)),
    ):
        result = start.coated(coat).restoration()
        assert np.array_equal(result.image, expected.image)
        assert result.record == expected.record


def test_each_step_changes_only_its_own_pixels(detail, hole):
    first, second = Region.of(hole), Region.of(np.ones((30, 12), bool), 66, 18)
    both = (first | second).read(Box.of(hole.shape))
    start = Treatment(open_picture(detail)).marking(first | second)
    one = start.coated(start.fill(first))
    assert np.array_equal(one.restoration().mask, hole)
    assert one.marked.area == second.area

    stained = Treatment(open_picture(np.where(both[..., None], np.uint8(255), detail))).marking(first | second)
    assert np.array_equal(stained.fill(first).patches[0].samples, one.coats[0].patches[0].samples)

    two = one.coated(one.fill(second, style="neutral"))
    again = two.coated(two.fill(first, seed=1))
    changed = (again.restoration().image != two.restoration().image).any(2)
    assert changed[hole].any() and not changed[~hole].any()

    wider = again.coated(again.extend((5, 0, 0, 0), style="smooth")).restoration()
    assert np.array_equal(wider.image[:, 5:], again.restoration().image)
    assert wider.record["style"] == "mixed"
    runs = [(run["style"], run["seed"], run["losses"]) for run in wider.record["runs"]]
    assert runs == [("neutral", 0, ["x71y18"]), ("imitative", 1, ["x35y20"]), ("smooth", 0, ["x0y0"])]

    erased = again.clearing(Region.of(np.ones((96, 40), bool))).restoration()
    assert np.array_equal(erased.image[:, :40], detail[:, :40])
    assert np.array_equal(erased.image[:, 40:], again.restoration().image[:, 40:])
    assert np.array_equal(erased.mask[:, 40:], both[:, 40:]) and not erased.mask[:, :40].any()
