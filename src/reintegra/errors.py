"""The one error that users are meant to see."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral, Real


class ReintegraError(ValueError):
    """Input that cannot be used. The message is one line that names the file and the cause."""


@contextmanager
def reading(name: object) -> Iterator[None]:
    """Blame the named file for whatever its decoder raises; decoders share no narrower base than Exception."""
    try:
        yield
    except ReintegraError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            raise ReintegraError(f"{name}: {error.strerror}") from error
        cause = " ".join(str(error).split()) or type(error).__name__
        raise ReintegraError(f"{name}: cannot be read; it may be truncated or damaged ({cause})") from error


def check_number(name: str, value: float, least: float, most: float, *, whole: bool = True) -> None:
    if not isinstance(value, Integral if whole else Real) or not least <= value <= most:
        raise ReintegraError(f"{name}: expected a {'whole ' * whole}number from {least} to {most}, not {value!r}")
