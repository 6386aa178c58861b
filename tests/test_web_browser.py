"""Both jobs in a real Chromium, against the real command."""

import json
import os
import shutil

import numpy as np
import pytest
import tifffile
from playwright.sync_api import expect, sync_playwright
from serving import command, decoded, png, unzipped

from reintegra.samples import HERE

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PUTTY = (250, 10, 250)
pytestmark = pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="needs chromium on the PATH")
expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("scans")


@pytest.fixture(scope="module")
def address(tmp_path_factory, folder):
    with command(tmp_path_factory.mktemp("projects"), folder) as (_, address):
        yield address


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def page(browser, address):
    page, faults, asked = browser.new_page(viewport={"width": 1280, "height": 760}, base_url=address), [], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    page.on("request", lambda request: asked.append(request.url))
    page.goto("/")
    yield page
    page.close()
    assert not faults
    assert all(url.startswith(address) for url in asked)


def settle(page):
    expect(page.locator("#saved")).to_have_text("Saved")
    expect(page.locator("#picture")).to_have_attribute("aria-busy", "false")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        settle(page)


class Fitted:
    """The pointer and the screen, in the pixels of a picture that is fitted to the canvas."""

    def __init__(self, page, shape, margin=0):
        canvas, size = page.locator("#picture").bounding_box(), np.array(shape[1::-1])
        room = np.array([canvas["width"], canvas["height"]])
        self.page, self.scale = page, min((room - 56) / (size + 2 * margin))
        self.origin = np.array([canvas["x"], canvas["y"]]) + (room - size * self.scale) / 2

    def at(self, *point):
        return (self.origin + np.array(point) * self.scale).tolist()

    def click(self, *point):
        self.page.mouse.click(*self.at(*point))
        settle(self.page)

    def drag(self, start, end):
        self.page.mouse.move(*self.at(*start))
        self.page.mouse.down()
        self.page.mouse.move(*self.at(*end), steps=3)
        self.page.mouse.up()
        settle(self.page)

    def shown(self, *point):
        x, y = self.at(*point)
        return decoded(self.page.screenshot(clip={"x": x, "y": y, "width": 1, "height": 1}))[0, 0, :3].astype(int)


def choose(page, button, path):
    with page.expect_file_chooser() as chooser:
        button.click()
    chooser.value.set_files(path)


def export(page):
    page.get_by_role("button", name="Export…").click()
    page.get_by_role("button", name="Make the files").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download all").click()
    page.get_by_role("button", name="Close").click()
    return unzipped(download.value.path().read_bytes())


def restored(files, tmp_path):
    (tmp_path / "out.tif").write_bytes(files["ציור 7-restored.tif"])
    return tifffile.imread(tmp_path / "out.tif")


