import pytest
from runtime.support import Rig

from lanewise import runtime


@pytest.fixture(scope="session")
def cpu(artefacts):
    return runtime.survey().devices[0]


@pytest.fixture
def rig(cpu):
    return Rig(cpu)
