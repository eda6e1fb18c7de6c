// The functions of cl_intel_subgroups. SPIR-V also moves blocks of the other unsigned types.
#include "image/pixel.h"

#define WIDTH __lw_max_sub_group_size()
#define LANE __lw_sub_group_lane()

#define SHUFFLES(T, U)                                                                    \
    BUILTIN T intel_sub_group_shuffle(T x, uint lane) { return sub_group_shuffle(x, lane); } \
    BUILTIN T intel_sub_group_shuffle_xor(T x, uint mask) {                               \
        return sub_group_shuffle_xor(x, mask);                                            \
    }                                                                                     \
    BUILTIN T intel_sub_group_shuffle_down(T current, T next, uint delta) {               \
        uint lane = (LANE + delta) % WIDTH;                                               \
        T near = sub_group_shuffle(current, lane), far = sub_group_shuffle(next, lane);   \
        return LANE + delta < WIDTH ? near : far;                                         \
    }                                                                                     \
    BUILTIN T intel_sub_group_shuffle_up(T previous, T current, uint delta) {             \
        return intel_sub_group_shuffle_down(previous, current, WIDTH - delta);            \
    }
EACH_SCALAR(SHUFFLES)

#define EACH_PART(n) _Pragma("unroll") for (int i = 0; i < n + 0 || i < 1; i++)
#define PART(T, data) ((T *)&data)[i]
#define BLOCK(T, n)                                             \
    BUILTIN T##n intel_sub_group_block_read##n(const T *p) {    \
        T##n data;                                              \
        EACH_PART (n) PART(T, data) = p[LANE + i * WIDTH];      \
        return data;                                            \
    }                                                           \
    BUILTIN void intel_sub_group_block_write##n(T *p, T##n data) { \
        EACH_PART (n) p[LANE + i * WIDTH] = PART(T, data);      \
    }
#define BLOCKS(T, U) BLOCK(T, ) BLOCK(T, 2) BLOCK(T, 4) BLOCK(T, 8) BLOCK(T, 16)
EACH_UNSIGNED(BLOCKS)

// In an image, x counts bytes, and a block has a row for each part. Nothing is converted.
typedef uint __attribute__((aligned(1))) loose_uint;
HELPER int last_word(image im) { return im->width * pixel_bytes(im) - 4; }
HELPER global loose_uint *word_at(image im, int x, int y) {
    return (global loose_uint *)(pixel_address(im, 0, y, 0) + x);
}

HELPER uint read_word(image im, int x, int y) {
    if (last_word(im) < 0) return 0;
    return *word_at(im, clamp(x, 0, last_word(im)), clamp(y, 0, im->height - 1));
}

HELPER void write_word(image im, int x, int y, uint word) {
    if (x >= 0 & x <= last_word(im) & y >= 0 & y < im->height) *word_at(im, x, y) = word;
}

#define ROW __builtin_astype(object, image), at.x + 4 * (int)LANE, at.y + i
#define IMAGE_READ(access, n)                                                       \
    BUILTIN uint##n intel_sub_group_block_read##n(access image2d_t object, int2 at) { \
        uint##n data;                                                               \
        EACH_PART (n) PART(uint, data) = read_word(ROW);                            \
        return data;                                                                \
    }
#define IMAGE_WRITE(access, n)                                                                  \
    BUILTIN void intel_sub_group_block_write##n(access image2d_t object, int2 at, uint##n data) { \
        EACH_PART (n) write_word(ROW, PART(uint, data));                                        \
    }
#define IMAGE_BLOCK(n) \
    IMAGE_READ(read_only, n) IMAGE_READ(read_write, n) IMAGE_WRITE(write_only, n) IMAGE_WRITE(read_write, n)
IMAGE_BLOCK() IMAGE_BLOCK(2) IMAGE_BLOCK(4) IMAGE_BLOCK(8)
