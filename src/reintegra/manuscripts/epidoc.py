"""A fragment as EpiDoc, the TEI subset for editions of ancient texts."""

from itertools import groupby
from typing import TYPE_CHECKING
from urllib.parse import quote
from xml.etree.ElementTree import Element, indent

import reintegra
from reintegra.manuscripts.letter import Gap, Letter
from reintegra.manuscripts.markup import add, candidates, written

if TYPE_CHECKING:
    from reintegra.manuscripts.fragment import Fragment


def to_epidoc(fragment: "Fragment", name: str) -> str:
    """`name` is the photograph's file name."""
    root = Element("TEI", {"xmlns": "http://www.tei-c.org/ns/1.0", "xml:lang": "en"})
    description = add(root, "teiHeader/fileDesc")
    add(description, "titleStmt/title", name)
    add(description, "publicationStmt/p", f"Readings suggested by Reintegra {reintegra.__version__}; not yet edited.")
    add(description, "sourceDesc/msDesc/msIdentifier/idno", name)
    add(root, "facsimile/graphic", None, {"url": quote(name, errors="replace")})
    style = f"direction: {fragment.direction}"
    edition = add(root, "text/body/div", None, {"type": "edition", "xml:space": "preserve", "style": style})
    columns = [(number, list(lines)) for number, lines in groupby(fragment.lines, lambda line: line.column)]
    part = {"type": "textpart", "subtype": "column"}
    blocks = [
        add(add(edition, "div", None, part | {"n": n}) if len(columns) > 1 else edition, "ab") for n, _ in columns
    ]
    if not blocks:
        add(edition, "ab")
    indent(root)
    for block, (_, lines) in zip(blocks, columns, strict=True):
        for line in lines:
            _append(block, "\n")
            add(block, "lb", None, {"n": line.number})
            for each in line.parts:
                _write(block, each)
        _append(block, "\n")
    return written(root)


def _append(block: Element, text: str) -> None:
    if len(block):
        block[-1].tail = (block[-1].tail or "") + text
    else:
        block.text = (block.text or "") + text


def _write(block: Element, part: Letter | Gap | str) -> None:
    if isinstance(part, str):
        _append(block, part)
    elif isinstance(part, Gap):
        size: dict[str, object] = (
            {"quantity": part.letters, "precision": "low"} if part.letters else {"extent": "unknown"}
        )
        add(block, "gap", None, {"reason": "lost", **size, "unit": "character"})
    elif part.certainty == "certain":
        _append(block, part.text)
    elif part.certainty == "illegible":
        add(block, "gap", None, {"reason": "illegible", "quantity": 1, "unit": "character"})
    else:
        readings = candidates(part)[: 1 if part.decided else None]
        parent = add(block, "choice") if len(readings) > 1 else block
        for place, reading in enumerate(readings):
            add(parent, "unclear", reading.letter, {"cert": "low"} if place or part.certainty == "possible" else {})
