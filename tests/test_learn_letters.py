import cv2
import numpy as np
import pytest

import reintegra
from reintegra import ReintegraError
from reintegra.models import load_model
from reintegra.samples import HERE
from reintegra.training.letters.recipes import CropsRecipe

PSALM = """\ufeffמִזְמוֹר לדוד יהוה רעי לא אחסר\r\n\r\n[י]רביצני על מי מנחות ינהלני נפשי\r
ינחני במעגלי צדק למען שמו גם\r\nבגיא צלמות לא אירא רע כי אתה עמ\u05afדי\r\nומשענתך המה ינחמני תערך לפני\r\n"""


def shorten(monkeypatch, steps):
    """Train by steps and not by the clock, so that a slow machine learns as much."""
    small = {"steps": steps, "batch": 32, "patches": 1, "synthetic_pages": 10}
    monkeypatch.setattr("reintegra.training.learn.CropsRecipe", lambda **given: CropsRecipe(**given | small))


def drawn(letter, rng):
    crop = np.full((44, 40), 220, np.uint8)
    cv2.putText(crop, letter, rng.integers((3, 34), (9, 40)).tolist(), cv2.FONT_HERSHEY_SIMPLEX, 1.2, 30, 2)
    return crop


def test_folders_of_letters_teach_a_new_alphabet(tmp_path, monkeypatch):
    shorten(monkeypatch, steps=90)
    rng = np.random.default_rng(0)
    for letter in "XOT":
        (tmp_path / "letters" / letter).mkdir(parents=True)
        for number in range(4):
            cv2.imwrite(tmp_path / f"letters/{letter}/{number}.png", drawn(letter, rng))
    (tmp_path / "corpus.txt").write_text("TOTO toto töto", "utf-8")
    path = reintegra.learn(tmp_path / "letters", tmp_path / "new.safetensors", corpus=tmp_path / "corpus.txt")
    assert load_model(path).card.alphabet == "otx"
    for letter in "XOT":
        readings = reintegra.complete(drawn(letter, rng), np.zeros((44, 40), bool), model=path, before="T").readings
        assert {each.letter: each.shape for each in readings}[letter.lower()] > 0.5
        assert max(readings, key=lambda each: each.language).letter == "o"
    assert reintegra.read(HERE / "fragment.jpg", model=path).direction == "ltr"

    (tmp_path / "letters/O").rename(tmp_path / "letters/omicron")
    with pytest.raises(ReintegraError, match="omicron: a folder of letters is named by its one letter"):
        reintegra.learn(tmp_path / "letters", tmp_path / "other.safetensors")


def test_a_page_and_its_transcription_teach_a_scribe(tmp_path, monkeypatch):
    shorten(monkeypatch, steps=3)
    (tmp_path / "psalm.txt").write_bytes(PSALM.encode())
    page = HERE / "fragment.jpg"
    path = reintegra.learn(page, tmp_path / "scribe.safetensors", transcription=tmp_path / "psalm.txt")
    shipped, adapted = load_model("hebrew"), load_model(path)
    assert 70 < int(adapted.card.data.rpartition("Then: ")[2].split()[0]) < 150
    assert np.array_equal(adapted.weights["ngrams"], shipped.weights["ngrams"])
    assert not np.array_equal(adapted.weights["name.weight"], shipped.weights["name.weight"])
    assert "צדק" in reintegra.read(page, model=path).lines[2].text

    (tmp_path / "other.txt").write_text("בראשית", "utf-8")
    with pytest.raises(ReintegraError, match=r"other.txt: matches only \d+ whole letters"):
        reintegra.learn(page, tmp_path / "other.safetensors", transcription=tmp_path / "other.txt")
