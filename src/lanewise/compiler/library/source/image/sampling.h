// From coordinates to pixels. No coordinate, even a NaN, reaches memory outside the image.
//
// Each function takes all three coordinates, and how many `dimensions` are addressed. The third
// coordinate of an array is its layer. A launch makes the sampler a constant.
#pragma once
#include "image/pixel.h"

#define ADDRESSING(sampler) ((sampler) & 0xe)
// Higher bits, which only shaders set, say how y and z differ from x, and give the border a colour.
#define ALONG_Y(sampler) ((sampler) ^ ADDRESSING((sampler) >> 8))
#define ALONG_Z(sampler) ((sampler) ^ ADDRESSING((sampler) >> 12))
#define OPAQUE_BORDER 0x10000
#define WHITE_BORDER 0x20000
#define floor __builtin_elementwise_floor
#define rint __builtin_elementwise_roundeven

HELPER bool within(int index, int size) { return (uint)index < (uint)size; }

HELPER bool within(image im, int3 at, int dimensions) {
    return within(at.x, im->width) & ((dimensions < 2) | within(at.y, im->height)) &
           ((dimensions < 3) | within(at.z, im->depth));
}

HELPER int nearest_inside(int index, int size) { return SMALLER(LARGER(index, 0), size - 1); }

HELPER int layer(image im, float z) {
    z = LARGER(z, 0.0f);
    return rint(SMALLER(z, im->depth - 1.0f));
}

// Unless it is clamped, an index stays as it is and only masks the load: rows then load as vectors.
HELPER uint4 nearest(image im, uint sampler, int3 at, int dimensions, bool layered) {
    bool clamps = ADDRESSING(sampler) == CLK_ADDRESS_CLAMP_TO_EDGE;
    int x = clamps ? nearest_inside(at.x, im->width) : at.x;
    int y = clamps && dimensions > 1 ? nearest_inside(at.y, im->height) : at.y;
    int z = layered || (clamps && dimensions > 2) ? nearest_inside(at.z, im->depth) : at.z;
    return load_channels(im, x, y, z, clamps | within(im, at, dimensions));
}

HELPER void write(image im, uint4 colour, int3 at, int dimensions, bool layered) {
    if (within(im, at, layered ? 3 : dimensions))
        store_channels(im, at.x, at.y, at.z, to_memory_order(im, colour));
}

// The two pixels along one axis that a coordinate lies between. Only a filter uses the second.
typedef struct {
    int index[2];
    bool inside[2];
    float weight[2];
} neighbours;

HELPER neighbours locate(float u, int size, uint sampler) {
    bool border = ADDRESSING(sampler) == CLK_ADDRESS_CLAMP;
    bool repeats = ADDRESSING(sampler) == CLK_ADDRESS_REPEAT;
    if (repeats) u -= floor(u);
    if (ADDRESSING(sampler) == CLK_ADDRESS_MIRRORED_REPEAT)
        u = __builtin_fabsf(u - 2 * rint(u * 0.5f));
    if (sampler & CLK_NORMALIZED_COORDS_TRUE) u *= size;
    if (sampler & CLK_FILTER_LINEAR) u -= 0.5f;
    // Beyond these limits nothing changes, so clamping the coordinate also clamps the indices.
    bool overhangs = border | repeats;
    float lowest = overhangs ? -1.0f : 0.0f, highest = overhangs ? size : size - 1;
    u = LARGER(u, lowest);
    u = SMALLER(u, highest);
    int first = floor(u);
    float fraction = u - first;
    if (repeats) first = first < 0 ? size - 1 : first == size ? 0 : first;
    int second = first + 1;
    if (!border) second = !repeats ? SMALLER(second, size - 1) : second < size ? second : 0;
    return (neighbours){{first, second},
                        {!border | within(first, size), !border | within(second, size)},
                        {1 - fraction, fraction}};
}

HELPER neighbours fixed(int index) { return (neighbours){{index}, {true}, {1}}; }

typedef struct {
    neighbours x, y, z;
    uint4 border;
} footprint;

HELPER uint4 border_channels(image im, uint sampler) {
    uint one = im->type == CLK_FLOAT        ? as_uint(1.0f)
               : im->type == CLK_HALF_FLOAT ? 0x3c00
               : type_in(im, SNORM | UNORM) ? highest(im)
                                            : 1;
    uint shade = sampler & WHITE_BORDER ? one : 0, alpha = sampler & OPAQUE_BORDER ? one : 0;
    return to_memory_order(im, (uint4)(shade, shade, shade, alpha));
}

HELPER footprint locate(image im, uint sampler, float3 at, int dimensions, bool layered) {
    return (footprint){
        locate(at.x, im->width, sampler),
        dimensions > 1 ? locate(at.y, im->height, ALONG_Y(sampler)) : fixed(0),
        dimensions > 2 ? locate(at.z, im->depth, ALONG_Z(sampler))
                       : fixed(layered ? layer(im, at.z) : 0),
        border_channels(im, sampler)};
}

HELPER uint4 corner(image im, footprint f, int i, int j, int k) {
    bool inside = f.x.inside[i] & f.y.inside[j] & f.z.inside[k];
    uint4 channels = load_channels(im, f.x.index[i], f.y.index[j], f.z.index[k], inside);
    return channels | (f.border & (inside ? 0u : ~0u));
}

HELPER uint4 nearest(image im, uint sampler, float3 at, int dimensions, bool layered) {
    return corner(im, locate(im, sampler & ~CLK_FILTER_LINEAR, at, dimensions, layered), 0, 0, 0);
}

HELPER float4 filtered(image im, uint sampler, int3 at, int dimensions, bool layered) {
    return levels_to_colour(im, to_levels(im, nearest(im, sampler, at, dimensions, layered)), 1);
}

HELPER float4 filtered(image im, uint sampler, float3 at, int dimensions, bool layered) {
#pragma OPENCL FP_CONTRACT ON
    footprint f = locate(im, sampler, at, dimensions, layered);
    if (!(sampler & CLK_FILTER_LINEAR))
        return levels_to_colour(im, to_levels(im, corner(im, f, 0, 0, 0)), 1);
    // The bits of a small integer n are also the float n 2^-149, which saves converting them.
    bool as_is = __lw_has_quick_subnormals() && type_in(im, UNORM) && !order_in(im, SRGB);
    float4 levels;
#pragma unroll
    for (int n = 0; n < 1 << dimensions; n++) {
        int i = n & 1, j = n >> 1 & 1, k = n >> 2;
        float weight = f.x.weight[i] * (as_is ? 0x1p100f : 1) * f.y.weight[j] * f.z.weight[k];
        uint4 channels = corner(im, f, i, j, k);
        float4 level = as_is ? as_float4(channels) : to_levels(im, channels);
        levels = n ? levels + level * weight : level * weight;
    }
    return levels_to_colour(im, levels, as_is ? 0x1p49f : 1);
}
