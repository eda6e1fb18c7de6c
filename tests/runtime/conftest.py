import pytest

from lanewise import runtime
from runtime.support import Rig


@pytest.fixture(scope="session")
def cpu(artefacts):
    return runtime.survey().devices[0]


@pytest.fixture
def rig(cpu):
    return Rig(cpu)
