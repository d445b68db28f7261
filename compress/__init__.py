"""Train, compress, export and score small object detectors. docs/library.md describes the names below."""

from importlib import import_module
from typing import Any

_HOMES = {
    "BudgetMissed": "errors",
    "InputError": "errors",
    "Report": "reports.library",
    "compressed": "stages.library",
    "detect": "reports.library",
    "evaluate": "library",
    "export": "library",
    "load_data": "library",
    "load_weights": "library",
    "report": "reports.library",
    "save_weights": "library",
    "to_keras": "graph.keras_model",
    "train": "stages.library",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    """Imported on first use, so that only what needs TensorFlow waits for it."""
    if name not in _HOMES:
        raise AttributeError(f"module 'compress' has no attribute {name!r}")
    return getattr(import_module(f"compress.{_HOMES[name]}"), name)
