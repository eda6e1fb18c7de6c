"""The structures that create and use objects, in the notation of `structures`."""

TABLE = """
ApplicationInfo 0 = pApplicationName applicationVersion pEngineName engineVersion apiVersion
InstanceCreateInfo 1 = flags pApplicationInfo enabledLayerCount ppEnabledLayerNames
    enabledExtensionCount ppEnabledExtensionNames
DeviceQueueCreateInfo 2 = flags queueFamilyIndex queueCount pQueuePriorities
DeviceCreateInfo 3 = flags queueCreateInfoCount pQueueCreateInfos enabledLayerCount
    ppEnabledLayerNames enabledExtensionCount ppEnabledExtensionNames pEnabledFeatures
DeviceQueueInfo2 1000145003 = flags queueFamilyIndex queueIndex
ExtensionProperties = extensionName:c[256] specVersion
MemoryAllocateInfo 5 = allocationSize:q memoryTypeIndex
MemoryAllocateFlagsInfo 1000060000 = flags deviceMask
MemoryRequirements = size:q alignment:q memoryTypeBits
MemoryRequirements2 1000146003 = memoryRequirements:MemoryRequirements
MemoryDedicatedRequirements 1000127000 = prefersDedicatedAllocation requiresDedicatedAllocation
BufferMemoryRequirementsInfo2 1000146000 = buffer:q
ImageMemoryRequirementsInfo2 1000146001 = image:q
BindBufferMemoryInfo 1000157000 = buffer:q memory:q memoryOffset:q
BindImageMemoryInfo 1000157001 = image:q memory:q memoryOffset:q
BufferCreateInfo 12 = flags size:q usage sharingMode queueFamilyIndexCount pQueueFamilyIndices
BufferDeviceAddressInfo 1000244001 = buffer:q
BufferViewCreateInfo 13 = flags buffer:q format offset:q range:q
Extent3D = width height depth
ImageCreateInfo 14 = flags imageType format extent:Extent3D mipLevels arrayLayers samples tiling
    usage sharingMode queueFamilyIndexCount pQueueFamilyIndices initialLayout
ComponentMapping = r g b a
ImageSubresourceRange = aspectMask baseMipLevel levelCount baseArrayLayer layerCount
ImageViewCreateInfo 15 = flags image:q viewType format components:ComponentMapping
    subresourceRange:ImageSubresourceRange
ImageSubresource = aspectMask mipLevel arrayLayer
SubresourceLayout = offset:q size:q rowPitch:q arrayPitch:q depthPitch:q
SamplerCreateInfo 31 = flags magFilter minFilter mipmapMode addressModeU addressModeV addressModeW
    mipLodBias:f anisotropyEnable maxAnisotropy:f compareEnable compareOp minLod:f maxLod:f
    borderColor unnormalizedCoordinates
DescriptorSetLayoutBinding = binding descriptorType descriptorCount stageFlags pImmutableSamplers
DescriptorSetLayoutCreateInfo 32 = flags bindingCount pBindings
DescriptorSetLayoutSupport 1000168001 = supported
DescriptorSetVariableDescriptorCountLayoutSupport 1000161004 = maxVariableDescriptorCount
DescriptorPoolCreateInfo 33 = flags maxSets poolSizeCount pPoolSizes
DescriptorSetAllocateInfo 34 = descriptorPool:q descriptorSetCount pSetLayouts
DescriptorBufferInfo = buffer:q offset:q range:q
DescriptorImageInfo = sampler:q imageView:q imageLayout
WriteDescriptorSet 35 = dstSet:q dstBinding dstArrayElement descriptorCount descriptorType
    pImageInfo pBufferInfo pTexelBufferView
CopyDescriptorSet 36 = srcSet:q srcBinding srcArrayElement dstSet:q dstBinding dstArrayElement
    descriptorCount
DescriptorUpdateTemplateEntry = dstBinding dstArrayElement descriptorCount descriptorType offset:q
    stride:q
DescriptorUpdateTemplateCreateInfo 1000085000 = flags descriptorUpdateEntryCount
    pDescriptorUpdateEntries templateType descriptorSetLayout:q pipelineBindPoint pipelineLayout:q
    set
ShaderModuleCreateInfo 16 = flags codeSize:q pCode
PipelineLayoutCreateInfo 30 = flags setLayoutCount pSetLayouts pushConstantRangeCount
    pPushConstantRanges
PipelineCacheCreateInfo 17 = flags initialDataSize:q pInitialData
PipelineCacheHeaderVersionOne = headerSize headerVersion vendorID deviceID pipelineCacheUUID:b[16]
SpecializationMapEntry = constantID offset size:q
SpecializationInfo = mapEntryCount pMapEntries dataSize:q pData
PipelineShaderStageCreateInfo 18 = flags stage module:q pName pSpecializationInfo
ComputePipelineCreateInfo 29 = flags stage:PipelineShaderStageCreateInfo layout:q
    basePipelineHandle:q basePipelineIndex:i
PipelineShaderStageRequiredSubgroupSizeCreateInfo 1000225001 = requiredSubgroupSize
CommandPoolCreateInfo 39 = flags queueFamilyIndex
CommandBufferAllocateInfo 40 = commandPool:q level commandBufferCount
CommandBufferBeginInfo 42 = flags pInheritanceInfo
BufferCopy = srcOffset:q dstOffset:q size:q
ImageSubresourceLayers = aspectMask mipLevel baseArrayLayer layerCount
Offset3D = x:i y:i z:i
BufferImageCopy = bufferOffset:q bufferRowLength bufferImageHeight
    imageSubresource:ImageSubresourceLayers imageOffset:Offset3D imageExtent:Extent3D
ImageCopy = srcSubresource:ImageSubresourceLayers srcOffset:Offset3D
    dstSubresource:ImageSubresourceLayers dstOffset:Offset3D extent:Extent3D
MemoryBarrier 46 = srcAccessMask dstAccessMask
ImageMemoryBarrier 45 = srcAccessMask dstAccessMask oldLayout newLayout srcQueueFamilyIndex
    dstQueueFamilyIndex image:q subresourceRange:ImageSubresourceRange
SubmitInfo 4 = waitSemaphoreCount pWaitSemaphores pWaitDstStageMask commandBufferCount
    pCommandBuffers signalSemaphoreCount pSignalSemaphores
TimelineSemaphoreSubmitInfo 1000207003 = waitSemaphoreValueCount pWaitSemaphoreValues
    signalSemaphoreValueCount pSignalSemaphoreValues
FenceCreateInfo 8 = flags
SemaphoreCreateInfo 9 = flags
SemaphoreTypeCreateInfo 1000207002 = semaphoreType initialValue:q
SemaphoreWaitInfo 1000207004 = flags semaphoreCount pSemaphores pValues
SemaphoreSignalInfo 1000207005 = semaphore:q value:q
EventCreateInfo 10 = flags
QueryPoolCreateInfo 11 = flags queryType queryCount pipelineStatistics
"""
