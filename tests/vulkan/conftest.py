import pytest
from vulkan.client import Client

from lanewise.api.vulkan import sdk

FEATURES = {
    "PhysicalDeviceFeatures": ["shaderInt64", "shaderStorageBufferArrayDynamicIndexing"],
    "PhysicalDeviceVulkan12Features": [
        "timelineSemaphore",
        "hostQueryReset",
        "bufferDeviceAddress",
    ],
    "PhysicalDeviceSubgroupSizeControlFeatures": ["subgroupSizeControl"],
}
EXTENSIONS = ["VK_KHR_push_descriptor", "VK_EXT_subgroup_size_control"]


@pytest.fixture(autouse=True)
def driver(artefacts, monkeypatch):
    """Ours is the only one that this process and its children find."""
    monkeypatch.setenv("VK_DRIVER_FILES", str(sdk.MANIFEST))


@pytest.fixture
def client(driver):
    """The test fails if the Khronos validation layer has anything to say."""
    with Client(features=FEATURES, extensions=EXTENSIONS, validate=True) as client:
        yield client
    assert not client.messages, "\n".join(client.messages)