def test_a_painting_from_opening_to_export(page, tmp_path, painting):
    damaged = painting[150:350, 250:550].copy()
    losses = [np.s_[30:42, 30:70], np.s_[120:150, 40:70], np.s_[40:70, 200:230], np.s_[140:160, 220:250]]
    for loss in losses:
        damaged[loss] = PUTTY
    deep = damaged * np.uint16(256) + np.uint16(77)
    tifffile.imwrite(tmp_path / "ציור 7.tif", deep)
    imported = np.zeros(damaged.shape[:2], bool)
    imported[losses[3]] = True
    (tmp_path / "mask.png").write_bytes(png(imported))

    choose(page, page.locator("[data-opens=painting] [data-choose]"), tmp_path / "ציור 7.tif")
    expect(page.locator("#facts")).to_have_text("300 × 200 px · 16-bit RGB")
    settle(page)
    view = Fitted(page, damaged.shape)
    assert view.shown(55, 135) == pytest.approx(PUTTY, abs=8)

    page.get_by_label("Width", exact=False).first.fill("4.5")
    view.drag((30, 36), (70, 36))
    view.drag((140, 100), (141, 100))  # a slip
    page.get_by_role("button", name="Eraser").click()
    page.get_by_label("Width", exact=False).first.fill("5.5")
    view.drag((140, 100), (141, 100))
    press(page, "p")
    for corner in ((37, 117), (73, 117), (73, 153), (37, 153)):
        view.click(*corner)
    press(page, "Enter", "w")
    view.click(215, 55)
    press(page, "g")
    choose(page, page.get_by_role("button", name="Import a mask…"), tmp_path / "mask.png")
    expect(page.locator("#undo")).to_have_attribute("title", "Undo: Import a mask (Ctrl+Z)")

    press(page, "v")
    view.click(55, 135)
    page.get_by_role("button", name="Fill this loss").click()
    settle(page)
    filled = view.shown(55, 135)
    assert np.abs(filled - PUTTY).max() > 60 > np.abs(view.shown(215, 55) - PUTTY).max()

    marked = page.locator("#marked-facts").text_content()
    page.reload()
    expect(page.locator("#marked-facts")).to_have_text(marked)
    settle(page)
    assert np.array_equal(view.shown(55, 135), filled)
    press(page, "Control+z")
    assert np.abs(view.shown(55, 135) - PUTTY).max() < 60
    press(page, "Control+Shift+z", "f", "c")
    assert view.shown(55, 135) == pytest.approx(PUTTY, abs=8)
    page.get_by_role("slider", name="Before and after").drag_to(page.locator("#tools"))
    assert np.array_equal(view.shown(55, 135), filled)
    press(page, "c", "i")
    assert not np.array_equal(view.shown(55, 135), filled)
    press(page, "i")

    files = export(page)
    first, invented = restored(files, tmp_path), decoded(files["ציור 7-restored.tif.mask.png"]) > 0
    assert first.dtype == np.uint16 and np.array_equal(first[~invented], deep[~invented])
    assert all(invented[loss].all() for loss in losses) and not invented[80:112].any()
    assert not (first >> 8 == PUTTY).all(2).any()

    press(page, "v")
    view.click(55, 135)
    page.get_by_role("button", name="Another variant").click()
    expect(page.locator("#area-facts")).to_contain_text("variant 2")
    view.click(235, 150)
    expect(page.locator("#area-facts")).to_contain_text("600 px")
    page.get_by_label("Neutral").check()
    expect(page.locator("#area-facts")).to_contain_text("neutral")
    press(page, "x")
    Fitted(page, damaged.shape, margin=36).drag((0, 100), (-20, 100))

    files = export(page)
    second, record = restored(files, tmp_path), json.loads(files["ציור 7-restored.tif.record.json"])
    assert second.shape == (200, 320, 3) and record["by"] == [20, 0, 0, 0] and record["style"] == "mixed"
    changed = (second[:, 20:] != first).any(2)
    assert changed[losses[1]].any() and len(np.unique(second[:, 20:][losses[3]].reshape(-1, 3), axis=0)) == 1
    changed[115:155, 35:75] = changed[losses[3]] = False
    assert not changed.any()


def test_the_sample_and_detected_damage(page):
    page.locator("[data-opens=painting] [data-sample]").click()
    expect(page.get_by_role("alert")).to_contain_text("losses marked")
    press(page, "Control+z", "d")
    expect(page.locator("#marked-facts")).to_have_text("Nothing marked")
    proposed = page.locator("#proposal-facts").text_content()
    Fitted(page, (600, 752)).click(200, 200)
    page.get_by_role("button", name="Reject", exact=True).click()
    expect(page.locator("#proposal-facts")).not_to_have_text(proposed)
    proposed = page.locator("#proposal-facts").text_content()
    page.get_by_role("button", name="Accept all").click()
    expect(page.locator("#marked-facts")).to_have_text(proposed.replace("proposed", "marked"))
    for control in page.locator("#bench :is(button, input, a):visible").all():
        assert control.evaluate("each => each.ariaLabel || each.labels?.length || each.innerText || each.title")


def test_names_stay_text_and_errors_are_plain(page, folder, detail):
    name = "<img src=x onerror=alert(1)> כתב 12.png"
    (folder / name).write_bytes(png(detail))
    page.reload()
    expect(page.locator("#files p")).to_have_text(name)
    assert not page.locator("#files img").count()

    def drop(target, name, content):
        script = """([name, bytes]) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([new Uint8Array(bytes)], name));
            return transfer;
        }"""
        page.dispatch_event(target, "drop", {"dataTransfer": page.evaluate_handle(script, [name, list(content)])})

    drop("[data-opens=painting]", "&amp; notes.png", b"hello")
    expect(page.get_by_role("alert")).to_contain_text("&amp; notes.png: not a TIFF, PNG")
    drop("#home", name, png(detail[:20, :30]))
    expect(page.locator("#about")).to_have_text(name)
    page.get_by_role("button", name="A painting", exact=True).click()
    expect(page.locator("#facts")).to_contain_text("30 × 20")

    page.get_by_role("link", name="All projects").click()
    page.get_by_label(f"Open {name} as a painting").click()
    expect(page.locator("#name")).to_have_text(name)
    expect(page.locator("#facts")).to_contain_text("120 × 96")


