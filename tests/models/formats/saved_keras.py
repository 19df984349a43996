"""Real Keras files for the slow tests, made once in the environment that the product installs."""

import re
import subprocess
from functools import cache
from pathlib import Path

from models.formats.keras_environment import install_keras, keras_python
from tools.start import ROOT


@cache
def saved_keras_models(scratch):
    install_keras()
    folder = scratch / "keras models"
    folder.mkdir()
    script = Path(__file__).with_name("make_keras_models.py")
    subprocess.run([keras_python(), "-I", script, folder], check=True, capture_output=True)
    return folder


def write_manuals_mfcc(path):
    page = (ROOT / "docs" / "reference" / "datasets.md").read_text("utf-8")
    (code,) = [
        block for block in re.findall(r"(?ms)^```python\n(.*?)^```", page) if "mfcc" in block
    ]
    path.write_text(code)
    return f"{path}:mfcc"
