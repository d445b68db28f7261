"""Train, compress, export and score small object detectors. docs/library.md describes the names below."""

from importlib import import_module
from typing import Any

_HOMES = {
    "InputError": "errors",
    "compressed": "budget.whole",
    "evaluate": "library",
    "export": "lite.export",
    "load_data": "library",
    "load_weights": "library",
    "save_weights": "library",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    """Imported on first use, so that only `compressed` waits for TensorFlow."""
    if name not in _HOMES:
        raise AttributeError(f"module 'compress' has no attribute {name!r}")
    return getattr(import_module(f"compress.{_HOMES[name]}"), name)
