import pytest
from spirv.shaders import ShaderRig

from lanewise import runtime


@pytest.fixture
def rig(artefacts):
    return ShaderRig(runtime.survey().devices[0])


@pytest.fixture(params=["never", "always"], ids=["cold", "hot"])
def both_variants(request, monkeypatch):
    monkeypatch.setenv("LANEWISE_SPECIALISE", request.param)
