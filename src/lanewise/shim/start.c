/* Joins the host's Python, or starts one that leaves the host's signals, locale and stdio alone.
 * Every symbol is looked up at run time, so one binary serves every version from 3.11. */

typedef struct {
    int kind;
    const char *function, *message;
    int exit_code;
} PyStatus;

#define PYTHON_FUNCTIONS(X)                                                              \
    X(int, Py_IsInitialized, void)                                                       \
    X(int, Py_AtExit, void (*)(void))                                                    \
    X(int, Py_AddPendingCall, int (*)(void *), void *)                                   \
    X(void, PyPreConfig_InitIsolatedConfig, void *)                                      \
    X(PyStatus, Py_PreInitialize, void *)                                                \
    X(void, PyConfig_InitIsolatedConfig, void *)                                         \
    X(PyStatus, PyConfig_SetBytesArgv, void *, ssize_t, char *const *)                   \
    X(PyStatus, Py_InitializeFromConfig, void *)                                         \
    X(void, PyConfig_Clear, void *)                                                      \
    X(void *, PyEval_SaveThread, void)                                                   \
    X(int, PyGILState_Ensure, void)                                                      \
    X(void, PyGILState_Release, int)                                                     \
    X(int, PyGILState_Check, void)                                                       \
    X(void *, PyGILState_GetThisThreadState, void)                                       \
    X(void, PyThreadState_Clear, void *)                                                 \
    X(void, PyThreadState_Delete, void *)                                                \
    X(void, PyOS_BeforeFork, void)                                                       \
    X(void, PyOS_AfterFork_Parent, void)                                                 \
    X(void, PyOS_AfterFork_Child, void)                                                  \
    X(PyObject *, PyImport_ImportModule, const char *)                                   \
    X(PyObject *, Py_CompileString, const char *, const char *, int)                     \
    X(PyObject *, PyEval_EvalCode, PyObject *, PyObject *, PyObject *)                   \
    X(PyObject *, PyDict_New, void)                                                      \
    X(PyObject *, PyDict_GetItemString, PyObject *, const char *)                        \
    X(PyObject *, PyObject_GetAttrString, PyObject *, const char *)                      \
    X(PyObject *, PyObject_CallFunction, PyObject *, const char *, ...)                  \
    X(PyObject *, PyObject_CallMethod, PyObject *, const char *, const char *, ...)      \
    X(PyObject *, PyObject_Vectorcall, PyObject *, PyObject *const *, size_t, PyObject *) \
    X(PyObject *, PyObject_Str, PyObject *)                                              \
    X(const char *, PyUnicode_AsUTF8, PyObject *)                                        \
    X(int, PyArg_ParseTuple, PyObject *, const char *, ...)                              \
    X(PyObject *, PyLong_FromLong, long)                                                 \
    X(PyObject *, PyLong_FromUnsignedLong, unsigned long)                                \
    X(unsigned long, PyLong_AsUnsignedLongMask, PyObject *)                              \
    X(PyObject *, PyBytes_FromStringAndSize, const char *, ssize_t)                      \
    X(PyObject *, PyTuple_New, ssize_t)                                                  \
    X(int, PyTuple_SetItem, PyObject *, ssize_t, PyObject *)                             \
    X(PyObject *, PyErr_Occurred, void)                                                  \
    X(int, PyErr_ExceptionMatches, PyObject *)                                           \
    X(void, PyErr_Fetch, PyObject **, PyObject **, PyObject **)                          \
    X(void, PyErr_Restore, PyObject *, PyObject *, PyObject *)                           \
    X(void, PyErr_NormalizeException, PyObject **, PyObject **, PyObject **)             \
    X(int, PyException_SetTraceback, PyObject *, PyObject *)                             \
    X(void, PyErr_Clear, void)                                                           \
    X(void, Py_IncRef, PyObject *)                                                       \
    X(void, Py_DecRef, PyObject *)

#define DECLARE(result, name, ...) result (*name)(__VA_ARGS__);
static struct {
    PYTHON_FUNCTIONS(DECLARE)
    PyObject *None, **Exception, **AttributeError;
} py;

