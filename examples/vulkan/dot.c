/* A dot product on each of lanewise's Vulkan devices.
 *
 *     glslangValidator -V dot.comp -o dot.spv
 *     cc dot.c -lvulkan -o dot
 *     lanewise run ./dot dot.spv
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

enum { COUNT = 10000, GROUP = 64, GROUPS = (COUNT + GROUP - 1) / GROUP, BINDINGS = 3 };

struct data {
    float left[COUNT], right[COUNT], sums[GROUPS];
};

#define INFO(type, name, ...) &(type){.sType = VK_STRUCTURE_TYPE_##name, __VA_ARGS__}
#define CHECK(call)                                                                                \
    do {                                                                                           \
        VkResult result = call;                                                                    \
        if (result < 0) exit((fprintf(stderr, "line %d: VkResult %d\n", __LINE__, result), 1));    \
    } while (0)

static uint32_t code[4096];
static size_t code_size;

static uint32_t mappable_type(VkPhysicalDevice physical) {
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(physical, &memory);
    uint32_t type = 0;
    while (!(memory.memoryTypes[type].propertyFlags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)) type++;
    return type;
}

static VkPipeline make_pipeline(VkDevice device, VkPipelineLayout layout) {
    VkShaderModule module;
    CHECK(vkCreateShaderModule(device, INFO(VkShaderModuleCreateInfo, SHADER_MODULE_CREATE_INFO,
        .codeSize = code_size, .pCode = code), NULL, &module));
    VkSpecializationInfo group_size = {
        1, &(VkSpecializationMapEntry){0, 0, 4}, 4, &(uint32_t){GROUP}};
    VkPipeline pipeline;
    CHECK(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1,
        INFO(VkComputePipelineCreateInfo, COMPUTE_PIPELINE_CREATE_INFO, .layout = layout,
            .stage = *INFO(VkPipelineShaderStageCreateInfo, PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT, .module = module, .pName = "main",
                .pSpecializationInfo = &group_size)),
        NULL, &pipeline));
    vkDestroyShaderModule(device, module, NULL);
    return pipeline;
}

/* Runs the shader on a buffer that holds a `struct data`, and waits for it. */
static void dispatch(VkDevice device, VkBuffer buffer) {
    const VkDescriptorType storage = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    const VkShaderStageFlags compute = VK_SHADER_STAGE_COMPUTE_BIT;
    VkDescriptorSetLayoutBinding bindings[BINDINGS];
    for (uint32_t i = 0; i < BINDINGS; i++)
        bindings[i] = (VkDescriptorSetLayoutBinding){i, storage, 1, compute, NULL};
    VkDescriptorSetLayout set_layout;
    CHECK(vkCreateDescriptorSetLayout(device,
        INFO(VkDescriptorSetLayoutCreateInfo, DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
            .bindingCount = BINDINGS, .pBindings = bindings), NULL, &set_layout));
    VkPipelineLayout layout;
    CHECK(vkCreatePipelineLayout(device, INFO(VkPipelineLayoutCreateInfo, PIPELINE_LAYOUT_CREATE_INFO,
        .setLayoutCount = 1, .pSetLayouts = &set_layout, .pushConstantRangeCount = 1,
        .pPushConstantRanges = &(VkPushConstantRange){compute, 0, 4}), NULL, &layout));
    VkPipeline pipeline = make_pipeline(device, layout);

    VkDescriptorPool set_pool;
    CHECK(vkCreateDescriptorPool(device, INFO(VkDescriptorPoolCreateInfo, DESCRIPTOR_POOL_CREATE_INFO,
        .maxSets = 1, .poolSizeCount = 1, .pPoolSizes = &(VkDescriptorPoolSize){storage, BINDINGS}),
        NULL, &set_pool));
    VkDescriptorSet set;
    CHECK(vkAllocateDescriptorSets(device, INFO(VkDescriptorSetAllocateInfo, DESCRIPTOR_SET_ALLOCATE_INFO,
        .descriptorPool = set_pool, .descriptorSetCount = 1, .pSetLayouts = &set_layout), &set));
    VkDescriptorBufferInfo ranges[BINDINGS] = {
        {buffer, offsetof(struct data, left), sizeof(float[COUNT])},
        {buffer, offsetof(struct data, right), sizeof(float[COUNT])},
        {buffer, offsetof(struct data, sums), sizeof(float[GROUPS])}};
    vkUpdateDescriptorSets(device, 1, INFO(VkWriteDescriptorSet, WRITE_DESCRIPTOR_SET, .dstSet = set,
        .descriptorCount = BINDINGS, .descriptorType = storage, .pBufferInfo = ranges), 0, NULL);

    VkCommandPool pool;
    CHECK(vkCreateCommandPool(device, INFO(VkCommandPoolCreateInfo, COMMAND_POOL_CREATE_INFO), NULL, &pool));
    VkCommandBuffer commands;
    CHECK(vkAllocateCommandBuffers(device, INFO(VkCommandBufferAllocateInfo, COMMAND_BUFFER_ALLOCATE_INFO,
        .commandPool = pool, .commandBufferCount = 1), &commands));
    CHECK(vkBeginCommandBuffer(commands, INFO(VkCommandBufferBeginInfo, COMMAND_BUFFER_BEGIN_INFO)));
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &set, 0, NULL);
    vkCmdPushConstants(commands, layout, compute, 0, 4, &(uint32_t){COUNT});
    vkCmdDispatch(commands, GROUPS, 1, 1);
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0,
        1, INFO(VkMemoryBarrier, MEMORY_BARRIER, .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
            .dstAccessMask = VK_ACCESS_HOST_READ_BIT), 0, NULL, 0, NULL);
    CHECK(vkEndCommandBuffer(commands));

    VkQueue queue;
    vkGetDeviceQueue(device, 0, 0, &queue);
    CHECK(vkQueueSubmit(queue, 1, INFO(VkSubmitInfo, SUBMIT_INFO, .commandBufferCount = 1,
        .pCommandBuffers = &commands), VK_NULL_HANDLE));
    CHECK(vkQueueWaitIdle(queue));

    vkDestroyCommandPool(device, pool, NULL);
    vkDestroyDescriptorPool(device, set_pool, NULL);
    vkDestroyPipeline(device, pipeline, NULL);
    vkDestroyPipelineLayout(device, layout, NULL);
    vkDestroyDescriptorSetLayout(device, set_layout, NULL);
}

