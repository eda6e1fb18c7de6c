"""A small Vulkan client over the system's loader. It works with any driver.

    with Client("lanewise") as client:
        data = client.buffer(np.arange(64, dtype=np.float32))
        pipeline = client.pipeline(compile_glsl(source), bindings=1)
        with client.record() as commands:
            commands.dispatch(pipeline, [data], groups=(1,), push=struct.pack("f", 2))
        client.run(commands)
        print(data.array)

Any other command is a method too, as in `client.vkResetEvent(client.device, event)`.
"""

import ctypes
import re
import subprocess
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from lanewise.api.vulkan import structures

FOREVER = 2**64 - 1
HEADER = Path("/usr/include/vulkan/vulkan_core.h").read_text()
vk = SimpleNamespace(
    **{
        name: int(value, 0)
        for name, value in re.findall(r"VK_(\w+) = (-?\d\w*),?\n", HEADER)
        if not value.endswith("ULL")
    },
    WHOLE_SIZE=FOREVER,
)

_RETURNS_RESULT = set(re.findall(r"VkResult VKAPI_CALL (\w+)", HEADER))
_MESSENGER = ctypes.CFUNCTYPE(ctypes.c_uint32, *[ctypes.c_uint32] * 2, *[ctypes.c_uint64] * 2)
_EVERY_USE = 0x13F  # Transfers, texel, uniform and storage buffers, and indirect commands.


class Refused(Exception):
    def __init__(self, command, code):
        super().__init__(f"{command} returned {code}")
        self.code = code


@cache
def compile_glsl(source, stage="comp"):
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "shader.spv")
        command = ["glslangValidator", "--stdin", "-S", stage, "--target-env", "vulkan1.2"]
        result = subprocess.run(
            [*command, "-o", output], input=source, text=True, capture_output=True
        )
        assert result.returncode == 0, result.stdout
        return output.read_bytes()


def words(*values):
    return (ctypes.c_uint64 * len(values))(*values)


def uints(*values):
    return (ctypes.c_uint32 * len(values))(*values)


def several(items):
    """An array of structures."""
    made = (type(items[0]) * len(items))(*items) if items else words()
    made.kept = items
    return made


def texts(*names):
    return (ctypes.c_char_p * len(names))(*(name.encode() for name in names))


def new(name, **members):
    """A structure. A pointer may be given as bytes, a ctypes object or a list of structures."""
    made = getattr(structures, name)()
    if made.code is not None:
        made.sType = made.code
    made.kept = []
    for member, value in members.items():
        if isinstance(value, list):
            value = several(value)
        elif isinstance(value, bytes):
            value = ctypes.create_string_buffer(value)
        made.kept.append(value)
        is_pointer = isinstance(getattr(made, member), int) and not isinstance(value, int)
        setattr(made, member, ctypes.addressof(value) if is_pointer else value)
    return made


def _argument(value):
    if isinstance(value, int | np.integer):
        return ctypes.c_uint64(value)
    if isinstance(value, list):
        return several(value)
    return value if isinstance(value, bytes | ctypes.Array) else ctypes.byref(value)


