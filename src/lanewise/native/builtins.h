/* Exposes C functions as Python builtins, which cost about 30 ns a call.
 *
 *     #include "builtins.h"
 *
 *     static int64_t submit(const uint64_t *arguments) { ... }
 *
 *     BUILTIN(submit, 3, DROPS_GIL)
 *     BUILTIN(poll_done, 1, KEEPS_GIL)
 *     MODULE(pool, METHOD(submit), METHOD(poll_done))
 *
 * Python then calls `built.module("pool").submit(a, b, c)`. An argument is an int (taken modulo
 * 2**64), or a bytes or bytearray object, which arrives as the address of its contents.
 *
 * The file may include any header of glibc 2.28 and use pthreads. It needs no Python headers:
 * what is declared here is in the stable ABI, so one binary serves every version from 3.11.
 */
#include <stdint.h>

typedef struct PyObject {
    intptr_t references;
    const void *type;
} PyObject;

typedef struct {
    const char *name;
    PyObject *(*function)(PyObject *, PyObject *const *, intptr_t);
    int flags;
    const char *doc;
} PyMethodDef;

typedef struct {
    PyObject head;
    void *filled_by_python[3];
    const char *name, *doc;
    intptr_t state_size;
    PyMethodDef *methods;
    void *slots_and_hooks[4];
} PyModuleDef;

enum { METH_FASTCALL = 0x80, PYTHON_STABLE_ABI = 3 };

extern PyObject PyBytes_Type, PyByteArray_Type, *PyExc_TypeError;
PyObject *PyModule_Create2(PyModuleDef *, int);
PyObject *PyLong_FromLongLong(long long);
unsigned long long PyLong_AsUnsignedLongLongMask(PyObject *);
char *PyBytes_AsString(PyObject *);
char *PyByteArray_AsString(PyObject *);
PyObject *PyErr_Occurred(void);
PyObject *PyErr_Format(PyObject *, const char *, ...);
void *PyEval_SaveThread(void);
void PyEval_RestoreThread(void *);

enum gil { KEEPS_GIL, DROPS_GIL };
enum { MAX_BUILTIN_ARGUMENTS = 16 };

static inline __attribute__((always_inline)) PyObject *
call_builtin(int64_t (*function)(const uint64_t *), intptr_t wanted, enum gil gil,
             PyObject *const *objects, intptr_t given) {
    uint64_t words[MAX_BUILTIN_ARGUMENTS];
    if (given != wanted)
        return PyErr_Format(PyExc_TypeError, "expected %zd arguments, got %zd", wanted, given);
    for (intptr_t i = 0; i < wanted; i++) {
        PyObject *object = objects[i];
        if (object->type == &PyBytes_Type)
            words[i] = (uintptr_t)PyBytes_AsString(object);
        else if (object->type == &PyByteArray_Type)
            words[i] = (uintptr_t)PyByteArray_AsString(object);
        else if ((words[i] = PyLong_AsUnsignedLongLongMask(object)) == UINT64_MAX &&
                 PyErr_Occurred())
            return 0;
    }
    void *thread = gil == DROPS_GIL ? PyEval_SaveThread() : 0;
    int64_t result = function(words);
    if (gil == DROPS_GIL) PyEval_RestoreThread(thread);
    return PyLong_FromLongLong(result);
}

#define BUILTIN(name, count, gil)                                                              \
    static PyObject *builtin_##name(PyObject *self, PyObject *const *objects, intptr_t given) { \
        _Static_assert(count <= MAX_BUILTIN_ARGUMENTS, "too many arguments");                  \
        (void)self;                                                                            \
        return call_builtin(name, count, gil, objects, given);                                 \
    }

#define METHOD(name) {#name, builtin_##name, METH_FASTCALL, 0}

#define MODULE(module, ...)                                                                    \
    __attribute__((visibility("default"))) PyObject *PyInit_##module(void) {                   \
        static PyMethodDef methods[] = {__VA_ARGS__, {0}};                                     \
        static PyModuleDef definition = {                                                      \
            .head = {1, 0}, .name = #module, .state_size = -1, .methods = methods};            \
        return PyModule_Create2(&definition, PYTHON_STABLE_ABI);                               \
    }
