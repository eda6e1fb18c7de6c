import pytest
from vulkan.client import Client

from lanewise import runtime
from lanewise.api.vulkan import sdk
from lanewise.devices.discovery import Survey

EXTENSIONS = ["VK_KHR_push_descriptor", "VK_EXT_subgroup_size_control"]


@pytest.fixture
def mirrored():
    """If a test makes it true, its device is one that shares no addresses with the host."""
    return False


@pytest.fixture(scope="session")
def distant_device(artefacts):
    from lanewise.devices import riscv

    (device,) = riscv.devices()
    device.info = device.info._replace(shares_addresses=False)
    return device


@pytest.fixture(autouse=True)
def driver(artefacts, mirrored, monkeypatch, request):
    """Ours is the only one that this process and its children find."""
    monkeypatch.setenv("VK_DRIVER_FILES", str(sdk.MANIFEST))
    if mirrored:
        survey = Survey((request.getfixturevalue("distant_device"),), {})
        monkeypatch.setattr(runtime, "survey", lambda: survey)


@pytest.fixture
def client(driver, mirrored):
    """The test fails if the Khronos validation layer has anything to say."""
    addresses = [] if mirrored else ["bufferDeviceAddress"]
    features = {
        "PhysicalDeviceFeatures": ["shaderInt64", "shaderStorageBufferArrayDynamicIndexing"],
        "PhysicalDeviceVulkan12Features": ["timelineSemaphore", "hostQueryReset", *addresses],
        "PhysicalDeviceSubgroupSizeControlFeatures": ["subgroupSizeControl"],
    }
    with Client(features=features, extensions=EXTENSIONS, validate=True) as client:
        yield client
    assert not client.messages, "\n".join(client.messages)
