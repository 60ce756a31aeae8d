import os
from pathlib import Path

# Set before numba and Qt load. Kernels with bounds checks need a cache of their own.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")
os.environ.setdefault("NUMBA_CACHE_DIR", str(Path(__file__).parents[1] / ".numba_cache"))
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

import pytest
from hypothesis import settings

from pgmstudio.engine.core import formatting

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")

pytest_plugins = ["tests.support.qt"]


@pytest.fixture(autouse=True)
def own_settings(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("PGMSTUDIO_HOME", str(tmp_path_factory.mktemp("settings")))
    # The precision is one for the whole process, so a test's choice must end with the test.
    monkeypatch.setattr(formatting, "_digits", formatting.DEFAULT_DIGITS)


@pytest.fixture(scope="session")
def corpus():
    if not os.environ.get("PGMSTUDIO_CORPUS"):
        pytest.skip("PGMSTUDIO_CORPUS is not set")
    return Path(os.environ["PGMSTUDIO_CORPUS"])


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
