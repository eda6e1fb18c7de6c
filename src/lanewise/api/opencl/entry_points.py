"""OpenCL's C interface, from which `liblanewise.so` and our `libOpenCL.so.1` are generated.

`lanewise.shim` explains the argument kinds and the calling convention. Each entry calls the
function of the same name in `lanewise.api.opencl.front_door`, which also has `attach` and `failed`.
The `root` given to `attach` is the platform's handle.

Listing platforms does not start Python: `platform.c` answers `clGetPlatformIDs`,
`clGetExtensionFunctionAddress` and its `ForPlatform` twin, and `clGetPlatformInfo` for the rows
of `PLATFORM_TEXTS`. Any other platform query, and any that is in error, goes on to Python.
`arguments.c` answers a `clSetKernelArg` that repeats the argument's value.
"""

from lanewise import __version__
from lanewise.shim.table import Entry, Library

PLATFORM_EXTENSIONS = (
    "cl_khr_icd",
    "cl_khr_create_command_queue",
    "cl_khr_suggested_local_work_size",
)

PLATFORM_TEXTS = {
    0x0900: "FULL_PROFILE",  # CL_PLATFORM_PROFILE
    0x0901: f"OpenCL 3.1 lanewise {__version__}",  # CL_PLATFORM_VERSION
    0x0902: "lanewise",  # CL_PLATFORM_NAME
    0x0903: "lanewise",  # CL_PLATFORM_VENDOR
    0x0904: " ".join(PLATFORM_EXTENSIONS),  # CL_PLATFORM_EXTENSIONS
    0x0920: "LW",  # CL_PLATFORM_ICD_SUFFIX_KHR
}

EXTENSION_FUNCTIONS = {
    "clCreateProgramWithILKHR": "clCreateProgramWithIL",
    "clCreateCommandQueueWithPropertiesKHR": "clCreateCommandQueueWithProperties",
    "clGetKernelSuggestedLocalWorkSizeKHR": "clGetKernelSuggestedLocalWorkSize",
    "clGetKernelSubGroupInfoKHR": "clGetKernelSubGroupInfoKHR",
}
"""What `clGetExtensionFunctionAddress` knows: each name, and the entry that serves it."""

