"""How long the workbench keeps its user waiting on a huge TIFF, and what HTTP adds to the library's time.

Usage: python benchmarks/workbench.py [MEGAPIXELS] [COMPRESSION]     100 and none by default; try zlib or lzw
The picture is the sample painting mirrored to size: 16-bit RGB in strips, with a colour profile.
It needs Linux, Chromium on the PATH and the `test` extra. CPU time is the server's, on all its threads.
"""

import io
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import httpx2
import numpy as np
import tifffile
from PIL import ImageCms
from playwright.sync_api import Page, sync_playwright

import reintegra
from reintegra.images import open_picture, save_picture
from reintegra.samples import HERE, damaged_painting

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
SHOWN = """() => document.querySelector("#picture")?.ariaBusy === "false"
    && document.querySelector("#saved").textContent === "Saved" """
FRAMES = """async () => {
    const canvas = document.querySelector("#picture"), times = [];
    for (let frame = 0; frame < 120; frame++) {
        canvas.dispatchEvent(new WheelEvent("wheel", {deltaY: frame < 60 ? -25 : 25, clientX: 500, clientY: 400}));
        times.push(await new Promise(requestAnimationFrame));
    }
    return times.slice(1).map((time, index) => time - times[index]);
}"""


def write_tiff(path: Path, side: int, compression: str | None) -> None:
    image, rng = open_picture(HERE / "starry_night.jpg").array()[20:-20, 20:-20], np.random.default_rng(0)
    image = image * np.uint16(256)
    whole = np.pad(image, [(0, max(0, side - extent)) for extent in image.shape[:2]] + [(0, 0)], "symmetric")
    for row in whole:  # noise, so that it compresses no better than a scan
        row += rng.integers(0, 256, row.shape, np.uint16)
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    tifffile.imwrite(path, whole[:side, :side], iccprofile=profile, compression=compression, rowsperstrip=16)


def timed(server: int, work: Callable[[], object]) -> tuple[float, float]:
    def cpu() -> float:
        return sum(map(int, Path(f"/proc/{server}/stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")

    start, used = time.perf_counter(), cpu()
    work()
    return time.perf_counter() - start, cpu() - used


def report(what: str, *times: tuple[float, float]) -> None:
    wall, cpu = map(statistics.median, zip(*times, strict=True))
    print(f"{what}: {wall:.2f} s, {cpu:.2f} s of CPU" + (f" (median of {len(times)})" if len(times) > 1 else ""))


def in_the_browser(page: Page, address: str, server: int, tiff: Path) -> None:
    def then_shown(action: Callable[[], object]) -> tuple[float, float]:
        return timed(server, lambda: (action(), page.wait_for_function(SHOWN)))

    page.goto(address)
    with page.expect_file_chooser() as chooser:
        page.locator("[data-opens=painting] [data-choose]").click()
    report("First view, uploaded", then_shown(lambda: chooser.value.set_files(tiff)))
    page.goto(address)
    report("First view, from the folder", then_shown(page.get_by_label(f"Open {tiff.name} as a painting").click))
    frames = sorted(page.evaluate(FRAMES))
    print(f"Zooming in and out: {frames[len(frames) // 2]:.0f} ms a frame, the slowest {frames[-1]:.0f} ms")
    report("From the whole to actual pixels", then_shown(lambda: page.keyboard.press("1")))

    page.locator("#width").fill("7.625")  # 197 px, and the stroke adds 3
    page.locator("#at-once").check()
    fills = []
    for x, y in ((250, 220), (550, 220), (850, 220), (400, 560), (700, 560)):
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x + 3, y + 3)
        fills.append(then_shown(page.mouse.up))
    report("A brushed 200 px loss, from the brush's lifting to its fill on screen", *fills)


def over_http(address: str, server: int, folder: Path) -> None:
    image, lost = damaged_painting()
    save_picture(folder / "image.png", image)
    save_picture(folder / "mask.png", lost.view(np.uint8) * np.uint8(255))
    inputs = {
        "fill": {"image": folder / "image.png", "mask": folder / "mask.png"},
        "complete": {"image": HERE / "letter.png", "mask": HERE / "letter-mask.png"},
        "read": {"photo": HERE / "fragment.jpg"},
    }
    with httpx2.Client(base_url=address, timeout=None, trust_env=False) as client:
        for verb, files in inputs.items():
            output = folder / ("out.png" if verb == "fill" else verb)

            def direct(verb: str = verb, files: dict[str, Path] = files, output: Path = output) -> None:
                getattr(reintegra, verb)(*files.values()).save(output, force=True)

            def asked(verb: str = verb, files: dict[str, Path] = files) -> None:
                uploads = {role: (path.name, io.BytesIO(path.read_bytes())) for role, path in files.items()}
                client.post(f"/api/{verb}", files=uploads).raise_for_status()

            rounds = [(timed(os.getpid(), direct), timed(server, asked)) for _ in range(4 if verb == "read" else 8)][1:]
            report(f"{verb} on the sample, saved from Python", *(each for each, _ in rounds))
            report(f"{verb} on the sample, over HTTP", *(each for _, each in rounds))


def main(megapixels: str = "100", compression: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "images")).mkdir()
        write_tiff(folder / "big.tif", int(1000 * float(megapixels) ** 0.5), compression)
        options = ["--port", "0", "--no-browser", "--projects", Path(scratch, "projects")]
        command = [sys.executable, "-m", "reintegra", "serve", folder, *options]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                address = server.stdout.readline().split()[-1]
                over_http(address, server.pid, Path(scratch))
                with sync_playwright() as playwright:
                    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
                    page = browser.new_page(viewport={"width": 1366, "height": 768})
                    page.set_default_timeout(120_000)
                    in_the_browser(page, address, server.pid, folder / "big.tif")
            finally:
                server.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])