class Client:
    """An instance, and a device with one queue: the first whose name contains `name`.

    `features` maps the name of a structure of features to those of its members that are wanted.
    With `validate`, `messages` collects the warnings and errors of the Khronos validation layer.
    """

    def __init__(self, name="lanewise", features=None, extensions=(), validate=False):
        self._loader = ctypes.CDLL("libvulkan.so.1")
        self._loader.vkGetInstanceProcAddr.restype = ctypes.c_void_p
        self._made, self.messages, self.instance = [], [], 0
        layers = ["VK_LAYER_KHRONOS_validation"] * validate
        info = new(
            "InstanceCreateInfo",
            pApplicationInfo=new("ApplicationInfo", apiVersion=1 << 22 | 2 << 12),
            enabledLayerCount=len(layers),
            ppEnabledLayerNames=texts(*layers),
            enabledExtensionCount=1,
            ppEnabledExtensionNames=texts("VK_EXT_debug_utils"),
        )
        self.instance = self.result("vkCreateInstance", info, 0)
        self._messenger = self._listen() if validate else 0
        self.physical, self.properties = self._choose(name)
        self.memory_types = new("PhysicalDeviceMemoryProperties")
        self.vkGetPhysicalDeviceMemoryProperties(self.physical, self.memory_types)
        self.device = self.open_device(features or {}, extensions)
        self.queue = self.result("vkGetDeviceQueue", self.device, 0, 0)
        self.pool = self.make("CommandPool", flags=vk.COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT)
        self._fence = self.make("Fence")

    def __getattr__(self, name):
        """A command. A negative VkResult raises Refused."""
        address = self._loader.vkGetInstanceProcAddr(ctypes.c_uint64(self.instance), name.encode())
        if not address:
            raise AttributeError(name)
        has_result = name in _RETURNS_RESULT
        function = ctypes.CFUNCTYPE(ctypes.c_int32 if has_result else ctypes.c_uint64)(address)

        def call(*arguments):
            result = function(*map(_argument, arguments))
            if result < 0:
                raise Refused(name, result)
            return result

        setattr(self, name, call)
        return call

    def result(self, command, *arguments):
        """What a command stores through its last argument."""
        stored = words(0)
        getattr(self, command)(*arguments, stored)
        return stored[0]

    def _listen(self):
        def heard(severity, kinds, data, user):
            self.messages.append(ctypes.c_char_p.from_address(data + 40).value.decode())
            return 0

        self._callback = _MESSENGER(heard)
        kind = vk.STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT
        warnings_and_errors, all_kinds = 0x1100, 7
        address = ctypes.cast(self._callback, ctypes.c_void_p).value
        info = words(kind, 0, warnings_and_errors << 32, all_kinds, address, 0)
        return self.result("vkCreateDebugUtilsMessengerEXT", self.instance, info, 0)

    def _choose(self, name):
        count, handles = uints(16), words(*[0] * 16)
        self.vkEnumeratePhysicalDevices(self.instance, count, handles)
        for handle in handles[: count[0]]:
            properties = new("PhysicalDeviceProperties")
            self.vkGetPhysicalDeviceProperties(handle, properties)
            if name in properties.deviceName.decode():
                return handle, properties
        raise LookupError(f"no Vulkan device has {name!r} in its name")

    def open_device(self, features, extensions):
        chain = 0
        for structure, wanted in features.items():
            if structure == "PhysicalDeviceFeatures":
                basic = new(structure, **dict.fromkeys(wanted, 1))
                chain = new("PhysicalDeviceFeatures2", pNext=chain, features=basic)
            else:
                chain = new(structure, pNext=chain, **dict.fromkeys(wanted, 1))
        queue = new("DeviceQueueCreateInfo", queueCount=1, pQueuePriorities=ctypes.c_float(1))
        info = new(
            "DeviceCreateInfo",
            pNext=chain,
            queueCreateInfoCount=1,
            pQueueCreateInfos=queue,
            enabledExtensionCount=len(extensions),
            ppEnabledExtensionNames=texts(*extensions),
        )
        return self.result("vkCreateDevice", self.physical, info, 0)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.vkDeviceWaitIdle(self.device)
        self.close()

    def close(self):
        for command, handle in reversed(self._made):
            getattr(self, command)(self.device, handle, 0)
        self.vkDestroyDevice(self.device, 0)
        if self._messenger:
            self.vkDestroyDebugUtilsMessengerEXT(self.instance, self._messenger, 0)
        self.vkDestroyInstance(self.instance, 0)

    def own(self, destroyer, handle):
        self._made.append((destroyer, handle))
        return handle

    def make(self, kind, **members):
        """Create an object, such as a "Sampler", that lasts as long as the client."""
        handle = self.result(f"vkCreate{kind}", self.device, new(f"{kind}CreateInfo", **members), 0)
        return self.own(f"vkDestroy{kind}", handle)

    def back(self, kind, handle, mappable=True, offset=0, addressable=False):
        """Give a "Buffer" or an "Image" memory of its own."""
        needs = new("MemoryRequirements")
        getattr(self, f"vkGet{kind}MemoryRequirements")(self.device, handle, needs)
        wanted = vk.MEMORY_PROPERTY_HOST_COHERENT_BIT if mappable else 1
        types = enumerate(self.memory_types.memoryTypes)
        index = next(index for index, each in types if each.propertyFlags & wanted)
        flags = new("MemoryAllocateFlagsInfo", flags=vk.MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT)
        info = new(
            "MemoryAllocateInfo",
            pNext=flags if addressable else 0,
            allocationSize=offset + needs.size,
            memoryTypeIndex=index,
        )
        memory = self.own("vkFreeMemory", self.result("vkAllocateMemory", self.device, info, 0))
        getattr(self, f"vkBind{kind}Memory")(self.device, handle, memory, offset)
        return memory

    def buffer(self, data, mappable=True, offset=0, addressable=False):
        """A buffer as large as the array `data`. If mappable, `array` is a copy that lies in it."""
        usage = _EVERY_USE | vk.BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT * addressable
        made = SimpleNamespace(handle=self.make("Buffer", size=data.nbytes, usage=usage))
        made.memory = self.back("Buffer", made.handle, mappable, offset, addressable)
        if mappable:
            address = self.result("vkMapMemory", self.device, made.memory, offset, FOREVER, 0)
            mapped = (ctypes.c_char * data.nbytes).from_address(address)
            made.array = np.frombuffer(mapped, data.dtype).reshape(data.shape)
            made.array[...] = data
        return made

    def pipeline(
        self, code, bindings, constants=None, cache=0, flags=0, set_flags=0, samplers=None, **stage
    ):
        """`bindings` counts storage buffers, or lists each binding's type, or type and count.

        `constants` maps the ids of specialisation constants to their bytes. `set` is 0 by default.
        """
        if isinstance(bindings, int):
            bindings = [vk.DESCRIPTOR_TYPE_STORAGE_BUFFER] * bindings
        bindings = [each if isinstance(each, tuple) else (each, 1) for each in bindings]
        compute = vk.SHADER_STAGE_COMPUTE_BIT
        rows = [
            new(
                "DescriptorSetLayoutBinding",
                binding=number,
                descriptorType=kind,
                descriptorCount=count,
                stageFlags=compute,
                pImmutableSamplers=(samplers or {}).get(number, 0),
            )
            for number, (kind, count) in enumerate(bindings)
        ]
        made = SimpleNamespace(bindings=bindings, set=stage.pop("set", 0))
        made.set_layout = self.make(
            "DescriptorSetLayout", flags=set_flags, bindingCount=len(rows), pBindings=rows
        )
        made.layout = self.make(
            "PipelineLayout",
            setLayoutCount=made.set + 1,
            pSetLayouts=words(*[self.make("DescriptorSetLayout")] * made.set, made.set_layout),
            pushConstantRangeCount=1,
            pPushConstantRanges=uints(compute, 0, self.properties.limits.maxPushConstantsSize),
        )
        entries, data = [], b""
        for number, value in (constants or {}).items():
            entries.append(
                new("SpecializationMapEntry", constantID=number, offset=len(data), size=len(value))
            )
            data += value
        stage = new(
            "PipelineShaderStageCreateInfo",
            stage=compute,
            module=self.make("ShaderModule", codeSize=len(code), pCode=code),
            pName=stage.pop("pName", b"main"),
            pSpecializationInfo=new(
                "SpecializationInfo",
                mapEntryCount=len(entries),
                pMapEntries=entries,
                dataSize=len(data),
                pData=data,
            ),
            **stage,
        )
        info = new("ComputePipelineCreateInfo", flags=flags, stage=stage, layout=made.layout)
        handle = self.result("vkCreateComputePipelines", self.device, cache, 1, info, 0)
        made.handle = self.own("vkDestroyPipeline", handle)
        return made

    def descriptor_set(self, pipeline, resources=()):
        sizes = [number for binding in pipeline.bindings for number in binding]
        pool = self.make(
            "DescriptorPool", maxSets=1, poolSizeCount=len(sizes) // 2, pPoolSizes=uints(*sizes)
        )
        info = new(
            "DescriptorSetAllocateInfo",
            descriptorPool=pool,
            descriptorSetCount=1,
            pSetLayouts=words(pipeline.set_layout),
        )
        handle = self.result("vkAllocateDescriptorSets", self.device, info)
        changes = writes(pipeline, resources, handle)
        self.vkUpdateDescriptorSets(self.device, len(changes), changes, 0, 0)
        return handle

    @contextmanager
    def record(self, level=0):
        info = new(
            "CommandBufferAllocateInfo", commandPool=self.pool, level=level, commandBufferCount=1
        )
        handle = self.result("vkAllocateCommandBuffers", self.device, info)
        inherited = words(vk.STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO, *[0] * 6)
        self.vkBeginCommandBuffer(handle, new("CommandBufferBeginInfo", pInheritanceInfo=inherited))
        yield Commands(self, handle)
        self.vkEndCommandBuffer(handle)

    def submit(self, *commands, fence=0, waits=None, signals=None):
        """`waits` and `signals` map semaphores to values."""
        waits, signals = waits or {}, signals or {}
        values = new(
            "TimelineSemaphoreSubmitInfo",
            waitSemaphoreValueCount=len(waits),
            pWaitSemaphoreValues=words(*waits.values()),
            signalSemaphoreValueCount=len(signals),
            pSignalSemaphoreValues=words(*signals.values()),
        )
        info = new(
            "SubmitInfo",
            pNext=values if waits or signals else 0,
            waitSemaphoreCount=len(waits),
            pWaitSemaphores=words(*waits),
            pWaitDstStageMask=uints(*[vk.PIPELINE_STAGE_ALL_COMMANDS_BIT] * len(waits)),
            commandBufferCount=len(commands),
            pCommandBuffers=words(*(each.handle for each in commands)),
            signalSemaphoreCount=len(signals),
            pSignalSemaphores=words(*signals),
        )
        self.vkQueueSubmit(self.queue, 1, info, fence)

    def run(self, *commands):
        """Submit, and wait."""
        self.submit(*commands, fence=self._fence)
        self.vkWaitForFences(self.device, 1, words(self._fence), 1, FOREVER)
        self.vkResetFences(self.device, 1, words(self._fence))


