import hashlib
import json

import numpy as np
import pytest
import tifffile
from PIL import Image

import reintegra
from reintegra import ReintegraError
from reintegra.images import Bundle


def test_the_record_says_what_was_invented(tmp_path, detail, hole):
    source = tmp_path / "מקור.png"
    Image.fromarray(detail).save(source)
    result = reintegra.fill(source, hole, grow=2, seed=3)
    files = result.save(tmp_path / "out.png")
    record = json.loads(files["record"].read_bytes())
    assert record["inputs"]["image"] == {"name": source.name, "sha256": hashlib.sha256(source.read_bytes()).hexdigest()}
    assert record["output"]["sha256"] == hashlib.sha256(files["image"].read_bytes()).hexdigest()
    assert (record["version"], record["seed"], record["grow"], record["style"]) == (1, 3, 2, "imitative")
    assert [(loss["box"], loss["area"]) for loss in record["losses"]] == [([28, 18, 36, 28], result.mask.sum())]
    assert np.array_equal(np.asarray(Image.open(files["mask"])) > 0, result.mask)
    layered = Image.alpha_composite(Image.open(source).convert("RGBA"), Image.open(files["layer"]))
    assert np.array_equal(np.asarray(layered)[..., :3], result.image)


def test_the_layer_keeps_full_depth(tmp_path, detail, hole):
    result = reintegra.fill(detail * np.uint16(257), hole)
    layer = tifffile.imread(result.save(tmp_path / "out.tif")["layer"])
    assert np.array_equal(layer[..., 3], hole * 65535)
    assert np.array_equal(layer[hole][:, :3], result.image[hole])


def test_variants_differ_where_the_map_says(tmp_path, detail, hole):
    files = reintegra.fill(detail, hole, seed=4).save(tmp_path / "out.png", variants=3)
    assert np.array_equal(Image.open(files["variant 3"]), reintegra.fill(detail, hole, seed=6).image)
    disagreement = np.asarray(Image.open(files["disagreement"]))
    assert disagreement[hole].mean() > 5
    assert not disagreement[~hole].any()


def test_the_report_is_self_contained_and_names_stay_text(tmp_path, detail, hole):
    source = tmp_path / "<b onclick='x'>&$title.png"
    Image.fromarray(detail).save(source)
    page = reintegra.fill(source, hole).save(tmp_path / "out.png", report=True)["report"].read_text("utf-8")
    assert "<b onclick" not in page
    assert "&lt;b onclick=&#x27;x&#x27;&gt;&amp;$title.png" in page
    assert page.count('src="') == page.count('src="data:image/') == 5


def test_nothing_is_overwritten_unasked_and_an_input_never(tmp_path, detail, hole):
    source, mask = tmp_path / "in.png", tmp_path / "out.png.mask.png"
    Image.fromarray(detail).save(source)
    Image.fromarray(hole).save(mask)
    (tmp_path / "link.png").symlink_to(source)
    (tmp_path / "old.png").write_bytes(b"precious")
    result, before = reintegra.fill(source, mask), {path: path.read_bytes() for path in tmp_path.iterdir()}
    for name in ("in.png", "link.png", "out.png"):
        with pytest.raises(ReintegraError, match="never overwritten"):
            result.save(tmp_path / name, force=True)
    with pytest.raises(ReintegraError, match="already exists"):
        result.save(tmp_path / "old.png")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    result.save(tmp_path / "old.png", force=True)
    assert np.array_equal(Image.open(tmp_path / "old.png"), result.image)


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_save_leaves_the_old_file_and_nothing_else(tmp_path, detail, hole, monkeypatch, failure):
    def fail(*_):
        raise failure

    monkeypatch.setattr(Bundle, "text", fail)
    (tmp_path / "out.png").write_bytes(b"precious")
    with pytest.raises((KeyboardInterrupt, ReintegraError)):
        reintegra.fill(detail, hole).save(tmp_path / "out.png", force=True)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"precious"]
