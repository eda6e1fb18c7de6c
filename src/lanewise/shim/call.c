/* One call from the host into Python. `__init__.py` describes the convention. */

enum { MAX_BLOCK_BYTES = 1 << 16, MAX_WORDS = 3, PYTHON_FILE_INPUT = 257 };

struct outcome {
    int32_t status;
    uint64_t pointer;
};

struct exception {
    PyObject *type, *value, *traceback;
};

static const struct outcome broken = {STATUS_BROKEN, 0};
static PyObject *front_door; /* The module that holds the functions. */

static struct exception take_exception(void) {
    struct exception taken;
    py.PyErr_Fetch(&taken.type, &taken.value, &taken.traceback);
    return taken;
}

/* The raised exception as one object, which the caller owns. */
static PyObject *take_error(void) {
    struct exception taken = take_exception();
    py.PyErr_NormalizeException(&taken.type, &taken.value, &taken.traceback);
    if (taken.traceback) py.PyException_SetTraceback(taken.value, taken.traceback);
    py.Py_DecRef(taken.type);
    py.Py_DecRef(taken.traceback);
    return taken.value;
}

/* A Python host's signal handlers run wherever its main thread is, so Ctrl-C can surface in our
 * code. It is raised again once the host's own code runs, and not in the calls that the host
 * makes on the way there to clean up. All of this is guarded by the GIL. */
static struct exception interruption;
static bool interruption_scheduled;
static _Thread_local int call_depth;
/* Until then, this entry fails at once: PyOpenCL tries a failed call again, and would wait anew. */
static _Thread_local const struct entry *interrupted_entry;

static int raise_interruption(void *unused) {
    interruption_scheduled = false;
    if (call_depth) return 0;
    py.PyErr_Restore(interruption.type, interruption.value, interruption.traceback);
    interruption.type = NULL;
    interrupted_entry = NULL;
    return -1;
}

static bool put_interruption_aside(void) {
    if (py.PyErr_ExceptionMatches(*py.Exception) || process.embedded ||
        syscall(SYS_gettid) != getpid())
        return false;
    if (interruption.type) py.PyErr_Clear();
    else interruption = take_exception();
    return true;
}

static void note_exit(void) { python_state = EXITED; }

/* Runs `boot.py`. Threads may race through here: `connect` of the first to finish serves all. */
static bool connect_front_door(void) {
    static PyObject *connect;
    if (!connect) {
        PyObject *names = py.PyDict_New();
        PyObject *code = py.Py_CompileString(BOOT_SOURCE, "lanewise/shim/boot.py", PYTHON_FILE_INPUT);
        if (names && code && py.PyEval_EvalCode(code, names, names) && !connect) {
            connect = py.PyDict_GetItemString(names, "connect");
            py.Py_AtExit(note_exit); /* A Python that is started again has none of our objects. */
        }
    }
    PyObject *module = py.PyErr_Occurred() ? NULL : py.PyObject_CallFunction(
        connect, "yysskk", package_folder, python_path, VERSION, MODULE, root.dispatch, &root);
    if (module) return (front_door = module);
    if (put_interruption_aside()) return false;
    PyObject *error = take_error(), *text = py.PyObject_Str(error);
    if (text && !py.PyObject_IsTrue(text)) text = py.PyObject_Repr(error);
    const char *reason = text ? py.PyUnicode_AsUTF8(text) : NULL;
    py.PyErr_Clear();
    return give_up("%s", reason ? reason : "the package cannot be imported");
}

static inline uint64_t float_bits(float value) {
    return (union { float value; uint32_t bits; }){value}.bits;
}

static inline uint64_t double_bits(double value) {
    return (union { double value; uint64_t bits; }){value}.bits;
}

static PyObject *tuple_of_words(const uint64_t *words, size_t count) {
    PyObject *tuple = py.PyTuple_New(count);
    for (size_t i = 0; tuple && i < count; i++)
        py.PyTuple_SetItem(tuple, i, py.PyLong_FromUnsignedLong(words[i]));
    return tuple;
}

