"""What the XML formats share."""

import re
from xml.etree.ElementTree import Element, SubElement, tostring

from reintegra.letters.completion import Reading
from reintegra.manuscripts.letter import Letter

NOT_XML = re.compile("[^\t\n\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
RIVAL = 0.05  # the least probability of a reading that is offered beside the best


def add(parent: Element, path: str, text: str | None = None, attributes: dict[str, object] | None = None) -> Element:
    """Append nested elements, such as "a/b". The innermost gets the text and attributes."""
    for tag in path.split("/"):
        parent = SubElement(parent, tag)
    parent.text = text
    parent.attrib.update({name: str(value) for name, value in (attributes or {}).items()})
    return parent


def written(root: Element) -> str:
    """A file name may hold characters that XML cannot; they become U+FFFD."""
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + NOT_XML.sub("\ufffd", tostring(root, "unicode")) + "\n"


def candidates(letter: Letter) -> list[Reading]:
    """Its own reading, then up to four rivals."""
    own = [each for each in letter.readings if each.letter == letter.text]
    return own + [each for each in letter.readings if each.letter != letter.text and each.probability >= RIVAL][:4]
