// Calls the kernels of an object from `lanewise compile`, as docs/compiling.md says to.
#include "freestanding.h"

typedef void Entry(const void *launch, void *arena, long first, long last);
Entry lanewise_entry_scale, lanewise_entry_reverse;
extern const long lanewise_needs_reverse[4];

enum { ITEMS = 111, GROUP = 37 };
static float data[ITEMS + 1];
static _Alignas(4096) char arena[1 << 16];
static long launch[] = {ITEMS, 1, 1, 0, 0, 0, GROUP, 1, 1, 3, 1, 1, 1, 0, 0, 0, (long)data};

void _start(void) {
    const long *needs = lanewise_needs_reverse;
    long slots = (GROUP + needs[2] - 1) / needs[2] * needs[2];
    for (int i = 0; i <= ITEMS; i++) data[i] = i;
    lanewise_entry_scale(launch, arena, 0, 3);
    lanewise_entry_reverse(launch, arena, 0, 3);
    call(WRITE, 1, (long)data, sizeof data, 0, 0);
    call(EXIT, needs[0] + needs[1] * slots > sizeof arena, 0, 0, 0, 0);
}
