import collections
import collections.abc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# MMRotate 1.0.0rc1 imports this name, which Python 3.10 removed.
collections.Sequence = collections.abc.Sequence

settings.register_profile(
    "quick", max_examples=40, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data(pytestconfig):
    """The folder of real data, which is not part of the project."""
    folder = Path(os.environ.get("MMGAUSS_TEST_DATA", pytestconfig.rootpath / "../shared/data")).resolve()
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no real data at {folder}: set MMGAUSS_TEST_DATA")
    return folder


@pytest.fixture
def cli(capsys):
    """Run a command in this process; gives its exit status, standard output and standard error."""
    from mmgauss.cli import main

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return (status, *capsys.readouterr())

    return run