# The ICD dispatch table in order: name, argument kinds, result, and the symbol version under which
# loaders export it. Entries beyond the standard's go at the end, with `-` for a version.
_DISPATCH = """
clGetPlatformIDs                         upp             status   1.0
clGetPlatformInfo                        puqpp           status   1.0
clGetDeviceIDs                           pqupp           status   1.0
clGetDeviceInfo                          puqpp           status   1.0
clCreateContext                          pupppe          pointer  1.0
clCreateContextFromType                  pqppe           pointer  1.0
clRetainContext                          p               status   1.0
clReleaseContext                         p               status   1.0
clGetContextInfo                         puqpp           status   1.0
clCreateCommandQueue                     ppqe            pointer  1.0
clRetainCommandQueue                     p               status   1.0
clReleaseCommandQueue                    p               status   1.0
clGetCommandQueueInfo                    puqpp           status   1.0
clSetCommandQueueProperty                pqup            status   1.0
clCreateBuffer                           pqqpe           pointer  1.0
clCreateImage2D                          pqpqqqpe        pointer  1.0
clCreateImage3D                          pqpqqqqqpe      pointer  1.0
clRetainMemObject                        p               status   1.0
clReleaseMemObject                       p               status   1.0
clGetSupportedImageFormats               pquupp          status   1.0
clGetMemObjectInfo                       puqpp           status   1.0
clGetImageInfo                           puqpp           status   1.0
clCreateSampler                          puuue           pointer  1.0
clRetainSampler                          p               status   1.0
clReleaseSampler                         p               status   1.0
clGetSamplerInfo                         puqpp           status   1.0
clCreateProgramWithSource                puppe           pointer  1.0
clCreateProgramWithBinary                puppppe         pointer  1.0
clRetainProgram                          p               status   1.0
clReleaseProgram                         p               status   1.0
clBuildProgram                           pupspp          status   1.0
clUnloadCompiler                         -               status   1.0
clGetProgramInfo                         puqpp           status   1.0
clGetProgramBuildInfo                    ppuqpp          status   1.0
clCreateKernel                           pse             pointer  1.0
clCreateKernelsInProgram                 pupp            status   1.0
clRetainKernel                           p               status   1.0
clReleaseKernel                          p               status   1.0
clSetKernelArg                           puqb            status   1.0
clGetKernelInfo                          puqpp           status   1.0
clGetKernelWorkGroupInfo                 ppuqpp          status   1.0
clWaitForEvents                          up              status   1.0
clGetEventInfo                           puqpp           status   1.0
clRetainEvent                            p               status   1.0
clReleaseEvent                           p               status   1.0
clGetEventProfilingInfo                  puqpp           status   1.0
clFlush                                  p               status   1.0
clFinish                                 p               status   1.0
clEnqueueReadBuffer                      ppuqqpupp       status   1.0
clEnqueueWriteBuffer                     ppuqqpupp       status   1.0
clEnqueueCopyBuffer                      pppqqqupp       status   1.0
clEnqueueReadImage                       ppuppqqpupp     status   1.0
clEnqueueWriteImage                      ppuppqqpupp     status   1.0
clEnqueueCopyImage                       ppppppupp       status   1.0
clEnqueueCopyImageToBuffer               pppppqupp       status   1.0
clEnqueueCopyBufferToImage               pppqppupp       status   1.0
clEnqueueMapBuffer                       ppuqqquppe      pointer  1.0
clEnqueueMapImage                        ppuqppppuppe    pointer  1.0
clEnqueueUnmapMemObject                  pppupp          status   1.0
clEnqueueNDRangeKernel                   ppuwwwupp       status   1.0
clEnqueueTask                            ppupp           status   1.0
clEnqueueNativeKernel                    pppquppupp      status   1.0
clEnqueueMarker                          pp              status   1.0
clEnqueueWaitForEvents                   pup             status   1.0
clEnqueueBarrier                         p               status   1.0
clGetExtensionFunctionAddress            s               pointer  1.0
clCreateFromGLBuffer                     pque            pointer  1.0
clCreateFromGLTexture2D                  pquiue          pointer  1.0
clCreateFromGLTexture3D                  pquiue          pointer  1.0
clCreateFromGLRenderbuffer               pque            pointer  1.0
clGetGLObjectInfo                        ppp             status   1.0
clGetGLTextureInfo                       puqpp           status   1.0
clEnqueueAcquireGLObjects                pupupp          status   1.0
clEnqueueReleaseGLObjects                pupupp          status   1.0
clGetGLContextInfoKHR                    puqpp           status   1.0
clGetDeviceIDsFromD3D10KHR               pupuupp         status   -
clCreateFromD3D10BufferKHR               pqpe            pointer  -
clCreateFromD3D10Texture2DKHR            pqpue           pointer  -
clCreateFromD3D10Texture3DKHR            pqpue           pointer  -
clEnqueueAcquireD3D10ObjectsKHR          pupupp          status   -
clEnqueueReleaseD3D10ObjectsKHR          pupupp          status   -
clSetEventCallback                       pipp            status   1.1
clCreateSubBuffer                        pqupe           pointer  1.1
clSetMemObjectDestructorCallback         ppp             status   1.1
clCreateUserEvent                        pe              pointer  1.1
clSetUserEventStatus                     pi              status   1.1
clEnqueueReadBufferRect                  ppupppqqqqpupp  status   1.1
clEnqueueWriteBufferRect                 ppupppqqqqpupp  status   1.1
clEnqueueCopyBufferRect                  ppppppqqqqupp   status   1.1
clCreateSubDevicesEXT                    ppupp           status   1.1
clRetainDeviceEXT                        p               status   1.1
clReleaseDeviceEXT                       p               status   1.1
clCreateEventFromGLsyncKHR               ppe             pointer  1.1
clCreateSubDevices                       ppupp           status   1.2
clRetainDevice                           p               status   1.2
clReleaseDevice                          p               status   1.2
clCreateImage                            pqpppe          pointer  1.2
clCreateProgramWithBuiltInKernels        pupse           pointer  1.2
clCompileProgram                         pupsupppp       status   1.2
clLinkProgram                            pupsupppe       pointer  1.2
clUnloadPlatformCompiler                 p               status   1.2
clGetKernelArgInfo                       puuqpp          status   1.2
clEnqueueFillBuffer                      pppqqqupp       status   1.2
clEnqueueFillImage                       pppppupp        status   1.2
clEnqueueMigrateMemObjects               pupqupp         status   1.2
clEnqueueMarkerWithWaitList              pupp            status   1.2
clEnqueueBarrierWithWaitList             pupp            status   1.2
clGetExtensionFunctionAddressForPlatform ps              pointer  1.2
clCreateFromGLTexture                    pquiue          pointer  1.2
clGetDeviceIDsFromD3D11KHR               pupuupp         status   -
clCreateFromD3D11BufferKHR               pqpe            pointer  -
clCreateFromD3D11Texture2DKHR            pqpue           pointer  -
clCreateFromD3D11Texture3DKHR            pqpue           pointer  -
clCreateFromDX9MediaSurfaceKHR           pqupue          pointer  -
clEnqueueAcquireD3D11ObjectsKHR          pupupp          status   -
clEnqueueReleaseD3D11ObjectsKHR          pupupp          status   -
clGetDeviceIDsFromDX9MediaAdapterKHR     puppuupp        status   -
clEnqueueAcquireDX9MediaSurfacesKHR      pupupp          status   -
clEnqueueReleaseDX9MediaSurfacesKHR      pupupp          status   -
clCreateFromEGLImageKHR                  pppqpe          pointer  1.0
clEnqueueAcquireEGLObjectsKHR            pupupp          status   1.0
clEnqueueReleaseEGLObjectsKHR            pupupp          status   1.0
clCreateEventFromEGLSyncKHR              pppe            pointer  1.0
clCreateCommandQueueWithProperties       pppe            pointer  2.0
clCreatePipe                             pquupe          pointer  2.0
clGetPipeInfo                            puqpp           status   2.0
clSVMAlloc                               pqqu            pointer  2.0
clSVMFree                                pp              void     2.0
clEnqueueSVMFree                         pupppupp        status   2.0
clEnqueueSVMMemcpy                       puppqupp        status   2.0
clEnqueueSVMMemFill                      pppqqupp        status   2.0
clEnqueueSVMMap                          puqpqupp        status   2.0
clEnqueueSVMUnmap                        ppupp           status   2.0
clCreateSamplerWithProperties            ppe             pointer  2.0
clSetKernelArgSVMPointer                 pup             status   2.0
clSetKernelExecInfo                      puqp            status   2.0
clGetKernelSubGroupInfoKHR               ppuqpqpp        status   2.0
clCloneKernel                            pe              pointer  2.1
clCreateProgramWithIL                    ppqe            pointer  2.1
clEnqueueSVMMigrateMem                   puppqupp        status   2.1
clGetDeviceAndHostTimer                  ppp             status   2.1
clGetHostTimer                           pp              status   2.1
clGetKernelSubGroupInfo                  ppuqpqpp        status   2.1
clSetDefaultDeviceCommandQueue           ppp             status   2.1
clSetProgramReleaseCallback              ppp             status   2.2
clSetProgramSpecializationConstant       puqp            status   2.2
clCreateBufferWithProperties             ppqqpe          pointer  3.0
clCreateImageWithProperties              ppqpppe         pointer  3.0
clSetContextDestructorCallback           ppp             status   3.0
clGetKernelSuggestedLocalWorkSize        ppuwwp          status   3.1
"""
# Hosts find these by name alone.
_BY_NAME = """
clHostMemAllocINTEL                      ppque           pointer  -
clDeviceMemAllocINTEL                    pppque          pointer  -
clSharedMemAllocINTEL                    pppque          pointer  -
clMemFreeINTEL                           pp              status   -
clMemBlockingFreeINTEL                   pp              status   -
clGetMemAllocInfoINTEL                   ppuqpp          status   -
clSetKernelArgMemPointerINTEL            pup             status   -
clEnqueueMemFillINTEL                    pppqqupp        status   -
clEnqueueMemcpyINTEL                     puppqupp        status   -
clEnqueueMigrateMemINTEL                 ppqqupp         status   -
clEnqueueMemAdviseINTEL                  ppquupp         status   -
clCreateCommandBufferKHR                 uppe            pointer  -
clFinalizeCommandBufferKHR               p               status   -
clRetainCommandBufferKHR                 p               status   -
clReleaseCommandBufferKHR                p               status   -
clEnqueueCommandBufferKHR                uppupp          status   -
clGetCommandBufferInfoKHR                puqpp           status   -
clCommandBarrierWithWaitListKHR          pppuppp         status   -
clCommandCopyBufferKHR                   pppppqqquppp    status   -
clCommandCopyBufferRectKHR               ppppppppqqqquppp status  -
clCommandCopyBufferToImageKHR            pppppqppuppp    status   -
clCommandCopyImageKHR                    ppppppppuppp    status   -
clCommandCopyImageToBufferKHR            pppppppquppp    status   -
clCommandFillBufferKHR                   pppppqqquppp    status   -
clCommandFillImageKHR                    pppppppuppp     status   -
clCommandNDRangeKernelKHR                ppppuwwwuppp    status   -
clCommandSVMMemcpyKHR                    pppppquppp      status   -
clCommandSVMMemFillKHR                   pppppqquppp     status   -
"""
_ROWS = [line.split() for line in (_DISPATCH + _BY_NAME).splitlines() if line]
EXTENSION_FUNCTIONS |= {name: name for name in _BY_NAME.split()[::4]}

# Hosts call these from static destructors and exit handlers, and treat an error as fatal.
_CLEAN_UP: tuple[str, ...] = (
    "clRelease",
    "clRetain",
    "clFinish",
    "clFlush",
    "clWaitForEvents",
    "clSVMFree",
)
_CLEAN_UP += ("clMemFree", "clMemBlockingFree")

LIBRARY = Library(
    module="lanewise.api.opencl.front_door",
    entries=tuple(
        Entry(name, kinds.strip("-"), result, name.startswith(_CLEAN_UP))
        for name, kinds, result, _ in _ROWS
    ),
    unsupported=-59,  # CL_INVALID_OPERATION
    broken=-5,  # CL_OUT_OF_RESOURCES
)

SYMBOL_VERSIONS = {name: f"OPENCL_{version}" for name, _, _, version in _ROWS if version != "-"}
