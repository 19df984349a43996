import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from platformdirs import user_cache_path

import gui  # noqa: F401  Loads pydantic before pytest-qt loads Qt; gui/__init__.py says why.

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data():
    """The folder of third-party reference files, which the repository may not hold."""
    folder = os.environ.get("MICROJOULE_DATA")
    if folder and Path(folder).is_dir():
        return Path(folder).resolve()
    reason = "MICROJOULE_DATA does not name the folder of public reference data"
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session", autouse=True)
def own_folders(tmp_path_factory):
    """Keeps records of written files and calibrations out of the user's own folders."""
    with pytest.MonkeyPatch.context() as patch:
        if "UV_CACHE_DIR" not in os.environ:  # It would move too, and download everything again.
            patch.setenv("UV_CACHE_DIR", str(user_cache_path("uv")))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))
        yield
