/* Copies and fills of boxes, in pieces that threads can share. Include machine.h first. */
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
    PATTERN_BYTES = 128,
    PIECE_BYTES = 32 << 10,
    STREAMING_BYTES = 32 << 20, /* More would only flush the caches. */
};

typedef struct {
    char *start;
    uint64_t row_pitch, slice_pitch;
} Layout;

/* Its twin is in stream.py. */
typedef struct {
    Layout target, source; /* With no source, it is a fill. */
    uint64_t width, height, depth;
    char pattern[PATTERN_BYTES];
} Transfer;

static uint64_t transfer_bytes(const Transfer *transfer) {
    return transfer->width * transfer->height * transfer->depth;
}

static uint64_t row_pieces(const Transfer *transfer) {
    return transfer->width ? (transfer->width + PIECE_BYTES - 1) / PIECE_BYTES : 1;
}

static uint64_t transfer_pieces(const Transfer *transfer) {
    return row_pieces(transfer) * transfer->height * transfer->depth;
}

/* `memcpy` sees only one thread's part, so it cannot tell when to bypass the caches. */
static void copy_streaming(char *target, const char *source, uint64_t size) {
    typedef char Line __attribute__((vector_size(64)));
    uint64_t done = -(uintptr_t)target % sizeof(Line);
    memcpy(target, source, done);
    for (Line line; done + sizeof line <= size; done += sizeof line) {
        memcpy(&line, source + done, sizeof line);
        __builtin_nontemporal_store(line, (Line *)(target + done));
    }
    memcpy(target + done, source + done, size - done);
    order_streaming_stores();
}

static void fill(char *restrict target, const char *restrict pattern, uint64_t size) {
    if (!memcmp(pattern, pattern + 1, PATTERN_BYTES - 1)) {
        memset(target, pattern[0], size);
        return;
    }
    for (; size >= PATTERN_BYTES; size -= PATTERN_BYTES, target += PATTERN_BYTES)
        memcpy(target, pattern, PATTERN_BYTES);
    memcpy(target, pattern, size);
}

static char *row_start(const Layout *layout, uint64_t row, uint64_t height) {
    return layout->start + row % height * layout->row_pitch + row / height * layout->slice_pitch;
}

static void run_transfer(const Transfer *transfer, uint64_t first, uint64_t last) {
    uint64_t pieces = row_pieces(transfer), width = transfer->width;
    bool streaming = transfer_bytes(transfer) >= STREAMING_BYTES;
    for (uint64_t row = first / pieces; first < last; first = ++row * pieces) {
        uint64_t begin = (first - row * pieces) * PIECE_BYTES;
        uint64_t end = (last - row * pieces) * PIECE_BYTES;
        uint64_t size = (end < width ? end : width) - begin;
        char *target = row_start(&transfer->target, row, transfer->height) + begin;
        if (!size) continue;
        if (!transfer->source.start) {
            fill(target, transfer->pattern, size);
            continue;
        }
        const char *source = row_start(&transfer->source, row, transfer->height) + begin;
        if (streaming && size >= PIECE_BYTES)
            copy_streaming(target, source, size);
        else
            memmove(target, source, size);
    }
}
