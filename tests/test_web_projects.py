import errno
import io
import json
import os
import threading

import httpx2
import numpy as np
import pytest
import tifffile
from PIL import ImageCms
from serving import Remote, client_of, command, decoded, png

import reintegra
from reintegra.images import open_picture
from reintegra.web.jobs import Cancelled


@pytest.fixture
def client(tmp_path):
    with client_of(tmp_path / "projects") as client:
        yield client


def areas(project):
    return {name: layer["area"] for name, layer in project["layers"].items() if layer["area"]}


def tiff(pixels, **options):
    tifffile.imwrite(file := io.BytesIO(), pixels, **{"photometric": "rgb"} | options)
    return file.getvalue()


def test_an_export_is_the_command_lines_files(client, tmp_path, cli, detail, hole):
    deep = detail * np.uint16(256) + np.random.default_rng(0).integers(0, 256, detail.shape, np.uint16)
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    (tmp_path / "scan.tif").write_bytes(tiff(deep, iccprofile=profile, resolution=(600, 600)))
    (tmp_path / "mask.png").write_bytes(png(hole))
    assert cli("fill", "scan.tif", "mask.png", "-o", "out/scan-restored.tif").returncode == 0
    expected = {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}

    project = Remote(client, (tmp_path / "scan.tif").read_bytes(), "scan.tif")
    client.post(f"{project.address}/mask", files={"mask": png(hole)})
    project.do("painting/fill")
    exported = project.exported()
    ours, theirs = (json.loads(files.pop("scan-restored.tif.record.json")) for files in (exported, expected))
    del theirs["inputs"]["mask"]  # on the workbench, the mask is not a file
    assert exported == expected and ours == theirs


def test_proposals_are_filled_only_once_accepted(client, detail):
    detail[20:40, 20:44] = detail[60:80, 80:100] = (250, 10, 250)
    project = Remote(client, png(detail))
    assert areas(project.do("painting/detect", kinds=["losses"], like=[[30, 30]])).keys() == {"proposed"}
    refusal = client.post(f"{project.address}/painting/fill", json={})
    assert (refusal.status_code, refusal.json()["detail"]) == (422, "Nothing is marked.")

    first = project.get("/painting/area", x=47, y=30, reach=8).json()
    assert first["layer"] == "proposed" and first["area"] == pytest.approx(480, rel=0.15)
    project.do("painting/accept", at=first["at"])
    assert areas(project.do("painting/clear", layer="proposed", at=[90, 70])) == {"marked": first["area"]}
    project.do("painting/clear", layer="marked")
    assert areas(project.do("painting/colour", at=[30, 30])) == {"marked": first["area"]}
    assert areas(project.do("painting/grow", radius=2))["marked"] > first["area"] + 150


def test_tiles_show_the_picture_at_every_level(client, painting):
    image = np.tile(painting, (2, 2, 1))[:1100, :1301]
    project = Remote(client, png(image))
    project.dab(520, 515, 120)
    project.do("painting/fill", style="neutral")
    project.do("painting/extend", by=[64, 0, 0, 0], style="neutral")
    restored = decoded(project.exported()["a-restored.png"])

    def tile(layer, level, column=0):
        return decoded(project.get(f"/tiles/{layer}/{level}/{column}/0").content).astype(float)

    for level in range(5):
        scale, side = 2**level, min(512, 1024 >> level)
        for layer, pixels in (("original", image), ("restored", restored[:, 64:])):
            expected = pixels[: side * scale, : side * scale].reshape(side, scale, side, scale, 3).mean((1, 3))
            assert np.abs(tile(layer, level)[:side, :side] - expected).max() < 30  # JPEG's share
        assert np.abs(tile("restored", level, -1)[:side, -(64 >> level) :] - restored[0, 0]).max() < 6
        assert tile("filled", level)[500 >> level, 500 >> level, 3] > 0 == tile("filled", level)[0, 0, 3]
    assert project.get("/tiles/marked/0/0/0").status_code == project.get("/tiles/original/0/9/0").status_code == 204


@pytest.mark.parametrize("kind", ["profile", "cmyk", "dim", "float"])
def test_tiles_are_colour_managed(client, kind):
    colour = np.full((40, 40, 3), (200, 90, 30), np.uint8)
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"temp").replace(b"bXYZ", b"rXYZ").replace(b"temp", b"bXYZ")
    content, expected = {
        "profile": (tiff(colour * np.uint16(257), iccprofile=swapped), (30, 90, 200)),
        "cmyk": (tiff(np.full((40, 40, 4), (0, 255, 255, 0), np.uint8), photometric="separated"), (255, 0, 0)),
        "dim": (tiff(colour * np.uint16(16)), (255, 115, 38)),  # twelve bits in sixteen
        "float": (tiff(colour / np.float32(255)), (200, 90, 30)),
    }[kind]
    project = Remote(client, content, "a.tif")
    for level in (0, 3):
        assert decoded(project.get(f"/tiles/original/{level}/0/0").content)[2, 2] == pytest.approx(expected, abs=3)


