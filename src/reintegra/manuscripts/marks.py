"""A transcription with the marks of Discoveries in the Judaean Desert, or of the Leiden system."""

from collections.abc import Sequence

from reintegra.errors import ReintegraError
from reintegra.manuscripts.letter import Gap, Letter, Line

DOT, CIRCLET, UNDERDOT, RING = "\u0307", "\u05af", "\u0323", "\u25e6"
RIGHT_TO_LEFT_MARK = "\u200f"
# How a letter of each certainty is written.
SYSTEMS = {
    "djd": {"certain": "{}", "probable": "{}" + DOT, "possible": "{}" + CIRCLET, "illegible": RING},
    "leiden": {"certain": "{}", "probable": "{}" + UNDERDOT, "possible": "{}" + UNDERDOT, "illegible": " " + UNDERDOT},
}


def system_for(direction: str, marks: str | None) -> str:
    if marks is not None and marks not in SYSTEMS:
        raise ReintegraError(f"marks: expected {' or '.join(SYSTEMS)}, not {marks!r}")
    return marks or ("djd" if direction == "rtl" else "leiden")


def marked_parts(line: Line, system: str) -> list[str]:
    """One string for each of the line's parts. A loss at either end of the line gets a single bracket."""

    def marked(place: int, part: Letter | Gap | str) -> str:
        if isinstance(part, Letter):
            return SYSTEMS[system][part.certainty].format(part.text)
        if not isinstance(part, Gap):
            return part
        if part.letters is None:
            return "[" if place else "]"
        return f"[{(' ' if system == 'djd' else '.') * part.letters}]"

    return [marked(place, part) for place, part in enumerate(line.parts)]


def line_label(line: Line, lines: Sequence[Line]) -> str:
    return f"{line.column}.{line.number}" if lines[-1].column > 1 else str(line.number)


def transcribe(lines: Sequence[Line], direction: str, marks: str | None) -> str:
    """Each line is its number, a tab and its text. A direction mark keeps the number and brackets on their side."""
    system, mark = system_for(direction, marks), RIGHT_TO_LEFT_MARK * (direction == "rtl")
    return "".join(f"{mark}{line_label(line, lines)}\t{''.join(marked_parts(line, system))}{mark}\n" for line in lines)
