/* A library that passes each call to the installed one, and so can be copied anywhere. Unlike a
 * copy of that one, it finds its Python and outlives an upgrade. */
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

static volatile char installed[PATH_MAX] = RELAY_BLANK; /* Filled in when the file is written. */
static char failure[2 * PATH_MAX];

/* OKRA's prebuilt programs use libpthread, and count on this library to load it. */
__attribute__((used, retain)) static void *const needs_libpthread = pthread_create;

/* What the entries lead to if that library has gone. */
static int32_t lost_status(void) { return STATUS_BROKEN; }
static uint64_t lost_pointer(void) { return 0; }
static void lost_void(void) {}
static const char *lost_reason(void) { return failure; }

static void *dispatch[] = {RELAY_LOST};

__attribute__((constructor)) static void connect_entries(void) {
    static const char *const names[] = {RELAY_NAMES};
    void *library = dlopen((const char *)installed, RTLD_NOW);
    if (!library) {
        snprintf(failure, sizeof failure, "%s: run `lanewise sdk` again", dlerror());
        dprintf(STDERR_FILENO, "lanewise: cannot start: %s\n", failure);
        return;
    }
    for (size_t slot = 0; slot < sizeof names / sizeof *names; slot++) {
        void *function = dlsym(library, names[slot]);
        if (function) dispatch[slot] = function;
    }
}
