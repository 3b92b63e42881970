import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.wheel
def test_the_wheel_built_from_the_sdist_has_all_that_the_commands_need(environment, tmp_path):
    site = tmp_path / "site"

    def python(*arguments):
        result = subprocess.run(
            [sys.executable, *map(str, arguments)],
            cwd=tmp_path,
            env=environment | {"PYTHONPATH": str(site)},
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    python("-m", "build", Path(__file__).parents[1], "--outdir", "dist")
    python("-m", "pip", "install", "--no-deps", "--target", site, *tmp_path.glob("dist/*.whl"))
    assert python("-c", "import kflows_cli; print(kflows_cli.__file__)").startswith(str(site))
    kflows = site / "bin" / "kflows"
    python(kflows, "train", "--system", "Henon", "--samples", 200)
    assert len(python(kflows, "forecast", "Henon.h5", "--steps", 5).splitlines()) == 6
    python(kflows, "cv", "--system", "Lorenz", "--samples", 100, "--method", "linear")
    assert "Lorenz" in python(kflows, "report", "--format", "html")
