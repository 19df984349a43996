"""Paths as a report gives them. It is sent to others, so it must not name the user's folders."""

from pathlib import Path
from typing import Any

from analysis.requirements import Requirements


def short_path(path: Path) -> str:
    """From the working folder if it lies inside that, and otherwise its name alone."""
    inside = path.resolve().is_relative_to(Path.cwd())
    return path.resolve().relative_to(Path.cwd()).as_posix() if inside else path.name


def requirements_table(requirements: Requirements) -> dict[str, Any]:
    application = requirements.application
    return requirements.to_table() | (
        {"application": short_path(application)} if application else {}
    )
