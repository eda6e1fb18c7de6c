import pytest


@pytest.fixture(autouse=True)
def _built(artefacts):
    """Every test here compiles kernels."""
