from pathlib import Path

import pytest
from commands import output
from okra.binding import Okra

from lanewise.api.okra import sdk


@pytest.fixture
def okra(artefacts):
    library = Okra()
    yield library
    assert library.dispose_context(library.context) == 0


@pytest.fixture(scope="session")
def sdk_folder(artefacts, tmp_path_factory):
    folder = tmp_path_factory.mktemp("okra") / "an sdk"
    assert sdk.write(folder) == []
    return folder


@pytest.fixture(scope="session")
def okra_host(artefacts, tmp_path_factory):
    """It finds the library by LD_LIBRARY_PATH."""
    source, target = (
        Path(__file__).parent / "programs/host.c",
        tmp_path_factory.mktemp("c") / "host",
    )
    options = f"-I{sdk.HEADER.parent}", sdk.LIBRARY, "-pthread", "-lOpenCL"
    output("gcc", source, "-o", target, *options)
    return target