def writes(pipeline, resources, descriptor_set=0):
    """Each resource is a buffer, a structure that describes one or an image, a list of such
    structures, or the handle of a buffer view."""
    changes = []
    for number, resource in enumerate(resources):
        if isinstance(resource, SimpleNamespace):
            resource = new("DescriptorBufferInfo", buffer=resource.handle, range=vk.WHOLE_SIZE)
        pointer = words(resource) if isinstance(resource, int) else resource
        kind, count = pipeline.bindings[number]
        changes.append(
            new(
                "WriteDescriptorSet",
                dstSet=descriptor_set,
                dstBinding=number,
                descriptorCount=count,
                descriptorType=kind,
                **dict.fromkeys(("pImageInfo", "pBufferInfo", "pTexelBufferView"), pointer),
            )
        )
    return changes


class Commands:
    """A command buffer that is being recorded. `commands.FillBuffer(...)` is vkCmdFillBuffer."""

    def __init__(self, client, handle):
        self.client, self.handle = client, handle

    def __getattr__(self, name):
        return lambda *arguments: getattr(self.client, f"vkCmd{name}")(self.handle, *arguments)

    def bind(self, pipeline, resources=None, push=b"", offsets=()):
        """`resources` is a descriptor set, or a list for `writes`."""
        compute = vk.PIPELINE_BIND_POINT_COMPUTE
        self.BindPipeline(compute, pipeline.handle)
        if resources:
            if not isinstance(resources, int):
                resources = self.client.descriptor_set(pipeline, resources)
            sets = words(resources)
            self.BindDescriptorSets(
                compute, pipeline.layout, pipeline.set, 1, sets, len(offsets), uints(*offsets)
            )
        if push:
            self.PushConstants(pipeline.layout, vk.SHADER_STAGE_COMPUTE_BIT, 0, len(push), push)

    def dispatch(self, pipeline, resources, groups=(1,), push=b"", offsets=()):
        """A barrier follows it."""
        self.bind(pipeline, resources, push, offsets)
        self.Dispatch(*(*groups, 1, 1)[:3])
        self.barrier()

    def barrier(self, *image_barriers):
        """What has been written so far becomes visible to all later commands, and to the host."""
        write, read = vk.ACCESS_MEMORY_WRITE_BIT, vk.ACCESS_MEMORY_READ_BIT
        every = vk.PIPELINE_STAGE_ALL_COMMANDS_BIT
        memory = new("MemoryBarrier", srcAccessMask=write, dstAccessMask=write | read)
        later, images = every | vk.PIPELINE_STAGE_HOST_BIT, list(image_barriers)
        self.PipelineBarrier(every, later, 0, 1, memory, 0, 0, len(images), images)
