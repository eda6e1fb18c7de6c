"""The functions of `libokra_x86_64.so`."""

from lanewise.api.okra.errors import Status
from lanewise.shim.table import Entry, Library

_JNI = "Java_com_amd_okra_"
_SCALARS = {"boolean": "z", "byte": "c", "int": "i", "long": "q", "float": "f", "double": "d"}

_C_FUNCTIONS = {
    "get_context": "p",
    "create_kernel": "pssp",
    "create_kernel_from_binary": "ppqsp",
    "push_pointer": "pp",
    **{f"push_{name}": f"p{kind}" for name, kind in _SCALARS.items()},
    "clear_args": "p",
    "execute_kernel": "ppp",
    "dispose_kernel": "p",
    "dispose_context": "p",
    # The rest are not OKRA's own.
    "get_device_count": "p",
    "get_device_info": "up",
    "get_device_context": "uup",
    "create_kernel_from_modules": "ppusp",
    "register_memory": "ppqu",
    "deregister_memory": "pp",
}

# Each also takes the JNIEnv, and its object or class. These return a status, or nothing.
_JAVA_COMMANDS = {
    "OkraContext_dispose": "",
    "OkraContext_setVerbose": "z",
    "OkraContext_setCoherence": "z",
    "OkraContext_useRefHandle": "q",
    **{f"OkraKernel_push{name.title()}Arg": kind for name, kind in _SCALARS.items()},
    **{f"OkraKernel_push{name.title()}ArrayArg": "p" for name in _SCALARS},
    "OkraKernel_pushObjectArgJNI": "p",
    "OkraKernel_pushObjectArrayArgJNI": "p",
    "OkraKernel_clearArgs": "",
    "OkraKernel_setLaunchAttributes": "ii",
    "OkraKernel_dispatchKernelWaitCompleteJNI": "",
    "OkraKernel_dispose": "",
}
# These fail with 0, false or null.
_JAVA_QUERIES = {
    "OkraContext_createOkraContextJNI": "p",
    "OkraContext_createKernelJNI": "pp",
    "OkraContext_createRefHandle": "p",
    "OkraContext_getCoherence": "",
    "OkraContext_isSimulator": "",
    "OkraContext_createDeviceContextJNI": "i",
    "OkraContext_linkKernelJNI": "pp",
    "OkraContext_getDeviceNamesJNI": "",
    "OkraContext_getLastError": "",
}

LIBRARY = Library(
    "lanewise.api.okra.front_door",
    (
        *(
            Entry(f"okra_{name}", kinds, "status", name.startswith(("dispose", "deregister")))
            for name, kinds in _C_FUNCTIONS.items()
        ),
        Entry("okra_get_last_error", "", "pointer"),
        *(Entry(_JNI + name, f"pp{k}", "status") for name, k in _JAVA_COMMANDS.items()),
        *(Entry(_JNI + name, f"pp{k}", "pointer") for name, k in _JAVA_QUERIES.items()),
    ),
    unsupported=Status.UNKNOWN.value,
    broken=Status.UNKNOWN.value,
)
