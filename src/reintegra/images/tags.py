"""Credits and resolution in the two containers that formats share: EXIF and XMP."""

import re
from dataclasses import replace
from xml.etree import ElementTree

from PIL import Image
from PIL.ExifTags import Base

from reintegra.images.picture import Metadata

TEXT_TAGS = (Base.DocumentName, Base.ImageDescription, Base.Make, Base.Model, Base.Artist, Base.Copyright)
UNITS_PER_INCH = {2: 1, 3: 2.54}  # by the ResolutionUnit tag

NAMESPACES = {
    "x": "adobe:ns:meta/",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "Iptc4xmpExt": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/",
}
for _prefix, _uri in NAMESPACES.items():
    ElementTree.register_namespace(_prefix, _uri)
CREDITS = {Base.Artist: ("dc:creator", "rdf:Seq"), Base.Copyright: ("dc:rights", "rdf:Alt")}
PARTLY_INVENTED = "http://cv.iptc.org/newscodes/digitalsourcetype/compositeWithTrainedAlgorithmicMedia"


def with_exif(metadata: Metadata, exif: Image.Exif) -> tuple[Metadata, int]:
    """Add what `exif` says to what the format's own fields said. Also returns the orientation."""
    text = {int(tag): _decoded(exif[tag]) for tag in TEXT_TAGS if isinstance(exif.get(tag), str)}
    scale = UNITS_PER_INCH.get(exif.get(Base.ResolutionUnit, 2), 0)
    x, y = (float(exif.get(tag, 0)) * scale for tag in (Base.XResolution, Base.YResolution))
    dpi = metadata.dpi or ((x, y) if x > 0 and y > 0 else None)
    return (
        replace(metadata, text=text | metadata.text, dpi=dpi, exif=exif.tobytes() if exif else None),
        exif.get(Base.Orientation, 1),
    )


def _decoded(text: str) -> str:
    """Pillow reads EXIF text as Latin-1, but most programs write UTF-8."""
    try:
        return text.encode("latin-1").decode()
    except UnicodeError:
        return text


def exif_block(metadata: Metadata) -> bytes:
    """EXIF for an upright copy, without the old thumbnail."""
    exif = Image.Exif()
    exif.load(metadata.exif or b"")
    exif.pop(Base.Orientation, None)
    exif.update({tag: text.encode() for tag, text in metadata.text.items()})
    if metadata.dpi:
        exif.update({Base.XResolution: metadata.dpi[0], Base.YResolution: metadata.dpi[1], Base.ResolutionUnit: 2})
    return exif.tobytes() if exif else b""


def xmp_credits(xmp: bytes | None) -> dict[int, str]:
    root = _parse(xmp)
    found = {tag: root.findall(f".//{name}//rdf:li", NAMESPACES) for tag, (name, _) in CREDITS.items()}
    return {int(tag): "; ".join(item.text or "" for item in items) for tag, items in found.items() if items}


def restored(metadata: Metadata) -> Metadata:
    """The same metadata, with XMP that declares invented pixels and repeats the credits."""
    root = _parse(metadata.xmp)
    description = root.find(".//rdf:Description", NAMESPACES)
    assert description is not None
    for parent in list(root.iter()):
        for name in map(_qualified, ("tiff:Orientation", "Iptc4xmpExt:DigitalSourceType")):
            parent.attrib.pop(name, None)
            for child in parent.findall(name):
                parent.remove(child)
    _add(description, "Iptc4xmpExt:DigitalSourceType").text = PARTLY_INVENTED
    for tag, (name, container) in CREDITS.items():
        if tag in metadata.text and root.find(f".//{name}", NAMESPACES) is None:
            item = _add(_add(_add(description, name), container), "rdf:li")
            item.text = re.sub(r"[\x00-\x08\x0b-\x1f]", " ", metadata.text[tag])  # XML cannot hold these
            if container == "rdf:Alt":
                item.set("{http://www.w3.org/XML/1998/namespace}lang", "x-default")
    body = ElementTree.tostring(root, encoding="unicode")
    packet = f'<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>{body}<?xpacket end="w"?>'
    return replace(metadata, xmp=packet.encode())


def _parse(xmp: bytes | None) -> ElementTree.Element:
    """The packet's tree, or an empty one where there is no packet that any program could read."""
    try:
        root = ElementTree.fromstring((xmp or b"").strip(b"\0 \r\n"))
        if root.find(".//rdf:Description", NAMESPACES) is not None:
            return root
    except ElementTree.ParseError:
        pass
    root = ElementTree.Element(_qualified("x:xmpmeta"))
    _add(_add(root, "rdf:RDF"), "rdf:Description").set(_qualified("rdf:about"), "")
    return root


def _qualified(name: str) -> str:
    prefix, local = name.split(":")
    return f"{{{NAMESPACES[prefix]}}}{local}"


def _add(parent: ElementTree.Element, name: str) -> ElementTree.Element:
    return ElementTree.SubElement(parent, _qualified(name))
