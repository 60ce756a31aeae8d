import os
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[1]


def test_the_wheel_carries_samples_themes_and_icons(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    script = (
        "import pgmstudio as pgm; from pgmstudio.engine.core.bundled import RESOURCES as r;"
        "print(pgm.SAMPLES, pgm.load(pgm.SAMPLES / 'alarm.json').parameters,"
        "(r / 'icons/pgmstudio.svg').exists(), (r / 'themes/dark.json').exists())"
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    ended = subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert (
        ended.stdout.strip() == f"{tmp_path / 'site' / 'pgmstudio' / 'sample_models'} 509 True True"
    )
