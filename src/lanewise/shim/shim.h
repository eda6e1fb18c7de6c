/* What the generated tables, the hand-written shim and a front door's own C share. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))

typedef struct PyObject PyObject;

enum result { RESULT_status, RESULT_pointer, RESULT_void };

struct entry {
    const char *name, *kinds;
    enum result result;
    bool succeeds_after_exit;
    PyObject *function; /* Looked up at the first call. */
};

struct handle {
    void *const *dispatch;
};

/* Defined by the generated code. */
static struct handle root;
