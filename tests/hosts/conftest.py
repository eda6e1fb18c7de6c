import pytest
from hosts.support import compile_host


@pytest.fixture(scope="session")
def c_host(artefacts, tmp_path_factory):
    return compile_host("host.c", tmp_path_factory.mktemp("hosts") / "host")
