import pytest
from diagnosis.machine import Machine


@pytest.fixture
def machine(artefacts, tmp_path):
    return Machine(tmp_path / "the machine's rôot")
