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
    X(PyObject *, PyObject_Repr, PyObject *)                                             \
    X(int, PyObject_IsTrue, PyObject *)                                                  \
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
static char failure[2 * PATH_MAX]; /* Why, once the state is FAILED. */

/* What all of our libraries in a process share. The dynamic linker keeps one copy of a "unique"
 * symbol, even among libraries that are opened with RTLD_LOCAL. A new layout needs a new name. */
extern EXPORT struct {
    pthread_mutex_t start_lock; /* Zeros are PTHREAD_MUTEX_INITIALIZER. */
    bool embedded;              /* Whether we started Python, rather than found it running. */
    const char *failure;        /* Of a start that cannot be tried again. */
} process __asm__("lanewise_process_1");
_Static_assert(sizeof process <= 64, "it must fit its definition");
__asm__(".pushsection .bss; .globl lanewise_process_1; .type lanewise_process_1, %gnu_unique_object\n"
        ".balign 16; lanewise_process_1: .zero 64; .size lanewise_process_1, 64; .popsection");

/* Says, once and in one line, why every call will fail. */
__attribute__((format(printf, 1, 2))) static bool give_up(const char *format, ...) {
    if (python_state == FAILED) return false; /* Callers hold the start lock, or else the GIL. */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(failure, sizeof failure, format, arguments);
    va_end(arguments);
    for (char *end = failure; (end = strpbrk(end, "\r\n"));) *end = ' ';
    python_state = FAILED;
    dprintf(STDERR_FILENO, "lanewise: cannot start: %s\n", failure);
    return false;
}

static bool bind_python(void *library, const char *origin) {
    bool complete = dlsym(library, "Py_Version"); /* New in 3.11. */
#define BIND(result, name, ...) complete &= (py.name = dlsym(library, #name)) != NULL;
    PYTHON_FUNCTIONS(BIND)
    py.None = dlsym(library, "_Py_NoneStruct");
    py.Exception = dlsym(library, "PyExc_Exception");
    py.AttributeError = dlsym(library, "PyExc_AttributeError");
    return complete || give_up("%s is not Python 3.11 or newer", origin);
}

static bool load_libpython(void) {
    char path[PATH_MAX], base[PATH_MAX];
    if (!python_path[0] && !package_folder[0])
        return give_up("%s is a copy that cannot find lanewise; use a symbolic link", library_path);
    if (!python_path[0])
        return give_up("found no Python for %s; name it in LANEWISE_PYTHON", package_folder);
    int minor = locate_libpython(path, base);
    if (!minor) return give_up("%s is not a Python 3 interpreter", python_path);
    if (minor < 11) return give_up("%s is not Python 3.11 or newer", python_path);
    /* Global, or extension modules such as _ctypes cannot find Python's symbols. */
    void *library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    if (!library)
        return give_up("%s (programs not written in Python need the shared library of %s: on "
                       "Debian and Ubuntu, install the libpython3.X package)",
                       dlerror(), python_path);
    if (!has_standard_library(base, minor))
        return give_up("the standard library of %s is missing from %s/lib", python_path, base);
    return bind_python(library, path);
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
    return process.embedded = true;
}

static bool host_python_has_exited(void) {
    int (*is_finalising)(void) = dlsym(RTLD_DEFAULT, "Py_IsFinalizing");
    if (!is_finalising) is_finalising = dlsym(RTLD_DEFAULT, "_Py_IsFinalizing");
    return is_finalising && is_finalising();
}

static void watch_threads(void);

/* Never waits for the GIL, which a thread waiting for the start lock may hold. */
static void start_python(void) {
    pthread_mutex_lock(&process.start_lock);
    if (python_state == NOT_STARTED && process.failure) {
        snprintf(failure, sizeof failure, "%s", process.failure); /* It has been said already. */
        python_state = FAILED;
    }
    if (python_state == NOT_STARTED) {
        locate_python();
        bool is_loaded = dlsym(RTLD_DEFAULT, "Py_IsInitialized");
        if (is_loaded ? bind_python(RTLD_DEFAULT, "this program's Python") : load_libpython()) {
            if (host_python_has_exited()) python_state = EXITED;
            else if (py.Py_IsInitialized() || initialise_python()) {
                watch_threads();
                python_state = RUNNING;
            }
        }
        if (python_state == FAILED) process.failure = failure;
    }
    pthread_mutex_unlock(&process.start_lock);
}
