import pytest
from typer.testing import CliRunner

from lanewise.cli.app import app


@pytest.fixture(autouse=True)
def _built(artefacts):
    """Every test here compiles kernels or enters the driver."""


@pytest.fixture
def invoke():
    """Runs a command of `lanewise` in this process."""
    return lambda *words: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
