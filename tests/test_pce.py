import numpy as np
import torch

from reintegra.paintings import tasks
from reintegra.training.paintings.pce import PatchGAN, PixelContextEncoder


def test_parameter_counts_are_the_papers():
    counts = [sum(weight.numel() for weight in network.parameters()) for network in (PixelContextEncoder(), PatchGAN())]
    assert counts == [1_041_152, 1_556_416]


def test_the_encoders_receptive_field_is_247():
    encoder = PixelContextEncoder(filters=4).encoder.eval()
    for weight in encoder.parameters():
        torch.nn.init.constant_(weight, 0.1)
    image = torch.ones(1, 3, 320, 320, requires_grad=True)
    encoder(image)[0, 0, 40, 40].backward()
    rows, columns = np.nonzero(image.grad[0, 0].numpy())
    assert np.ptp(rows) + 1 == np.ptp(columns) + 1 == 247


def test_dilated_layers_start_as_the_identity():
    features = torch.randn(1, 128, 8, 8)
    for layer, rate in zip(PixelContextEncoder().encoder[2:], (2, 4, 8, 16), strict=True):
        assert layer[0].dilation == (rate, rate)
        assert torch.allclose(layer[0](features), features, atol=1e-5)


def test_the_tasks_lose_what_the_paper_says():
    rng = np.random.default_rng(0)
    assert tasks.centre(256, rng)[64:192, 64:192].sum() == tasks.centre(256, rng).sum() == 128**2
    assert tasks.centre_with_overlap(128, rng).sum() == 56**2
    assert tasks.random_region(256, rng).sum() == 128**2
    assert tasks.extrapolation(256, rng).mean() == 7 / 16