def test_work_and_its_history_survive_a_killed_server(tmp_path, detail):
    with command(tmp_path) as (_, address), httpx2.Client(base_url=address, timeout=120, trust_env=False) as client:
        project = Remote(client, png(detail))
        project.dab(30, 30)
        project.dab(80, 60)
        project.do("painting/fill", at=[30, 30], seed=5)
        project.dab(36, 30, 6, erase=True)
        project.do("painting/extend", by="0,6,0,0", style="smooth")
        files = project.exported()
        project.dab(100, 10)
        before = project.do("undo")
        with pytest.raises(reintegra.ReintegraError, match="another server is using it"):
            client_of(tmp_path)

    (tmp_path / ("0" * 16)).mkdir()
    (tmp_path / ("0" * 16) / ".unfinished").touch()
    (tmp_path / project.id / "overview.npz").write_bytes(b"only a cache")
    with client_of(tmp_path) as project.client:
        after = project.get().json()
        assert all(after[key] == before[key] for key in ("layers", "border", "undo", "redo"))
        assert project.exported() == files
        assert areas(project.do("redo"))["marked"] > areas(before)["marked"]
        assert [project.do("undo")["undo"] for _ in range(6)] == ["Extend", "Erase", "Fill", "Brush", "Brush", None]
        project.dab(9, 9)
        assert len(list((tmp_path / project.id / "steps").iterdir())) == 1
        assert project.client.delete(project.address).status_code == 200
        assert project.get().status_code == 404
    assert [path.name for path in tmp_path.iterdir()] == [".lock"]


def test_a_project_of_the_first_format_opens_whole(tmp_path, detail):
    """Written here as the first release wrote it, with a model that no release has."""
    folder = tmp_path / "0123456789abcdef"
    for part in ("source", "steps"):
        (folder / part).mkdir(parents=True)
    (folder / "source" / "a.png").write_bytes(png(detail))
    index = {"format": "reintegra-project", "version": 1, "kind": "painting", "name": "a.png", "width": 120}
    index |= {"height": 96, "steps": ["mark", "coat"], "position": 2}
    (folder / "project.json").write_text(json.dumps(index))

    def step(action, details, arrays):
        header = json.dumps({"action": action, "label": action, "box": [0, 0, 8, 2], "details": details})
        np.savez(folder / "steps" / action, step=np.frombuffer(header.encode(), np.uint8), **arrays)

    bits = np.zeros((1, 8192), np.uint8)
    bits[0, 0] = bits[0, 32] = 255
    step("mark", {"layer": "marked", "erase": False}, {"region.places": [[0, 0]], "region.bits": bits})
    settings = {"verb": "fill", "style": "imitative", "seed": 4, "model": {"name": "gone", "sha256": "0"}}
    samples = np.arange(12, dtype=np.uint8).reshape(4, 3)
    step("coat", settings, {"boxes": [[0, 0, 8, 1]], "pixels": np.uint8([0b11110000]), "samples": samples})

    with client_of(tmp_path) as client:
        project = Remote.__new__(Remote)
        project.client, project.address = client, f"/api/projects/{folder.name}"
        assert areas(project.get().json()) == {"marked": 12, "filled": 4}
        files = project.exported()
        detail[0, :4] = samples
        assert np.array_equal(decoded(files["a-restored.png"]), detail)
        assert json.loads(files["a-restored.png.record.json"])["model"]["name"] == "gone"

    for text, cause in ((json.dumps(index | {"version": 99}), "needs a newer release"), ("{", "cannot be read")):
        (folder / "project.json").write_text(text)
        with client_of(tmp_path) as client:
            assert cause in client.get("/api/projects").json()[0]["error"]
            assert cause in client.get(project.address).json()["detail"]
        assert (folder / "project.json").read_text() == text


@pytest.mark.parametrize("writes", [0, 1])
def test_a_full_disk_loses_nothing(tmp_path, monkeypatch, detail, writes):
    def fsync(_):
        if next(allowed, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with client_of(tmp_path) as client:
        project = Remote(client, png(detail))
        project.dab(30, 30)
        project.do("painting/fill", style="neutral")
        before, export = project.dab(80, 60), project.do("painting/export")
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", fsync)
            for action in ("fill", "export"):
                allowed = iter(range(writes))
                response = client.post(f"{project.address}/painting/{action}", json={})
                assert response.status_code == 507 and "disk is full" in response.json()["detail"]
        assert project.get().json()["revision"] == before["revision"]
        assert client.get(export["address"]).status_code == 200
    with client_of(tmp_path) as project.client:
        assert project.get().json()["layers"] == before["layers"]
        assert areas(project.do("painting/fill")).keys() == {"filled"}


def test_a_job_reports_progress_and_can_be_cancelled(client, monkeypatch, detail):
    project, halfway, go_on = Remote(client, png(detail)), threading.Event(), threading.Event()

    def slowly(picture, progress, **_):
        progress(0.5)
        halfway.set()
        go_on.wait(60)
        progress(1)
        return np.ones(open_picture(picture).box.shape, bool)

    monkeypatch.setattr("reintegra.web.painting.detect", slowly)
    started = client.post(f"{project.address}/painting/detect?wait=0", json={})
    assert started.status_code == 202 and halfway.wait(60)
    assert [(job["label"], job["progress"]) for job in project.get().json()["jobs"]] == [("Detecting damage", 0.5)]
    assert project.get("/tiles/restored/0/0/0").status_code == 200
    job = f"/api/jobs/{started.json()['id']}"
    client.delete(f"{job}?wait=0")
    go_on.set()
    assert client.get(job).json()["state"] == "cancelled"
    assert project.get().json()["undo"] is None


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_a_cancelled_export_leaves_no_file(client, tmp_path, detail, name):
    def cancel(_):
        raise Cancelled

    project = Remote(client, png(detail))
    project.dab(30, 30)
    project.do("painting/fill", style="neutral")
    with pytest.raises(Cancelled):
        client.app.state.server.shelf.open(project.id).export(name, False, cancel)
    assert not list(tmp_path.rglob("export-*"))
