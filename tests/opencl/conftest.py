import pytest
from opencl.binding import Api, World


@pytest.fixture(scope="session")
def api(artefacts):
    return Api()


@pytest.fixture
def world(api):
    return World(api)
