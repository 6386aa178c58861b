import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from reintegra.letters.mixture import log_probability, quantised
from reintegra.letters.orientation import choose_orientation, orient, upright
from reintegra.letters.sampler import Sampler
from reintegra.letters.wiring import Wiring, layers
from reintegra.training.letters.course import DECODER
from reintegra.training.letters.pixelcnn import PixelCNN


def network(wiring):
    torch.manual_seed(0)
    net = PixelCNN(wiring).eval()
    return net, Sampler(wiring, {name: value.numpy() for name, value in net.state_dict().items()})


def seen_from(net, y, x):
    pixels = torch.randn(1, 32, 32, dtype=torch.float64, requires_grad=True)
    net(pixels, torch.randn(1, net.wiring.condition, 32, 32, dtype=torch.float64))[0, y, x].sum().backward()
    return (pixels.grad != 0).flatten().numpy()


@pytest.mark.parametrize(("y", "x"), [(0, 0), (0, 31), (1, 0), (13, 6), (16, 16), (22, 19), (31, 0), (31, 31)])
def test_a_pixel_sees_no_later_one_and_has_no_blind_spot(y, x):
    paper = network(Wiring(filters=3))[0].double()
    seen, earlier = seen_from(paper, y, x), np.arange(1024) < 32 * y + x
    rows, columns = np.divmod(np.arange(1024), 32)
    in_reach = (rows < y - 1) | (abs(columns - x) <= 22)  # the nearest rows come through full-size layers alone
    assert not seen[~earlier].any()
    assert seen[earlier & in_reach].all()
    assert not seen_from(network(DECODER)[0].double(), y, x)[32 * y + x :].any()


def test_the_papers_wiring_has_six_blocks_and_four_changes_of_scale():
    stream = [layer for layer in layers(Wiring()).values() if layer.vertical and layer.links]
    gated = [layer.scale for layer in stream if layer.residual]
    assert gated == [0] * 5 + [1] * 5 + [2] * 10 + [1] * 6 + [0] * 6  # as in PixelCNN++, one more after each step up


@given(st.integers(0, 2**32), st.sampled_from([5, 256]))
def test_the_probabilities_of_all_levels_sum_to_one(seed, levels):
    parameters = np.random.default_rng(seed).normal(0, 3, (1, 15))
    pixels = np.linspace(-1, 1, levels)
    in_numpy = log_probability(np, parameters, pixels, levels)
    assert np.exp(in_numpy).sum() == pytest.approx(1)
    assert np.allclose(log_probability(torch, torch.tensor(parameters), torch.tensor(pixels), levels), in_numpy)


def test_the_eight_orientations_differ_and_invert():
    images = np.arange(32).reshape(2, 4, 4)
    assert len({orient(images, each).tobytes() for each in range(8)}) == 8
    assert all(np.array_equal(upright(orient(images, each), each), images) for each in range(8))


@given(st.integers(0, 2**32))
def test_the_chosen_orientation_puts_what_survives_first(seed):
    lost = np.random.default_rng(seed).random((4, 4)).repeat(8, 0).repeat(8, 1) > 0.4
    lost[0, 0] = False
    cy, cx = np.argwhere(~orient(lost, choose_orientation(lost))).mean(0)
    assert cy <= cx <= 16


@pytest.mark.parametrize("wiring", [Wiring(), Wiring(filters=20, depth=1, condition=8), DECODER])
@pytest.mark.parametrize("lost_only", [False, True])
def test_cached_sampling_matches_the_full_pass(wiring, lost_only):
    net, sampler = network(wiring)
    rng = np.random.default_rng(0)
    pixels, lost = quantised(np, rng.random((32, 32)), wiring.levels), np.zeros((32, 32), bool)
    lost[9:20, 14:] = lost[27, 3] = True
    condition = rng.normal(size=(6, 32, 32, wiring.condition)).astype(np.float32)
    drawn = sampler.sample(pixels, lost, condition, rng, wanted=lost if lost_only else None)
    scored = lost if lost_only else np.ones_like(lost)
    with torch.no_grad():
        inputs = torch.tensor(drawn.pixels), torch.tensor(condition).permute(0, 3, 1, 2)
        parameters, likelihood = net(*inputs).numpy(), net.log_likelihood(*inputs).numpy()
    assert np.allclose(drawn.parameters[:, scored], parameters[:, scored], atol=1e-4)
    assert np.allclose(drawn.log_likelihood(scored), likelihood[:, scored].sum(1), rtol=1e-4)
    assert np.allclose(drawn.pixels[:, ~lost], pixels[~lost])
    assert len({each.tobytes() for each in drawn.pixels}) == 6


def test_pixels_are_drawn_as_often_as_the_mixture_says():
    _, sampler = network(DECODER)
    lost = np.zeros((4, 4), bool)
    lost[2, 2] = True
    drawn = sampler.sample(np.zeros((4, 4)), lost, np.zeros((4000, 4, 4, 16)), np.random.default_rng(0))
    levels = np.linspace(-1, 1, DECODER.levels)
    expected = np.exp(log_probability(np, drawn.parameters[:1, 2, 2], levels, DECODER.levels))
    assert np.allclose(np.isclose(drawn.pixels[:, 2, 2, None], levels).mean(0), expected, atol=0.025)
