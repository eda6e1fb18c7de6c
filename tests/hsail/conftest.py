import pytest


@pytest.fixture(autouse=True)
def _built(artefacts):
    """Translation needs the built-in library's names."""
