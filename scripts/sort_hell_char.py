"""Sorts Hell-Char into a folder for each letter: python scripts/sort_hell_char.py HELLCHAR OUT

HELLCHAR holds hellchar.csv and cliplets/. Papyri whose TM number divides by 6 go to OUT/measure, and the rest to
OUT/train. Files are named by papyrus first, so the tenth that training keeps to calibrate on is other papyri too.
"""

import csv
import shutil
import sys
import unicodedata
from pathlib import Path

source, output = map(Path, sys.argv[1:])
with (source / "hellchar.csv").open(encoding="utf-8-sig", newline="") as file:
    for row in csv.DictReader(file):
        if row["letter"] != "Unknown":
            letter = unicodedata.lookup(f"GREEK SMALL LETTER {row['letter'].replace('Lambda', 'Lamda')}")
            folder = output / ("train" if int(row["TM"]) % 6 else "measure") / letter
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source / "cliplets" / row["filename"], folder / f"{row['TM']}_{row['filename']}")
