"""ST's images, which this repository may not hold. docs/development/testing.md lists them."""

import os
from pathlib import Path

import pytest


def st_image(name):
    """The path of one, or a skip."""
    path = Path(os.environ.get("MICROJOULE_IMAGES", "not set")) / name
    if not path.is_file():
        pytest.skip(f"needs {name} in the folder that MICROJOULE_IMAGES names")
    return path
