import inspect
import json
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import unquote

import httpx2
import numpy as np
import pytest
from serving import Remote, client_of, command, decoded, png, unzipped

import reintegra
from reintegra.samples import HERE

VERBS = ["fill", "extend", "detect", "complete", "read"]


@pytest.fixture
def client(tmp_path):
    with client_of(tmp_path / "projects") as client:
        yield client


@pytest.mark.parametrize("verb", VERBS)
def test_options_have_the_names_and_defaults_of_python(client, verb):
    api = client.get("/openapi.json").json()
    form = api["paths"][f"/api/{verb}"]["post"]["requestBody"]["content"]["multipart/form-data"]["schema"]["$ref"]
    fields = api["components"]["schemas"][form.rpartition("/")[2]]
    for name, parameter in inspect.signature(getattr(reintegra, verb)).parameters.items():
        if parameter.default is parameter.empty:
            assert name in fields["required"]
        elif name != "progress":
            as_sent = {"kinds": ",".join, "like": list}.get(name, lambda default: default)
            assert fields["properties"][name].get("default") == as_sent(parameter.default)


def test_fill_sends_the_files_that_save_writes(client, tmp_path, detail, hole):
    files = {"image": ("ציור 1.png", png(detail)), "mask": ("mask.png", png(hole))}
    for name, content in files.values():
        (tmp_path / name).write_bytes(content)
    result = reintegra.fill(tmp_path / "ציור 1.png", tmp_path / "mask.png", seed=2, grow=1)
    expected = result.save(tmp_path / "ציור 1-restored.png", report=True)

    response = client.post("/api/fill", files=files, data={"seed": 2, "grow": 1, "report": True})
    assert unzipped(response.content) == {path.name: path.read_bytes() for path in expected.values()}
    assert unquote(response.headers["content-disposition"]).endswith("ציור 1-restored.zip")
    record = client.post("/api/fill", files=files, data={"seed": 2, "grow": 1}, headers={"Accept": "application/json"})
    assert record.json() == result.record
    assert [path.name for path in (tmp_path / "projects").iterdir()] == [".lock"]


def test_extend_detect_and_complete_give_the_librarys_results(client, detail):
    image = {"image": png(detail)}
    wider = client.post("/api/extend", files=image, data={"by": "0,0,10%,0", "record": False, "output": "a.png"})
    assert np.array_equal(decoded(wider.content), reintegra.extend(detail, (0, 0, 12, 0)).image)
    mask = client.post("/api/detect", files=image, data={"like": ["5,6", "70,40"]})
    assert np.array_equal(decoded(mask.content) > 0, reintegra.detect(detail, like=[(5, 6), (70, 40)]))

    paths = {"image": HERE / "letter.png", "mask": HERE / "letter-mask.png"}
    uploads = {role: path.read_bytes() for role, path in paths.items()}
    files = unzipped(client.post("/api/complete", files=uploads, data={"samples": 2, "before": "אל "}).content)
    assert json.loads(files["readings.json"]) == reintegra.complete(*paths.values(), samples=2, before="אל ").record
    assert "sample-02.png" in files


def test_the_librarys_notices_reach_the_client(client, detail, hole):
    response = client.post("/api/fill", files={"image": png(detail), "mask": ("ריק.png", png(hole & False))})
    assert unquote(response.headers["Reintegra-Notice"]).startswith("ריק.png: is empty")


def test_bad_uploads_are_refused_with_their_cause(client, tmp_path, detail, hole):
    good = {"image": ("a.png", png(detail)), "mask": ("m.png", png(hole))}
    header = b"IHDR" + struct.pack(">IIBBBBB", 10**5, 10**5, 8, 2, 0, 0, 0)
    huge = png(detail)[:12] + header + struct.pack(">I", zlib.crc32(header)) + png(detail)[33:]
    for files, data, cause in (
        ({"image": ("huge.png", huge)}, {}, "huge.png: 100000 x 100000 pixels is past the limit"),
        ({"image": ("notes.png", b"hello")}, {}, "notes.png: not a TIFF"),
        ({"image": ("empty.tif", b"")}, {}, "empty.tif: not a TIFF"),
        ({"image": ("half.png", png(detail)[:999])}, {}, "half.png: cannot be read"),
        ({"mask": ("small.png", png(hole[:9]))}, {}, "small.png: is 120 x 9 pixels, but a.png is 120 x 96"),
        ({"mask": ("m.json", b"{")}, {}, "m.json: cannot be read"),
        ({"mask": None}, {}, "mask: Field required"),
        ({}, {"style": "cubist"}, "style: expected one of"),
        ({}, {"seed": "x"}, "seed: Input should be a valid integer"),
        ({}, {"sead": 1}, "sead: Extra inputs"),
        ({}, {"output": "a.gif"}, "a.gif: unknown image type"),
        ({}, {"model": str(tmp_path)}, "model: expected one of"),
    ):
        response = client.post("/api/fill", files={k: v for k, v in (good | files).items() if v}, data=data)
        assert response.status_code == 422
        assert response.json()["detail"].startswith(cause)
    response = client.post("/api/projects?kind=painting&name=notes.png", content=b"hello")
    assert (response.status_code, response.json()["detail"][:21]) == (422, "notes.png: not a TIFF")
    assert [path.name for path in (tmp_path / "projects").iterdir()] == [".lock"]


def test_eight_clients_at_once_each_get_their_own_result(tmp_path, painting, hole, letter):
    details = [painting[40 * number :][:96, 200:320] for number in range(1, 9)]

    def work(number):
        with httpx2.Client(base_url=address, timeout=120, trust_env=False) as client:
            files = {"image": ("a.png", png(details[number])), "mask": png(hole)}
            direct = client.post("/api/fill", files=files, data={"seed": number, "record": False})
            project = Remote(client, png(details[number]))
            client.post(f"{project.address}/mask", files={"mask": png(hole)})
            project.do("painting/fill", seed=number)
            files = dict(zip(("image", "mask"), map(png, letter), strict=True))
            options = {"data": {"seed": number, "samples": 2}, "headers": {"Accept": "application/json"}}
            completion = client.post("/api/complete", files=files, **options).json()
            return decoded(direct.content), decoded(project.exported()["a-restored.png"]), completion

    with command(tmp_path) as (_, address), ThreadPoolExecutor(8) as pool:
        results = list(pool.map(work, range(8)))
    for number, (direct, exported, completion) in enumerate(results):
        expected = reintegra.fill(details[number], hole, seed=number).image
        assert np.array_equal(direct, expected) and np.array_equal(exported, expected)
        assert completion == reintegra.complete(*letter, seed=number, samples=2).record
