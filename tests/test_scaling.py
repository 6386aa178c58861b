"""Training in several processes, and being stopped. Run as a script, this file is what each process does."""

import atexit
import itertools
import os
import signal
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

from reintegra import ReintegraError
from reintegra.images import find_images, open_picture
from reintegra.models import load_model
from reintegra.training import feed, loop, runs
from reintegra.training.blocks import conv_norm
from reintegra.training.course import Course, Recipe
from reintegra.training.optimizers import OPTIMIZERS
from reintegra.training.paintings import folder as picture_folder
from reintegra.training.paintings.folder import PictureFolder
from reintegra.training.recipes import RECIPES
from reintegra.training.team import team


@dataclass(frozen=True, kw_only=True)
class ToyRecipe(Recipe):
    def course(self, data=None):
        torch.manual_seed(0)
        return Toy()


class Toy(Course):
    """Has what makes a run hard to repeat: dropout, batch norm, batches of many sizes and an unused weight."""

    job, architecture = "toy", "toy"

    def __init__(self):
        super().__init__()
        self.config, self.unused = {}, nn.Parameter(torch.ones(1))
        self.network = nn.Sequential(conv_norm(3, 16), nn.Dropout(0.2), conv_norm(16, 16), nn.Conv2d(16, 3, 1))

    def batch(self, rng):
        return (rng.random((2, 3, rng.integers(4, 9), 6), np.float32),)

    def forward(self, images):
        return {"loss": (self.network(images).float() - images).square().mean()}

    def sheet(self, images):
        return np.zeros((1, 1, 3), np.uint8)


