"""Vulkan's C interface, from which the driver's library is generated.

`lanewise.shim` explains the argument kinds. Each entry calls the function of the same name in
`front_door`. Arguments that come after the last one that it needs are left out. An
entry that Vulkan declares `void` returns a status all the same, which nobody reads.
"""

from lanewise.api.vulkan import constants as vk
from lanewise.shim.table import Entry, Library

_SERVED = """
CreateInstance:ppp DestroyInstance:p EnumeratePhysicalDevices:ppp GetPhysicalDeviceFeatures:pp
GetPhysicalDeviceFormatProperties:pup GetPhysicalDeviceImageFormatProperties:puuuuup
GetPhysicalDeviceProperties:pp GetPhysicalDeviceQueueFamilyProperties:ppp
GetPhysicalDeviceMemoryProperties:pp CreateDevice:pppp DestroyDevice:p
EnumerateInstanceExtensionProperties:ppp EnumerateDeviceExtensionProperties:pppp GetDeviceQueue:puup
QueueSubmit:pupp QueueWaitIdle:p DeviceWaitIdle:p AllocateMemory:pppp FreeMemory:pp MapMemory:ppqqup
GetDeviceMemoryCommitment:ppp BindBufferMemory:pppq BindImageMemory:pppq
GetBufferMemoryRequirements:ppp GetImageMemoryRequirements:ppp GetImageSparseMemoryRequirements:ppp
GetPhysicalDeviceSparseImageFormatProperties:puuuuup CreateFence:pppp DestroyFence:pp
ResetFences:pup GetFenceStatus:pp WaitForFences:pupuq CreateSemaphore:pppp DestroySemaphore:pp
CreateEvent:pppp DestroyEvent:pp GetEventStatus:pp SetEvent:pp ResetEvent:pp CreateQueryPool:pppp
DestroyQueryPool:pp GetQueryPoolResults:ppuuqpqu CreateBuffer:pppp DestroyBuffer:pp
CreateBufferView:pppp DestroyBufferView:pp CreateImage:pppp DestroyImage:pp
GetImageSubresourceLayout:pppp CreateImageView:pppp DestroyImageView:pp CreateShaderModule:pppp
DestroyShaderModule:pp CreatePipelineCache:pppp DestroyPipelineCache:pp GetPipelineCacheData:pppp
MergePipelineCaches:ppup CreateGraphicsPipelines:ppuppp CreateComputePipelines:ppuppp
DestroyPipeline:pp CreatePipelineLayout:pppp DestroyPipelineLayout:pp CreateSampler:pppp
DestroySampler:pp CreateDescriptorSetLayout:pppp DestroyDescriptorSetLayout:pp
CreateDescriptorPool:pppp DestroyDescriptorPool:pp ResetDescriptorPool:pp AllocateDescriptorSets:ppp
FreeDescriptorSets:ppup UpdateDescriptorSets:pupup CreateFramebuffer:pppp DestroyFramebuffer:pp
CreateRenderPass:pppp DestroyRenderPass:pp GetRenderAreaGranularity:ppp CreateCommandPool:pppp
DestroyCommandPool:pp ResetCommandPool:pp AllocateCommandBuffers:ppp FreeCommandBuffers:ppup
BeginCommandBuffer:p EndCommandBuffer:p ResetCommandBuffer:p CmdBindPipeline:pup
CmdBindDescriptorSets:pupuupup CmdDispatch:puuu CmdDispatchIndirect:ppq CmdCopyBuffer:pppup
CmdCopyImage:ppupuup CmdCopyBufferToImage:pppuup CmdCopyImageToBuffer:ppupup CmdUpdateBuffer:ppqqb
CmdFillBuffer:ppqqu CmdClearColorImage:ppupup CmdSetEvent:pp CmdResetEvent:pp CmdWaitEvents:pup
CmdResetQueryPool:ppuu CmdWriteTimestamp:pupu CmdCopyQueryPoolResults:ppuupqqu
CmdPushConstants:ppuuub CmdExecuteCommands:pup EnumerateInstanceVersion:p BindBufferMemory2:pup
BindImageMemory2:pup CmdDispatchBase:puuuuuu EnumeratePhysicalDeviceGroups:ppp
GetImageMemoryRequirements2:ppp GetBufferMemoryRequirements2:ppp
GetImageSparseMemoryRequirements2:ppp GetPhysicalDeviceFeatures2:pp GetPhysicalDeviceProperties2:pp
GetPhysicalDeviceFormatProperties2:pup GetPhysicalDeviceImageFormatProperties2:ppp
GetPhysicalDeviceQueueFamilyProperties2:ppp GetPhysicalDeviceMemoryProperties2:pp
GetPhysicalDeviceSparseImageFormatProperties2:ppp GetDeviceQueue2:ppp
CreateDescriptorUpdateTemplate:pppp DestroyDescriptorUpdateTemplate:pp
UpdateDescriptorSetWithTemplate:pppp GetPhysicalDeviceExternalBufferProperties:ppp
GetPhysicalDeviceExternalFenceProperties:ppp GetPhysicalDeviceExternalSemaphoreProperties:ppp
GetDescriptorSetLayoutSupport:ppp CreateRenderPass2:pppp ResetQueryPool:ppuu
GetSemaphoreCounterValue:ppp WaitSemaphores:ppq SignalSemaphore:pp GetBufferDeviceAddress:pp
CmdPushDescriptorSetKHR:pupuup CmdPushDescriptorSetWithTemplateKHR:pppup
"""


