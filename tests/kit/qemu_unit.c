// Maps standard input at BASE, and makes the calls that are listed there.
#include "freestanding.h"

void _start(void) {
    long *words = (long *)call(MMAP, BASE, SIZE, 7, 0x11, 0);  // RWX; shared and fixed.
    for (; *words; words += 5)
        ((void (*)(long, long, long, long))words[0])(words[1], words[2], words[3], words[4]);
    call(EXIT, 0, 0, 0, 0, 0);
}