TOY = ToyRecipe(batch=2, steps=8, check_every=4, rate=0.05)


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """As under torchrun. A toy step takes far longer on several threads if the cores are busy."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def fit_toy(folder, *, at_step=None, then=None, **options):
    """Returns the steps that it took."""
    steps = []

    def progress(share, _):
        steps.append(round(share * TOY.steps))
        if steps[-1] == at_step:
            os.kill(os.getpid(), then)

    runs.fit("toy", TOY, TOY.course(), folder, folder / "model.safetensors", "noise", None, progress, **options)
    return steps


def same_weights(first, second):
    first, second = (load_model(each).weights for each in (first, second))
    return all(np.array_equal(first[name], second[name]) for name in first)


def same_checkpoints(first, second):
    first, second = (torch.load(each / "checkpoint.pt")["parts"] for each in (first, second))
    torch.testing.assert_close(first[:3], second[:3], rtol=0, atol=0)  # in float32, which a model file is not
    return True


def one_gan_step(root, ranks=None):
    """How one step changes the paper's generator and discriminator, on the joint batch of `ranks` if given.

    With plain descent, since Adam would hide a gradient's size, and in float32.
    """
    recipe = replace(RECIPES["pce-centre-128"], sizes=(32,), batch=2, steps=1, optimizer="plain", rate=1)
    torch.manual_seed(0)
    course = recipe.course(root / "data")
    before = {name: value.clone() for name, value in course.state_dict().items()}
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(OPTIMIZERS, "plain", lambda module, rate: [torch.optim.SGD(module.parameters(), rate)])
        patch.setattr(loop, "fast_at_bfloat16", lambda _: False)
        patch.setattr(loop.Run, "_save", lambda _: None)
        if ranks:
            parts = zip(*(feed._Batches(course, recipe.seed, rank)[0] for rank in ranks), strict=True)
            joint = [torch.as_tensor(np.concatenate(part)) for part in parts]
            patch.setattr(loop, "batches", lambda *_: [joint])
        [progress] = loop.Run(course, recipe, root).train(lambda _: None)
    changes = {name: (value - before[name]).float() for name, value in course.state_dict().items()}
    return changes, progress.history[0]["loss"]


def uneven_norm(rows):
    """The output and gradient of a norm that is given some rows of a picture."""
    torch.manual_seed(0)
    images, pull = (each[:, :, rows] for each in (torch.randn(2, 3, 7, 5) + 4, torch.randn(2, 3, 7, 5)))
    images.requires_grad_()
    norm = team().joined(nn.BatchNorm2d(3))
    output = norm(images)
    (output * pull).sum().backward()
    return torch.stack([output.detach(), images.grad])


def by_the_clock(root):
    """Steps take a second by the leader's clock, and a minute by the other's."""
    ticks = itertools.count(0, 60 if team().rank else 1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(loop, "time", SimpleNamespace(monotonic=lambda: next(ticks)))
        run = loop.Run(TOY.course(), replace(TOY, steps=None, minutes=0.1), root / "clock")
        return len(list(run.train(lambda _: None))), run.progress.history, run.course.state_dict()


def each_process(scene, root):
    if scene == "together":
        rows = [slice(0, 2), slice(2, 7)][team().rank]
        results = {"step": one_gan_step(root), "norm": uneven_norm(rows), "clock": by_the_clock(root)}
        torch.save(results, root / f"{team().rank}.pt")
        fit_toy(root / "unbroken")
    if scene == "resume":
        atexit.register(lambda: print(*(path.read_text() for path in Path("/proc/self/task").glob("*/comm"))))
        # As on two machines that share no disk.
        fit_toy(root / ("killed" if team().leads else "elsewhere"))
    else:
        fit_toy(root / "killed", at_step=6, then=signal.SIGKILL)


def torchrun(scene, root):
    loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command = [sys.executable, "-m", "torch.distributed.run", *loopback, "--nproc-per-node=2", __file__, scene, root]
    interface = "lo" if sys.platform == "linux" else "lo0"
    environment = os.environ | {"GLOO_SOCKET_IFNAME": interface, "CUDA_VISIBLE_DEVICES": ""}
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)


@pytest.fixture(scope="module")
def launched(tmp_path_factory, painting):
    root = tmp_path_factory.mktemp("torchrun")
    (root / "data").mkdir()
    Image.fromarray(painting).save(root / "data/a.jpg")
    errors = torchrun("together", root).stderr
    assert "SIGKILL" in errors, errors
    assert (root / "killed/checkpoint.pt").exists(), errors
    return root, [torch.load(root / f"{rank}.pt") for rank in range(2)]


def test_two_processes_take_the_step_of_one_with_the_joint_batch(launched):
    root, results = launched
    (first, loss), (second, _) = (each["step"] for each in results)
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    (joint, joint_loss), (half, _) = one_gan_step(root, [0, 1]), one_gan_step(root, [0])
    assert loss == pytest.approx(joint_loss, rel=1e-5)
    for name, change in joint.items():  # running means and variances too
        assert (first[name] - change).norm() < 0.002 * change.norm(), name
        if name.endswith("weight"):  # whereas one process's batch alone gives another step
            assert (half[name] - change).norm() > 0.05 * change.norm(), name


def test_batch_norm_is_joint_when_processes_hold_unequal_shares(launched):
    torch.testing.assert_close(torch.cat([each["norm"] for each in launched[1]], 3), uneven_norm(slice(None)))


def test_all_processes_follow_the_leaders_clock(launched):
    (steps, history, weights), other = (each["clock"] for each in launched[1])
    assert (steps, history) == other[:2]
    assert steps == 6
    torch.testing.assert_close(weights, other[2], rtol=0, atol=0)


def test_two_killed_processes_resume_to_the_same_weights(launched):
    root = launched[0]
    assert torch.load(root / "killed/checkpoint.pt")["progress"]["step"] == 4
    with pytest.raises(ReintegraError, match="other settings"):  # one process would halve the batch
        fit_toy(root / "killed")
    run = torchrun("resume", root)
    assert run.returncode == 0, run.stderr
    assert "gloo" not in run.stdout  # a thread of the group that is left at exit can abort the process
    assert same_checkpoints(root / "killed", root / "unbroken")
    assert same_weights(root / "killed", root / "unbroken")
    assert load_model(root / "killed").card.recipe[0]["processes"] == 2
    assert not (root / "elsewhere").exists()


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    fit_toy(folder)
    return folder


def test_a_killed_run_resumes_to_the_same_weights(tmp_path, unbroken):
    assert subprocess.run([sys.executable, __file__, "alone", tmp_path]).returncode == -signal.SIGKILL
    assert fit_toy(tmp_path / "killed") == [5, 6, 7, 8]
    assert same_checkpoints(tmp_path / "killed", unbroken)
    assert same_weights(tmp_path / "killed", unbroken)


def test_a_pause_or_ctrl_c_loses_no_step(tmp_path, unbroken):
    with pytest.raises(loop.Paused, match="step 1"):
        fit_toy(tmp_path, pause_at=0)
    with pytest.raises(KeyboardInterrupt):
        fit_toy(tmp_path, at_step=2, then=signal.SIGINT)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert fit_toy(tmp_path) == [4, 5, 6, 7, 8]
    assert same_checkpoints(tmp_path, unbroken)


def test_a_budget_cut_to_what_is_done_gives_the_latest_weights(tmp_path):
    with pytest.raises(loop.Paused):
        fit_toy(tmp_path, pause_at=0)
    averaged = torch.load(tmp_path / "checkpoint.pt")["parts"][1]
    runs.fit("toy", replace(TOY, steps=1), TOY.course(), tmp_path, tmp_path / "model.safetensors", "noise", None, None)
    assert np.array_equal(load_model(tmp_path).weights["3.bias"], averaged["3.bias"])


def test_a_diverged_loss_or_a_damaged_checkpoint_is_named(tmp_path, monkeypatch):
    with pytest.raises(loop.Paused):
        fit_toy(tmp_path, pause_at=0)
    saved = (tmp_path / "checkpoint.pt").read_bytes()
    monkeypatch.setattr(Toy, "batch", lambda *_: (np.full((2, 3, 4, 4), np.nan, np.float32),))
    with pytest.raises(ReintegraError, match="diverged"):
        fit_toy(tmp_path, pause_at=0)
    assert (tmp_path / "checkpoint.pt").read_bytes() == saved
    (tmp_path / "checkpoint.pt").write_bytes(saved[:-100])
    with pytest.raises(ReintegraError, match=r"checkpoint\.pt: is damaged"):
        fit_toy(tmp_path)


@pytest.fixture
def pictures(tmp_path, painting):
    for index, name in enumerate(("b/2.JPG", "b.png", "b-a/ציור.tif", "a.webp", "b/1/deep.png")):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(painting[30 * index :][:60, : 70 + index]).save(tmp_path / name)
    Image.fromarray(painting[:2]).save(tmp_path / "sliver.png")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "b/2.JPG").read_bytes()[:900])
    for name in ("notes.txt", ".hidden.png"):
        (tmp_path / name).write_text("no picture")
    return tmp_path


@pytest.mark.parametrize("cache", [0, 10_000, 10**6])
def test_a_folder_is_streamed_and_its_bad_files_are_reported_once(pictures, monkeypatch, caplog, cache):
    reads, read = [], picture_folder._read
    monkeypatch.setattr(picture_folder, "_read", lambda path, side: reads.append(path) or read(path, side))
    monkeypatch.setattr(picture_folder, "CACHE_BYTES", cache)
    folder, paths = PictureFolder(pictures, 32), find_images(pictures)
    assert reads == paths[:1]
    ours, theirs = np.random.default_rng(0), np.random.default_rng(0)
    for _ in range(40):
        while (path := paths[theirs.integers(len(paths))]).stem in ("cut", "sliver"):
            pass
        assert np.array_equal(folder.draw(ours), open_picture(path).preview(short_side=32))
    assert (caplog.text.count("cut.jpg"), caplog.text.count("sliver.png")) == (1, 1)
    assert (len(reads) == len(paths)) == (cache == 10**6)


def test_a_folder_whose_files_vanish_is_an_error(pictures, monkeypatch):
    monkeypatch.setattr(picture_folder, "CACHE_BYTES", 0)
    folder = PictureFolder(pictures, 32)
    for path in find_images(pictures):
        path.unlink()
    for use in (lambda: folder.draw(np.random.default_rng(0)), lambda: PictureFolder(pictures, 32)):
        with pytest.raises(ReintegraError, match="no readable image"):
            use()


@pytest.mark.skipif(sys.platform != "linux", reason="loaders are forked")
def test_loaders_give_the_same_batches_and_share_what_they_decode(pictures, monkeypatch):
    course = replace(RECIPES["context"], sizes=(32, 48), batch=8).course(pictures)
    with monkeypatch.context() as patch:
        patch.setattr(feed, "loaders", lambda _: 2)
        ahead = list(itertools.islice(feed.batches(course, 0, 3, team()), 4))
    for path in find_images(pictures):
        path.unlink()
    torch.testing.assert_close(ahead, list(itertools.islice(feed.batches(course, 0, 3, team()), 4)), rtol=0, atol=0)


if __name__ == "__main__":
    torch.set_num_threads(1)
    each_process(sys.argv[1], Path(sys.argv[2]))
