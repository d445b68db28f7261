"""Filling in the commands' own templates."""

from typing import Any

from compress.reports.pages import rendered


def render(template: str, **shown: Any) -> str:
    """One of pipelines/templates, which may use those of the report."""
    return rendered(template, shown, ["pipelines"])
