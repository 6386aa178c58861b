"""Virtual restoration of paintings and manuscripts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from reintegra import errors
from reintegra.errors import ReintegraError

if TYPE_CHECKING:
    from reintegra.letters.complete import complete
    from reintegra.letters.completion import Completion
    from reintegra.manuscripts.edits import Edit
    from reintegra.manuscripts.fragment import Fragment
    from reintegra.manuscripts.read import read
    from reintegra.models import load_model
    from reintegra.paintings.detection import detect
    from reintegra.paintings.restoration import Restoration
    from reintegra.paintings.verbs import extend, fill
    from reintegra.training.learn import learn as learn

__version__ = "0.2.1"
__all__ = [
    "Completion",
    "Edit",
    "Fragment",
    "ReintegraError",
    "Restoration",
    "complete",
    "detect",
    "extend",
    "fill",
    "load_model",
    "read",
]

# Names load on first use, so that the command line starts quickly and only `learn` needs PyTorch.
_HOMES = {
    "Completion": "letters.completion",
    "Edit": "manuscripts.edits",
    "Fragment": "manuscripts.fragment",
    "Restoration": "paintings.restoration",
    "complete": "letters.complete",
    "detect": "paintings.detection",
    "extend": "paintings.verbs",
    "fill": "paintings.verbs",
    "learn": "training.learn",
    "load_model": "models",
    "read": "manuscripts.read",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'reintegra' has no attribute {name!r}")
    with errors.naming_extras():
        return getattr(import_module(f"reintegra.{_HOMES[name]}"), name)