def _names(text: str) -> list[str]:
    return [f"vk{name}" for name in text.split()]


IDLE = _names("""
CmdPipelineBarrier UnmapMemory FlushMappedMemoryRanges InvalidateMappedMemoryRanges TrimCommandPool
CmdSetDeviceMask CmdSetViewport CmdSetScissor CmdSetLineWidth CmdSetDepthBias CmdSetBlendConstants
CmdSetDepthBounds CmdSetStencilCompareMask CmdSetStencilWriteMask CmdSetStencilReference
CmdBindIndexBuffer CmdBindVertexBuffers DestroySamplerYcbcrConversion GetBufferOpaqueCaptureAddress
GetDeviceMemoryOpaqueCaptureAddress
""")
"""They return 0 from C: commands run in order, memory is coherent, and nothing is drawn."""

REFUSED = _names("""
CmdBeginRenderPass CmdBeginRenderPass2 CmdNextSubpass CmdNextSubpass2 CmdEndRenderPass
CmdEndRenderPass2 CmdDraw CmdDrawIndexed CmdDrawIndirect CmdDrawIndexedIndirect CmdDrawIndirectCount
CmdDrawIndexedIndirectCount CmdBlitImage CmdResolveImage CmdClearDepthStencilImage
CmdClearAttachments CmdBeginQuery CmdEndQuery QueueBindSparse CreateSamplerYcbcrConversion
GetDeviceGroupPeerMemoryFeatures
""")

_ALSO_KHR = _names("""
GetPhysicalDeviceFeatures2 GetPhysicalDeviceProperties2 GetPhysicalDeviceFormatProperties2
GetPhysicalDeviceImageFormatProperties2 GetPhysicalDeviceQueueFamilyProperties2
GetPhysicalDeviceMemoryProperties2 GetPhysicalDeviceSparseImageFormatProperties2 TrimCommandPool
CreateDescriptorUpdateTemplate DestroyDescriptorUpdateTemplate UpdateDescriptorSetWithTemplate
GetImageMemoryRequirements2 GetBufferMemoryRequirements2 GetImageSparseMemoryRequirements2
BindBufferMemory2 BindImageMemory2 GetDescriptorSetLayoutSupport GetSemaphoreCounterValue
WaitSemaphores SignalSemaphore GetBufferDeviceAddress GetBufferOpaqueCaptureAddress
GetDeviceMemoryOpaqueCaptureAddress
""")
ALIASES = {f"{name}KHR": name for name in _ALSO_KHR} | {"vkResetQueryPoolEXT": "vkResetQueryPool"}

# A host's finalisers make these calls after its Python has stopped serving ours.
_CLEAN_UP = (
    *("vkDestroy", "vkFree", "vkReset", "vkEndCommandBuffer", "vkDeviceWaitIdle"),
    *("vkQueueWaitIdle", "vkWait", "vkGetFenceStatus"),
)


def _entry(row: str) -> Entry:
    name, _, arguments = row.partition(":")
    result = "pointer" if name == "vkGetBufferDeviceAddress" else "status"
    return Entry(name, arguments or "p", result, name.startswith(_CLEAN_UP))


LIBRARY = Library(
    "lanewise.api.vulkan.front_door",
    tuple(map(_entry, _names(_SERVED) + REFUSED)),
    unsupported=vk.ERROR_FEATURE_NOT_PRESENT,
    broken=vk.ERROR_INITIALIZATION_FAILED,
)
