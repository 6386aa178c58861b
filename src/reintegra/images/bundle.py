"""Several files that belong together."""

import json
from contextlib import ExitStack
from pathlib import Path

from reintegra.errors import ReintegraError
from reintegra.images.files import ImageLike, check_format, open_picture
from reintegra.outputs import atomic


class Bundle(ExitStack):
    """No file gets its name until all have been written. The first to be written is the last to be named."""

    def picture(self, path: Path, image: ImageLike) -> Path:
        """Returns where the file is for now."""
        picture = open_picture(image)
        format = check_format(path, picture)
        partial = self.enter_context(atomic(path))
        try:
            format.write(partial, picture)
        except ReintegraError:
            raise
        except ValueError as error:  # such as more metadata than the format has room for
            raise ReintegraError(f"{path}: cannot be written as {format.name} ({error})") from error
        return partial

    def text(self, path: Path, text: str) -> None:
        self.enter_context(atomic(path)).write_text(text, "utf-8", errors="backslashreplace")

    def json(self, path: Path, data: object) -> None:
        self.text(path, json.dumps(data, ensure_ascii=False, indent=1) + "\n")


def save_picture(path: Path, image: ImageLike) -> None:
    with Bundle() as bundle:
        bundle.picture(path, image)