/* Whether the device agrees with the host. */
static int dot(VkPhysicalDevice physical, const char *name) {
    VkDevice device;
    CHECK(vkCreateDevice(physical, INFO(VkDeviceCreateInfo, DEVICE_CREATE_INFO, .queueCreateInfoCount = 1,
        .pQueueCreateInfos = INFO(VkDeviceQueueCreateInfo, DEVICE_QUEUE_CREATE_INFO, .queueCount = 1,
            .pQueuePriorities = &(float){1})), NULL, &device));
    VkBuffer buffer;
    CHECK(vkCreateBuffer(device, INFO(VkBufferCreateInfo, BUFFER_CREATE_INFO, .size = sizeof(struct data),
        .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT), NULL, &buffer));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device, buffer, &needs);
    VkDeviceMemory memory;
    CHECK(vkAllocateMemory(device, INFO(VkMemoryAllocateInfo, MEMORY_ALLOCATE_INFO,
        .allocationSize = needs.size, .memoryTypeIndex = mappable_type(physical)), NULL, &memory));
    CHECK(vkBindBufferMemory(device, buffer, memory, 0));
    struct data *data;
    CHECK(vkMapMemory(device, memory, 0, VK_WHOLE_SIZE, 0, (void **)&data));

    double expected = 0, found = 0;
    for (int i = 0; i < COUNT; i++) expected += (data->left[i] = i % 17) * (data->right[i] = i % 5);
    dispatch(device, buffer);
    for (int i = 0; i < GROUPS; i++) found += data->sums[i];
    printf("%s: %.0f, expected %.0f\n", name, found, expected);

    vkDestroyBuffer(device, buffer, NULL);
    vkFreeMemory(device, memory, NULL);
    vkDestroyDevice(device, NULL);
    return found == expected;
}

int main(int argc, char **argv) {
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    if (!file) return fprintf(stderr, "usage: %s dot.spv\n", argv[0]), 2;
    code_size = fread(code, 1, sizeof code, file);
    fclose(file);

    VkInstance instance;
    CHECK(vkCreateInstance(INFO(VkInstanceCreateInfo, INSTANCE_CREATE_INFO), NULL, &instance));
    VkPhysicalDevice devices[16];
    uint32_t count = 16, tried = 0, right = 0;
    CHECK(vkEnumeratePhysicalDevices(instance, &count, devices));
    for (uint32_t i = 0; i < count; i++) {
        VkPhysicalDeviceProperties properties;
        vkGetPhysicalDeviceProperties(devices[i], &properties);
        if (!strstr(properties.deviceName, "lanewise")) continue;
        tried++;
        right += dot(devices[i], properties.deviceName);
    }
    vkDestroyInstance(instance, NULL);
    if (!tried) fprintf(stderr, "no device of lanewise was found\n");
    return !tried || right < tried;
}
