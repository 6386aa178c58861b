import difflib
import json
import re
import shutil
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
from PIL import Image

import reintegra
from reintegra import Edit, ReintegraError
from reintegra.evaluation.manuscripts import ALIKE, character_errors, ranking
from reintegra.letters.language import SLIPS, TRUST, Language, count_ngrams
from reintegra.manuscripts.letter import Gap
from reintegra.samples import HERE

# The middle of each line of the bundled fragment.
PHRASES = ["יהוה רעי לא", "על מי מנחות", "צדק למען שמו", "צלמות לא אירא", "ינחמני תערך", "דשנת בשמן ראשי"]


@pytest.fixture(scope="module")
def photo():
    return np.asarray(Image.open(HERE / "fragment.jpg"))


@pytest.fixture(scope="module")
def fragment():
    return reintegra.read(HERE / "fragment.jpg")


@pytest.fixture(scope="module")
def files(fragment, tmp_path_factory):
    return fragment.save(tmp_path_factory.mktemp("edition"))


def matched(line, phrase):
    line, phrase = (text.replace("י", "ו").replace(" ", "") for text in (line, phrase))
    return sum(block.size for block in difflib.SequenceMatcher(None, line, phrase).get_matching_blocks()) / len(phrase)


def reads_the_psalm(fragment):
    shares = [matched(line.text, phrase) for line, phrase in zip(fragment.lines, PHRASES, strict=True)]
    return np.mean(shares) > 0.85


def test_masks_lines_and_letters(photo, fragment):
    assert reads_the_psalm(fragment)
    assert {mask.shape for mask in (fragment.ink, fragment.support, fragment.lost)} == {photo.shape[:2]}
    skin = photo[..., 0].astype(int) - photo[..., 2] > 30
    assert fragment.support[skin].mean() > 0.98
    assert fragment.lost[:20].all()
    assert fragment.support[fragment.ink].all()
    assert not (fragment.ink & fragment.lost).any()
    assert photo[fragment.ink].mean() < 70
    for line in fragment.lines:
        assert line.letters[0].box[0] > line.letters[-1].box[0]  # logical order runs right to left
        assert isinstance(line.parts[0], Gap)
    near_loss = cv2.dilate(fragment.lost.view(np.uint8), np.ones((31, 31), np.uint8))
    broken = [letter for letter in fragment.letters if letter.broken]
    assert 8 < len(broken) < 40
    assert all(near_loss[y : y + height, x : x + width].any() for x, y, width, height in (b.box for b in broken))


def test_every_letter_has_readings_and_a_completion(fragment):
    for letter in (next(each for each in fragment.letters if each.broken is broken) for broken in (True, False)):
        completion = letter.completion
        assert len(completion.readings) == 27
        for evidence in ("probability", "shape", "language"):
            assert sum(getattr(each, evidence) for each in completion.readings) == pytest.approx(1)
        kept = ~completion.crop.lost
        assert np.array_equal(completion.samples[0].image[kept], completion.crop.samples[kept])
        parallels = fragment.parallels(letter, "מ")
        assert len(parallels) == 3
        assert all(each.text == "מ" and not each.broken for each in parallels)


def turned(photo, degrees):
    return np.asarray(Image.fromarray(photo).rotate(degrees, Image.Resampling.BICUBIC, True, fillcolor=(28, 28, 28)))


