"""Servers for the tests of the workbench: in this process, or as the real command."""

import io
import subprocess
import sys
import zipfile
from contextlib import contextmanager

import numpy as np
from fastapi.testclient import TestClient
from PIL import Image

from reintegra.web.app import create_app
from reintegra.web.settings import Settings


def client_of(projects, **settings):
    app = create_app(Settings(projects=projects, **{"upload_limit": 10**8} | settings))
    return TestClient(app, base_url="http://127.0.0.1:8470", raise_server_exceptions=False)


@contextmanager
def command(projects, *arguments):
    """Yields the process and its address. It ends by being killed outright."""
    options = ["--port", "0", "--no-browser", "--projects", projects, *arguments]
    with subprocess.Popen([sys.executable, "-m", "reintegra", "serve", *options], stdout=subprocess.PIPE) as process:
        try:
            yield process, process.stdout.readline().split()[-1].decode()
        finally:
            process.kill()


def png(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def decoded(data):
    return np.asarray(Image.open(io.BytesIO(data)))


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


class Remote:
    """A project, through the API."""

    def __init__(self, client, content, name="a.png", kind="painting"):
        response = client.post("/api/projects", params={"kind": kind, "name": name}, content=content)
        assert response.status_code == 200, response.text
        self.client, self.id = client, response.json()["result"]["id"]
        self.address = f"/api/projects/{self.id}"

    def get(self, path="", **query):
        return self.client.get(self.address + path, params=query)

    def do(self, action, **body):
        response = self.client.post(f"{self.address}/{action}", json=body)
        assert response.status_code == 200, response.text
        return response.json()["result"]

    def dab(self, x, y, width=14, **options):
        return self.do("mark", shape={"type": "stroke", "points": [[x, y]], "width": width}, **options)

    def exported(self, action="painting/export", **body):
        return unzipped(self.client.get(self.do(action, **body)["address"]).content)