static _Atomic enum { NOT_STARTED, RUNNING, FAILED, EXITED } python_state;
static bool embedded; /* Whether we started Python, rather than found it running. */
static pthread_mutex_t start_lock = PTHREAD_MUTEX_INITIALIZER;

/* Says, once and in one line, why every call will fail. */
__attribute__((format(printf, 1, 2))) static bool give_up(const char *format, ...) {
    char reason[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    if (atomic_exchange(&python_state, FAILED) != FAILED)
        dprintf(STDERR_FILENO, "lanewise: cannot start: %s\n", reason);
    return false;
}

static bool bind_python(void *library) {
    bool complete = dlsym(library, "Py_Version"); /* New in 3.11. */
#define BIND(result, name, ...) complete &= (py.name = dlsym(library, #name)) != NULL;
    PYTHON_FUNCTIONS(BIND)
    py.None = dlsym(library, "_Py_NoneStruct");
    py.Exception = dlsym(library, "PyExc_Exception");
    py.AttributeError = dlsym(library, "PyExc_AttributeError");
    return complete || give_up("this program has a Python older than 3.11");
}

static bool load_libpython(void) {
    char path[PATH_MAX];
    if (!python_path[0])
        return give_up("found no Python for %s; name it in LANEWISE_PYTHON", package_folder);
    if (!locate_libpython(path)) return give_up("%s is not a Python 3 interpreter", python_path);
    /* Global, or extension modules such as _ctypes cannot find Python's symbols. */
    void *library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    if (!library)
        return give_up("%s (programs not written in Python need the shared library of %s: on "
                       "Debian and Ubuntu, install the libpython3.X package)",
                       dlerror(), python_path);
    return bind_python(library);
}

/* `Py_Initialize` would change the locale, and end the process on a bad PYTHONHOME. */
static bool initialise_python(void) {
    enum { UTF8_MODE = 7 }; /* Where PyPreConfig, which holds only ints, has had it since 3.8. */
    int preconfig[64];
    void *config[512];
    py.PyPreConfig_InitIsolatedConfig(preconfig);
    preconfig[UTF8_MODE] = 1;
    PyStatus status = py.Py_PreInitialize(preconfig);
    if (!status.kind) {
        py.PyConfig_InitIsolatedConfig(config);
        /* The program's name selects the virtual environment. */
        status = py.PyConfig_SetBytesArgv(config, 1, (char *[]){python_path});
        if (!status.kind) status = py.Py_InitializeFromConfig(config);
        py.PyConfig_Clear(config);
    }
    if (status.kind) return give_up("%s: %s", python_path, status.message ? status.message : "exited");

    /* The first import of `_signal` takes SIGINT. Get that over with, and give it back. */
    struct sigaction interrupt;
    sigaction(SIGINT, NULL, &interrupt);
    py.Py_DecRef(py.PyImport_ImportModule("_signal"));
    sigaction(SIGINT, &interrupt, NULL);
    py.PyEval_SaveThread();
    return embedded = true;
}

static bool host_python_has_exited(void) {
    int (*is_finalising)(void) = dlsym(RTLD_DEFAULT, "Py_IsFinalizing");
    if (!is_finalising) is_finalising = dlsym(RTLD_DEFAULT, "_Py_IsFinalizing");
    return is_finalising && is_finalising();
}

static void watch_threads(void);

/* Never waits for the GIL, which a thread waiting for `start_lock` may hold. */
static void start_python(void) {
    pthread_mutex_lock(&start_lock);
    if (python_state == NOT_STARTED) {
        locate_python();
        if (dlsym(RTLD_DEFAULT, "Py_IsInitialized") ? bind_python(RTLD_DEFAULT) : load_libpython()) {
            if (host_python_has_exited()) python_state = EXITED;
            else if (py.Py_IsInitialized() || initialise_python()) {
                watch_threads();
                python_state = RUNNING;
            }
        }
    }
    pthread_mutex_unlock(&start_lock);
}
