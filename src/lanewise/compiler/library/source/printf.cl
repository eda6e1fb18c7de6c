// What `printf` is lowered to. compiler/printing.py describes the buffer. Program binaries call
// these functions by name, so their signatures must stay as they are.
#include "common.h"

typedef global ulong *cursor;  // Null if the record did not fit.

static ulong length_of(const char *text) {
    ulong length = 0;
    while (text && ((const volatile char *)text)[length]) length++;  // Or LLVM would call strlen.
    return length;
}

COLD ulong measure(const char *text) { return 8 + ((length_of(text) + 7) & ~7ul); }

COLD cursor reserve(cursor buffer, ulong item_bytes) {
    ulong size = 8 + item_bytes, capacity = buffer[1];
    ulong start = __atomic_fetch_add(buffer, size, __ATOMIC_RELAXED);
    bool fits = start + size <= capacity;
    if (start + 8 <= capacity) buffer[start / 8] = fits ? size : 0;
    return fits ? buffer + start / 8 + 1 : 0;
}

COLD cursor put_text(cursor at, const char *text) {
    if (!at) return 0;
    ulong length = length_of(text);
    *at++ = length << 8;
    for (ulong i = 0; i < length; i++) ((global volatile char *)at)[i] = text[i];
    return at + (length + 7) / 8;
}

COLD cursor put_number(cursor at, ulong tag, ulong bits) {
    if (!at) return 0;
    at[0] = tag;
    at[1] = bits;
    return at + 2;
}

ulong __printf_measure(const char *text) { return measure(text); }
cursor __printf_begin(ulong item_bytes) { return reserve(__lw_print_buffer(), item_bytes); }
cursor __printf_text(cursor at, const char *text) { return put_text(at, text); }
cursor __printf_number(cursor at, ulong tag, ulong bits) { return put_number(at, tag, bits); }
int __printf_end(cursor at) { return at ? 0 : -1; }
