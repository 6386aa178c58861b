import pytest
from serving import Remote, client_of, png
from typer.testing import CliRunner

from reintegra.cli import app

TOKEN = "a-token-for-this-test"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "[::1]:8470"}, 200),
        ({"Host": "other.example:8470"}, 403),
        ({"Host": "127.0.0.1.other.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:9000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
    ],
)
def test_only_its_own_page_may_drive_it(tmp_path, detail, headers, status):
    with client_of(tmp_path) as client:
        response = client.post("/api/projects?kind=painting&name=a.png", content=png(detail), headers=headers)
        assert response.status_code == status
        assert len(client.get("/api/projects").json()) == (status == 200)
        assert "frame-ancestors 'none'" in response.headers["Content-Security-Policy"]


def test_a_token_is_asked_of_every_request(tmp_path):
    with client_of(tmp_path, token=TOKEN) as client:
        for path in ("/", "/?token=wrong", "/?token=ש", "/static/js/main.js", "/api/projects", "/openapi.json"):
            assert client.get(path).status_code == 401
        assert client.get("/api/projects", headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 200
        page = client.get(f"/?token={TOKEN}")
        assert page.status_code == 200 and TOKEN not in str(page.url)
        assert client.get("/api/projects", headers={"Host": "127.0.0.1:8470"}).status_code == 200
        assert client.get("/api/projects", headers={"Origin": "http://other.example"}).status_code == 403


def test_the_command_binds_to_loopback_and_makes_a_token_for_any_other_address(monkeypatch):
    started = []
    monkeypatch.delenv("REINTEGRA_TOKEN", raising=False)
    monkeypatch.setattr("reintegra.web.server.run", lambda settings, host, *_: started.append((host, settings.token)))
    for arguments in ([], ["--host", "0.0.0.0"], ["--host", "0.0.0.0", "--token", ""], ["--token", "short"]):
        result = CliRunner().invoke(app, ["serve", *arguments])
    assert started[0] == ("127.0.0.1", None)
    assert [len(token) for _, token in started[1:]] == [32, 32]
    assert "at least 16" in str(result.exception)


def test_uploads_stop_at_the_limit(tmp_path):
    with client_of(tmp_path, upload_limit=10**6) as client:
        for response in (
            client.post("/api/projects?kind=painting&name=a.png", content=bytes(10**6 + 1)),
            client.post("/api/projects?kind=painting&name=a.png", content=iter([bytes(600_000)] * 2)),  # no length
            client.post("/api/detect", files={"image": bytes(10**6)}),
        ):
            assert response.status_code == 413
            assert "limit of 1 MB" in response.json()["detail"]
    assert [path.name for path in tmp_path.iterdir()] == [".lock"]


def test_it_reads_only_the_named_folder(tmp_path, detail):
    (folder := tmp_path / "scans" / "1890").mkdir(parents=True)
    for path in (folder / "סריקה.PNG", folder / "notes.txt", tmp_path / "private.png"):
        path.write_bytes(png(detail))
    (folder / "link.png").symlink_to(tmp_path / "private.png")
    with client_of(tmp_path / "projects", folder=folder.parent) as client:
        assert client.get("/api/folder").json() == ["1890/סריקה.PNG"]
        names = ["1890/סריקה.PNG", "../private.png", tmp_path / "private.png", "1890/link.png", "1890/notes.txt", "\0"]
        answers = [client.post("/api/projects", params={"kind": "painting", "file": str(name)}) for name in names]
        assert [answer.status_code for answer in answers] == [200, 404, 404, 404, 404, 404]
    assert (folder / "סריקה.PNG").read_bytes() == png(detail)


def test_a_name_cannot_leave_its_project_or_break_a_header(tmp_path, detail):
    with client_of(tmp_path / "projects") as client:
        project = Remote(client, png(detail), name='../..\\up\r\n"x".png')
        assert project.get().json()["name"] == 'up__"x".png'
        project.dab(50, 50)
        project.do("painting/fill", style="neutral")
        export = project.do("painting/export", output="../../" + "ש" * 300 + ".png")
        assert export["files"][0]["name"] == "ש" * 90 + ".png"
        assert client.get(export["address"], params={"name": "../project.json"}).status_code == 404
        assert project.get("/exports/source").status_code == 404
    assert [path.name for path in tmp_path.iterdir()] == ["projects"]