def bent(photo):
    y, x = np.indices(photo.shape[:2], np.float32)
    return cv2.remap(photo, x, y + 26 * np.sin(x / 210), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def beside_a_ruler(photo):
    ruler = np.full((130, photo.shape[1], 3), 235, np.uint8)
    ruler[:35, ::16] = ruler[:35, 1::16] = 20
    for number in range(8):
        cv2.putText(ruler, str(number), (160 * number, 90), cv2.FONT_HERSHEY_SIMPLEX, 1.4, (20, 20, 20), 3)
    return np.vstack([photo, ruler])


def cut_out(photo):
    skin = cv2.morphologyEx((photo[..., 0] > 70).view(np.uint8), cv2.MORPH_CLOSE, np.ones((25, 25), np.uint8))
    return np.dstack([photo, 255 * cv2.erode(skin, np.ones((17, 17), np.uint8))])  # with no flecks of ground left in


FORMS = {
    "dim 16-bit infrared": lambda photo: photo[..., 0] * np.uint16(16),
    "float": lambda photo: photo / 255,
    "small": lambda photo: cv2.resize(photo, None, fx=0.45, fy=0.45, interpolation=cv2.INTER_AREA),
    "large": lambda photo: cv2.resize(photo, None, fx=2.6, fy=2.6),
    "sideways": np.rot90,
    "upside down": lambda photo: np.rot90(photo, 2),
    "skewed": lambda photo: turned(photo, 12),
    "far askew": lambda photo: turned(photo, -35),
    "curved": bent,
    "ruler": beside_a_ruler,
    "transparent ground": cut_out,
    "binarised": lambda photo: (photo[..., 0] > 90) | (cut_out(photo)[..., 3] == 0),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_of_photograph_reads_alike(photo, form):
    image = form(photo)
    fragment = reintegra.read(image)
    assert reads_the_psalm(fragment)
    x, y, width, height = fragment.lines[2].letters[8].box
    assert fragment.ink[y : y + height, x : x + width].mean() > 0.1


def test_two_columns_are_read_one_after_the_other(photo):
    block = photo[230:640, 250:1050]
    gutter = cv2.resize(photo[60:110, 600:720], (260, len(block)))
    fragment = reintegra.read(np.hstack([block, gutter, block]))
    assert [line.column for line in fragment.lines] == [1] * 4 + [2] * 4
    assert fragment.lines[0].letters[-1].box[0] > fragment.lines[4].letters[0].box[0]


def test_given_masks_replace_the_found_ones_and_lost_pixels_do_not_matter(photo, fragment):
    lost = fragment.lost.copy()
    lost[330:440, 600:720] = True
    other = photo.copy()
    other[lost] = 255
    first, second = (reintegra.read(each, lost=lost) for each in (photo, other))
    assert np.array_equal(first.lost, lost)
    assert [each.readings for each in first.letters] == [each.readings for each in second.letters]
    assert any(isinstance(part, Gap) and part.letters for part in first.lines[2].parts)
    assert re.search(r"\[ +\]", first.transcription())
    assert re.search(r"\[\.+\]", first.transcription("leiden"))

    ink = fragment.ink.copy()
    ink[:440] = False
    lower = reintegra.read(photo, ink=ink)
    assert np.array_equal(lower.ink, ink)
    assert [matched(line.text, phrase) > 0.7 for line, phrase in zip(lower.lines[-3:], PHRASES[3:], strict=True)] == [
        True
    ] * 3
    assert len(lower.letters) < 0.6 * len(fragment.letters)


def test_lines_come_from_an_alto_file(photo, files, tmp_path):
    tree = ElementTree.parse(files["alto"])
    block = tree.find(".//{*}TextBlock")
    block[:] = [block[4], block[1]]
    tree.write(tmp_path / "lines.xml")
    for image in (photo, cv2.resize(photo, None, fx=0.7, fy=0.7, interpolation=cv2.INTER_AREA)):
        lines = reintegra.read(image, lines=tmp_path / "lines.xml").lines
        assert [matched(line.text, PHRASES[n]) > 0.7 for line, n in zip(lines, (4, 1), strict=True)] == [True, True]
    with pytest.raises(ReintegraError, match="describes a page of"):
        reintegra.read(photo[:500], lines=tmp_path / "lines.xml")
    for text, cause in (("<PcGts/>", "not an ALTO file"), ("<alto", "cannot be read")):
        (tmp_path / "bad.xml").write_text(text)
        with pytest.raises(ReintegraError, match=f"bad.xml.*{cause}"):
            reintegra.read(photo, lines=tmp_path / "bad.xml")


def test_edits_choose_remove_and_add_letters(fragment):
    first, second = fragment.lines[2].letters[8:10]
    chosen = fragment.revised([Edit(first.box, "ט")])
    assert (chosen.lines[2].letters[8].text, chosen.lines[2].letters[8].certainty) == ("ט", "possible")
    assert not np.allclose(chosen.lines[2].letters[9].language, second.language)
    assert not fragment.lines[2].letters[8].decided
    removed = chosen.revised([Edit(first.box, "")])
    assert len(removed.letters) == len(fragment.letters) - 1
    assert removed.revised([Edit(first.box)]).lines[2].letters[8].box == first.box
    for edit, cause in ((Edit(first.box, "x"), "alphabet"), (Edit((-50, -50, 9, 9)), "holds none")):
        with pytest.raises(ReintegraError, match=cause):
            fragment.revised([edit])


def test_the_edition_agrees_with_itself(photo, fragment, files):
    completed = np.asarray(Image.open(files["completed"]))
    assert np.array_equal(completed[~fragment.lost], photo[~fragment.lost])
    assert (completed[..., 0].astype(int) - completed[..., 1] > 150).sum() > 500
    record = json.loads(files["record"].read_bytes())
    assert [line["text"] for line in record["lines"]] == [line.text for line in fragment.lines]
    text = files["transcription"].read_text("utf-8")
    assert text.startswith("\u200f1\t]")
    assert "\u05af" in text
    alto = ElementTree.parse(files["alto"])
    assert [each.get("CONTENT") for each in alto.iterfind(".//{*}Glyph")] == [each.text for each in fragment.letters]
    assert alto.find(".//{*}Glyph/{*}Variant") is not None
    epidoc = ElementTree.parse(files["epidoc"])
    assert len(epidoc.findall(".//{*}lb")) == 6
    assert epidoc.find(".//{*}choice/{*}unclear") is not None
    assert epidoc.find(".//{*}gap[@reason='lost']") is not None
    assert "http" not in re.sub(r'data:[^"]*', "", files["report"].read_text("utf-8"))
    with pytest.raises(ReintegraError, match="already exists"):
        fragment.save(files["record"].parent)


def test_a_file_name_stays_text(tmp_path, photo):
    name = "<b>&קטע 4Q\x01.png"
    Image.fromarray(photo[300:560, :500]).save(tmp_path / name)
    files = reintegra.read(tmp_path / name).save(tmp_path / "out")
    assert "<b>&" not in files["report"].read_text("utf-8")
    for role, tag in (("alto", "fileName"), ("epidoc", "title")):
        assert ElementTree.parse(files[role]).findtext(f".//{{*}}{tag}") == name.replace("\x01", "\ufffd")


@pytest.mark.parametrize("blank", ["skin", "white", "black", "noise", "pixel"])
def test_a_photograph_with_no_writing_says_so(photo, blank, caplog, tmp_path):
    image = {
        "skin": photo[:130, 540:900],
        "white": np.full((300, 400), 255, np.uint8),
        "black": np.zeros((300, 400, 3), np.uint16),
        "noise": np.random.default_rng(0).normal(150, 12, (300, 400)).astype(np.uint8),
        "pixel": photo[:1, :1],
    }[blank]
    fragment = reintegra.read(image)
    assert fragment.lines == []
    assert "no writing" in caplog.text
    assert "No writing" in fragment.save(tmp_path)["report"].read_text("utf-8")


def test_bad_input_gets_a_message(photo, tmp_path):
    (tmp_path / "cut.jpg").write_bytes((HERE / "fragment.jpg").read_bytes()[:9000])
    (tmp_path / "latin.txt").write_text("abc")
    for image, options, cause in (
        (tmp_path / "cut.jpg", {}, "cut.jpg: cannot be read"),
        (photo, {"lost": np.zeros((4, 4), bool)}, "pixels"),
        (photo, {"ink": np.ones(photo.shape[:2], bool)}, "white on black"),
        (photo, {"corpus": tmp_path / "latin.txt"}, "latin.txt: has no words"),
        (photo, {"model": "pixelcnn"}, "cannot find the letters"),
        (photo, {"rotate": 1000}, "rotate"),
    ):
        with pytest.raises(ReintegraError, match=cause):
            reintegra.read(image, **options)


def test_the_command(cli, tmp_path):
    shutil.copy(HERE / "fragment.jpg", tmp_path)
    done = cli("read", "fragment.jpg", "-o", "out", "--marks", "leiden")
    assert done.returncode == 0, done.stderr
    assert "\u0323" in done.stdout
    assert (tmp_path / "out/epidoc.xml").exists()


def test_uncertain_neighbours_are_weighed_as_brute_force_does():
    language, rng = Language(count_ngrams("abc cab abba cabbac", "abc"), "abc"), np.random.default_rng(0)
    evidence = np.c_[rng.random((5, 3)), np.zeros((5, 2))]
    odds = np.zeros(3)
    for text in np.ndindex((3,) * 5):
        padded = (4, 4, 4, *text)
        prior = np.prod([language.table[padded[n : n + 4]] for n in range(5)])
        odds[text[1]] += prior * np.prod([evidence[n, each] for n, each in enumerate(text) if n != 1])
    odds = odds**TRUST * language.expects("", "") ** (1 - TRUST)
    assert np.allclose(language.along(evidence)[1], (1 - SLIPS) * odds / odds.sum() + SLIPS * language.expects("", ""))


def test_character_error_counts_certain_letters_only(fragment):
    text = "".join(ranking(letter, "shape", ALIKE)[0][0] for letter in fragment.letters)
    wrong = "טטט" + text[3:]

    def error(text, flags):
        return character_errors(fragment, [{"with_reconstructions": text, "flags": flags}])["ink alone"] * len(text)

    assert error(text, "0" * len(text)) == 0
    assert error(wrong, "0" * len(text)) == pytest.approx(3)
    assert error(wrong, "222" + "0" * (len(text) - 3)) == 0
