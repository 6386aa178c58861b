import inspect
import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import reintegra
from reintegra.cli import app


@pytest.fixture
def files(tmp_path, detail, hole):
    Image.fromarray(detail).save(tmp_path / "in.png")
    Image.fromarray(hole).save(tmp_path / "mask.png")
    return tmp_path


def test_the_demo_runs_without_pytorch(tmp_path):
    script = "import sys; sys.modules.update(torch=None, onnx=None, scipy=None); from reintegra.cli import main; main()"
    run = subprocess.run([sys.executable, "-c", script, "demo"], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert Image.open(tmp_path / "reintegra-demo/painting.png").width > 3 * 752
    assert (tmp_path / "reintegra-demo/letter/sheet.png").exists()
    assert "bet" in run.stdout
    run = subprocess.run(
        [sys.executable, "-c", script, "train", "context", ".", "-o", "x"], cwd=tmp_path, capture_output=True, text=True
    )
    assert 'pip install "reintegra[train]"' in run.stderr


def test_commands_have_the_librarys_defaults():
    commands = {command.callback.__name__: command.callback for command in app.registered_commands}
    for verb in ("fill", "extend", "complete", "learn"):
        theirs, ours = (inspect.signature(each).parameters for each in (commands[verb], getattr(reintegra, verb)))
        for name in ours.keys() - {"progress"}:
            assert theirs[name].default == ours[name].default, (verb, name)


def test_fill_and_extend_match_the_library(cli, files, detail, hole):
    run = cli("fill", "in.png", "mask.png", "-o", "out.png", "--seed", 2, "--json")
    assert json.loads(run.stdout)["invented_pixels"] == hole.sum()
    assert np.array_equal(Image.open(files / "out.png"), reintegra.fill(detail, hole, seed=2).image)
    assert cli("extend", "in.png", "--by", "0,0,25%,0", "-o", "wide.png").returncode == 0
    assert np.array_equal(Image.open(files / "wide.png"), reintegra.extend(detail, (0, 0, 30, 0)).image)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("cut.png", "mask.png"), "cut.png: cannot be read"),
        (("cut.tif", "mask.png"), "cut.tif: cannot be read"),
        (("notes.png", "mask.png"), "notes.png: not a"),
        (("absent.png", "mask.png"), "absent.png: No such file"),
        (("in.png", "small.png"), "small.png: is 9 x 9"),
        (("in.png", "white.png"), "white.png: covers the whole"),
    ],
)
def test_bad_input_gets_one_line_and_no_output(cli, files, arguments, message):
    Image.open(files / "in.png").save(files / "cut.tif", compression="tiff_lzw")
    for name, whole in (("cut.png", "in.png"), ("cut.tif", "cut.tif")):
        (files / name).write_bytes((files / whole).read_bytes()[:3000])
    (files / "notes.png").write_text("not a picture")
    Image.new("L", (9, 9)).save(files / "small.png")
    Image.new("L", (120, 96), 255).save(files / "white.png")
    before, run = set(files.iterdir()), cli("fill", *arguments, "-o", "out.png")
    assert (run.returncode, run.stdout, run.stderr.count("\n")) == (1, "", 1)
    assert message in run.stderr
    assert set(files.iterdir()) == before


def test_folders_are_paired_by_stem_and_go_on_past_a_bad_file(cli, tmp_path, detail, hole):
    for name in ("in/a.jpg", "in/a.png", "in/ציור.TIF", "in/unpaired.png", "masks/a.png", "masks/ציור.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.fromarray(hole if name.startswith("masks") else detail).save(tmp_path / name)
    run = cli("fill", "in", "masks", "-o", "out", "--no-record")
    assert run.returncode == 1
    assert "unpaired.png" in run.stderr
    assert {path.name for path in (tmp_path / "out").glob("[!.]*")} == {"a.jpg.tif", "a.png", "ציור.TIF"}
    assert cli("fill", "in", "masks", "-o", "masks", "--force").stderr.count("another folder") == 1


def test_detect_and_complete(cli, files, letter):
    assert json.loads(cli("detect", "in.png", "-o", "found.png", "--json").stdout)["share"] < 0.05
    assert Image.open(files / "found.png").size == (120, 96)
    for name, image in zip(("crop.png", "lost.png"), letter, strict=True):
        Image.fromarray(image).save(files / name)
    record = json.loads(cli("complete", "crop.png", "lost.png", "-o", "letter", "--json").stdout)
    assert record["readings"] == reintegra.complete(*letter).record["readings"]


def test_evaluate_reports_hole_and_whole_image(cli, tmp_path, painting):
    Image.fromarray(painting).save(tmp_path / "a.png")
    run = cli("evaluate", "paintings", ".", "--methods", "mean,smooth", "--no-dino", "--json")
    mean, smooth = json.loads(run.stdout)["results"]
    assert smooth["whole RMSE"] == pytest.approx(smooth["hole RMSE"] / 2)
    assert mean["hole PSNR"] == pytest.approx(20 * np.log10(255 / mean["hole RMSE"]))


def test_evaluate_gives_no_advice_on_its_own_masks(cli, tmp_path, painting):
    Image.fromarray(painting).save(tmp_path / "a.png")
    run = cli("evaluate", "paintings", ".", "--task", "extrapolation", "--methods", "imitative", "--no-dino")
    assert run.returncode == 0
    assert "the mask" not in run.stderr


def test_evaluate_letters(cli, tmp_path, letter):
    whole = reintegra.complete(*letter).samples[0].image[..., 0]
    np.savez(tmp_path / "set.npz", image=[whole], lost=[[letter[1]]], label=["ב"])
    tables = json.loads(cli("evaluate", "letters", "set.npz", "--json").stdout)
    figures = {row["figure"]: row["value"] for row in tables["completions"]}
    assert tables["readings"][0]["top-3"] == 1
    error = reintegra.complete(whole, letter[1]).mean - whole.astype(float)
    assert figures["PSNR of the mean"] == pytest.approx(10 * np.log10(255**2 / np.square(error).mean()))
