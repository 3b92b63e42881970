import os
import signal
import subprocess
import sys
from unittest.mock import patch

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")
# A shell's background job ignores Ctrl-C, and the commands that we interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The same under nohup.


@pytest.fixture(scope="session")
def environment(tmp_path_factory):
    """The variables for a kflows process: a private cache, and none of the developer's own settings."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("KFLOWS_")}
    return inherited | {"KFLOWS_CACHE": str(tmp_path_factory.mktemp("cache")), "OMP_NUM_THREADS": "1"}


@pytest.fixture
def drop_stages():
    """`monkeypatch.delitem` would put them back last, and so change the search of every later test."""
    from kflows_cli.methods.auto.stages import STAGES

    def drop(names):
        for name in names:
            del STAGES[name]

    with patch.dict(STAGES):
        yield drop


@pytest.fixture
def kflows(environment, tmp_path):
    """Run the command as a real process in the test's folder, and check its exit status."""

    def run(*arguments, status=0, input=None, env=None):
        result = subprocess.run(
            [sys.executable, "-m", "kflows_cli", *map(str, arguments)],
            cwd=tmp_path,
            env=environment | (env or {}),
            input=input,
            capture_output=True,
            text=True,
        )
        assert "Traceback" not in result.stderr, result.stderr
        assert result.returncode == status, result.stderr
        return result

    return run