def test_a_hebrew_name_keeps_its_order(page, folder, detail):
    (folder / "טור 3 של 11Q5.png").write_bytes(png(detail))
    page.reload()
    page.get_by_label("Filter by name").fill("11q5")
    script = """shown => {
        const texts = document.createTreeWalker(shown, NodeFilter.SHOW_TEXT), places = [], range = new Range();
        while (texts.nextNode()) for (let index = 0; index < texts.currentNode.length; index++) {
            range.setStart(texts.currentNode, index);
            range.setEnd(texts.currentNode, index + 1);
            places.push([range.getBoundingClientRect().x, range.toString()]);
        }
        return places.sort((a, b) => a[0] - b[0]).map(place => place[1]).join("");
    }"""
    from_the_left = page.locator("#files p").evaluate(script)
    assert from_the_left == " ".join(["11Q5", "של"[::-1], "3", "טור"[::-1]]) + ".png"


def test_a_manuscript_from_opening_to_export(page):
    def project():
        return page.request.get(f"/api/projects/{page.url.rpartition('=')[2]}").json()

    def studied():
        settle(page)
        expect(page.locator("#letter")).to_have_attribute("aria-busy", "false")

    choose(page, page.locator("[data-opens=manuscript] [data-choose]"), HERE / "fragment.jpg")
    expect(page.locator("#tally")).to_contain_text("letters")
    settle(page)
    first = project()
    letters, view = first["page"]["letters"], Fitted(page, (first["height"], first["width"]))
    spans = page.locator("#lines span")
    assert spans.all_text_contents() == [letter["marked"] for letter in letters]
    places = [span.bounding_box()["x"] for span in page.locator("#lines li").nth(1).locator("span").all()]
    assert places == sorted(places, reverse=True)

    def middle(letter):
        x, y, width, height = letter["box"]
        return x + width / 2, y + height / 2

    number, broken = max(enumerate(letters), key=lambda pair: pair[1]["broken"] * pair[1]["box"][2] * pair[1]["box"][3])
    view.click(*middle(broken))
    studied()
    expect(page.locator("#letter-title")).to_contain_text("Broken letter")
    expect(page.locator("#readings button").first).to_have_text(broken["text"])
    override = "ל" if broken["text"] != "ל" else "ש"
    page.locator("#alphabet").get_by_role("button", name=override).click()
    studied()
    for strip in ("#samples", "#parallels"):
        expect(page.locator(f"{strip} img").last).not_to_have_js_property("naturalWidth", 0)
    press(page, "Enter")
    expect(spans.nth(number)).to_contain_text(override)
    expect(spans.nth(number)).to_contain_class("decided")

    def red():
        shot = decoded(page.locator("#picture").screenshot()).astype(int)
        return np.count_nonzero((shot[..., 0] > 180) & (shot[..., 1] < 60))

    press(page, "Escape")
    assert red() == 0
    press(page, "i")
    assert red() > 50
    press(page, "i")

    whole = max((each for each in letters if not each["broken"]), key=lambda each: each["box"][2])
    x, y, width, height = whole["box"]
    view.click(*middle(whole))
    page.get_by_role("button", name="Not a letter").click()
    expect(spans).to_have_count(len(letters) - 1)
    press(page, "l")
    view.drag((x, y), (x + width, y + height))
    expect(spans).to_have_count(len(letters))
    expect(page.locator("#readings button")).to_have_count(5)

    press(page, "b")
    view.drag((640, 810), (660, 810))
    expect(page.get_by_role("button", name="Read again")).to_be_visible()
    text = page.locator("#lines").text_content()
    page.reload()
    expect(page.locator("#lines")).to_have_text(text)
    settle(page)

    files = export(page)
    record = json.loads(files["reading.json"])
    assert [each["text"] for line in record["lines"] for each in line["letters"] if each["decided"]] == [override]
    assert [edit["text"] for edit in record["edits"]] == [override, "", None]
    assert decoded(files["lost.png"])[800:820, 640:660].all()
    written = [line.strip("\u200f").split("\t")[1] for line in files["transcription.txt"].decode().splitlines()]
    assert written == page.locator("#lines p").all_text_contents()
    assert {"epidoc.xml", "alto.xml", "report.html", "completed.png", "ink.png"} < files.keys()