/* Returns how many objects it made: fewer than wanted, with an exception, if memory ran out. */
static size_t make_arguments(const char *kinds, const uint64_t *words, PyObject **objects) {
    size_t count = 0, length = 0;
    for (; kinds[count]; count++) {
        char kind = kinds[count];
        uint64_t word = words[count];
        PyObject *object;
        if (kind == 'p' || kind == 'q' || kind == 'd' || kind == 'f' || kind == 'z')
            object = py.PyLong_FromUnsignedLong(word);
        else if (kind == 'u') object = py.PyLong_FromLong(length = word);
        else if (kind == 'i' || kind == 'c') object = py.PyLong_FromLong(word);
        else if (!word) py.Py_IncRef(object = py.None);
        else if (kind == 'w') object = tuple_of_words((void *)word, length > MAX_WORDS ? 0 : length);
        else if (kind == 's') object = py.PyBytes_FromStringAndSize((char *)word, strlen((char *)word));
        else {
            size_t size = words[count - 1];
            object = py.PyBytes_FromStringAndSize((char *)word, size > MAX_BLOCK_BYTES ? 0 : size);
        }
        if (!(objects[count] = object)) break;
    }
    return count;
}

/* Asks the front door what the raised exception means. */
static struct outcome translate_error(struct entry *entry, PyObject **objects, size_t count) {
    if (put_interruption_aside()) {
        if (!entry->succeeds_after_exit) interrupted_entry = entry; /* Clean-up must still work. */
        return broken;
    }
    PyObject *error = take_error(), *arguments = py.PyTuple_New(count), *answer = NULL;
    if (arguments) {
        for (size_t i = 0; i < count; i++) {
            py.Py_IncRef(objects[i]);
            py.PyTuple_SetItem(arguments, i, objects[i]);
        }
        answer = py.PyObject_CallMethod(front_door, "failed", "sOO", entry->name, error, arguments);
    }
    struct outcome outcome;
    if (!answer || !py.PyArg_ParseTuple(answer, "ik", &outcome.status, &outcome.pointer)) {
        if (!put_interruption_aside()) py.PyErr_Clear();
        outcome = broken;
    }
    py.Py_DecRef(answer);
    py.Py_DecRef(arguments);
    py.Py_DecRef(error);
    return outcome;
}

static struct outcome call_function(struct entry *entry, const uint64_t *words) {
    if (entry == interrupted_entry) return broken;
    if (!entry->function) {
        if (!front_door && !connect_front_door()) return broken;
        if (!(entry->function = py.PyObject_GetAttrString(front_door, entry->name))) {
            if (!py.PyErr_ExceptionMatches(*py.AttributeError)) return translate_error(entry, NULL, 0);
            py.PyErr_Clear();
            return (struct outcome){STATUS_UNSUPPORTED, 0};
        }
    }
    PyObject *objects[MAX_ARGUMENTS];
    size_t count = make_arguments(entry->kinds, words, objects);
    bool complete = !entry->kinds[count];
    PyObject *result = complete ? py.PyObject_Vectorcall(entry->function, objects, count, NULL) : NULL;

    uint64_t value = result && result != py.None ? py.PyLong_AsUnsignedLongMask(result) : 0;
    struct outcome outcome = {0, value};
    if (!result || (value == UINT64_MAX && py.PyErr_Occurred()))
        outcome = translate_error(entry, objects, count);
    else if (entry->result == RESULT_status) outcome.status = value;
    py.Py_DecRef(result);
    while (count) py.Py_DecRef(objects[--count]);
    return outcome;
}

static struct outcome call_with_gil(struct entry *entry, const uint64_t *words) {
    int gil = take_gil();
    /* Hosts release objects while an exception of theirs unwinds. */
    struct exception pending = py.PyErr_Occurred() ? take_exception() : (struct exception){0};
    call_depth++;
    struct outcome outcome = call_function(entry, words);
    if (--call_depth == 0 && interruption.type && !interruption_scheduled)
        interruption_scheduled = py.Py_AddPendingCall(raise_interruption, NULL) == 0;
    if (pending.type) py.PyErr_Restore(pending.type, pending.value, pending.traceback);
    py.PyGILState_Release(gil);
    return outcome;
}

/* While it shuts down, Python ends any other thread that wants the GIL, by unwinding its stack.
 * That aborts the process if it reaches a C++ destructor of the host's, so the thread stops here. */
static void park_if_python_exited(void *unused) {
    while (!py.Py_IsInitialized()) pause();
}

static struct outcome call_python(struct entry *entry, const uint64_t *words) {
    struct float_state host_floats = enter_default_float_state();
    struct outcome outcome = broken;
    if (python_state == NOT_STARTED) start_python();
    if (python_state == RUNNING && py.Py_IsInitialized()) {
        pthread_cleanup_push(park_if_python_exited, NULL);
        outcome = call_with_gil(entry, words);
        pthread_cleanup_pop(false);
    } else if (python_state != FAILED && entry->succeeds_after_exit) {
        outcome.status = 0;
    }
    restore_float_state(host_floats);
    return outcome;
}
