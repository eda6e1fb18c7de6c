// Pixels in memory, and their conversion to and from colours.
//
// A launch makes an image's format a constant, so every test of it here folds away.
#pragma once
#include "common.h"
#include "image/srgb.h"

// The twin of `compiler.images.DESCRIPTOR`.
typedef struct {
    global uchar *pixels;
    long row_pitch, slice_pitch;
    int width, height, depth;  // The layers of an array are its depth.
    int order, type, large;
} image_descriptor;
typedef constant image_descriptor *image;

#define CONVERT __builtin_convertvector
#define LARGER(a, b) ((a) > (b) ? (a) : (b))  // Yields `b` if either is NaN.
#define SMALLER(a, b) ((a) < (b) ? (a) : (b))

// Sets of orders and of channel types are bit masks, which take one test however many they hold.
#define ORDER(name) (1u << (CLK_##name - CLK_R))
#define TYPE(name) (1u << (CLK_##name - CLK_SNORM_INT8))
#define SRGB (ORDER(sRGBA) | ORDER(sBGRA))
#define SNORM (TYPE(SNORM_INT8) | TYPE(SNORM_INT16))
#define UNORM (TYPE(UNORM_INT8) | TYPE(UNORM_INT16))
#define SIGNED (SNORM | TYPE(SIGNED_INT8) | TYPE(SIGNED_INT16) | TYPE(SIGNED_INT32))
#define BYTES (TYPE(SNORM_INT8) | TYPE(UNORM_INT8) | TYPE(SIGNED_INT8) | TYPE(UNSIGNED_INT8))
#define WORDS (TYPE(SIGNED_INT32) | TYPE(UNSIGNED_INT32) | TYPE(FLOAT))

HELPER bool order_in(image im, uint orders) { return orders >> (im->order - CLK_R) & 1; }
HELPER bool type_in(image im, uint types) { return types >> (im->type - CLK_SNORM_INT8) & 1; }

HELPER int channel_bits(image im) { return type_in(im, BYTES) ? 8 : type_in(im, WORDS) ? 32 : 16; }

HELPER int pixel_bytes(image im) {
    uint single = ORDER(R) | ORDER(A) | ORDER(INTENSITY) | ORDER(LUMINANCE) | ORDER(DEPTH);
    int channels = order_in(im, single) ? 1 : order_in(im, ORDER(RG) | ORDER(RA)) ? 2 : 4;
    return channels * channel_bits(im) / 8;
}

// The largest value of an integer channel.
HELPER uint highest(image im) { return ~0u >> (32 - channel_bits(im) + type_in(im, SIGNED)); }

// Offsets have 32 bits where they can, which halves the cost of a gather.
HELPER global uchar *pixel_address(image im, int x, int y, int z) {
    ulong slice = (ulong)im->slice_pitch / pixel_bytes(im);
    ulong row = (ulong)im->row_pitch / pixel_bytes(im);
    int near = z * (int)slice + y * (int)row + x;
    long far = z * slice + y * row + x;
    return im->pixels + (im->large ? far : near) * pixel_bytes(im);
}

// The host's memory may be aligned for one channel only.
typedef uint2 __attribute__((aligned(4))) two_words;
typedef uint4 __attribute__((aligned(4))) four_words;

// The pixel's channels in memory order, each extended to 32 bits. All are 0 unless it is `inside`.
HELPER uint4 load_channels(image im, int x, int y, int z, bool inside) {
    uint4 words = 0;
    if (inside) {
        global uchar *pixel = pixel_address(im, x, y, z);
        switch (pixel_bytes(im)) {
        case 1: words.x = *pixel; break;
        case 2: words.x = *(global ushort *)pixel; break;
        case 4: words.x = *(global uint *)pixel; break;
        case 8: words.xy = *(global two_words *)pixel; break;
        default: words = *(global four_words *)pixel;
        }
    }
    uint bits = channel_bits(im);
    uint4 holders = bits == 8 ? words.xxxx : bits == 16 ? words.xxyy : words;
    uint4 topmost = holders << -((uint4)(1, 2, 3, 4) * bits);  // Shift counts wrap at 32.
    return type_in(im, SIGNED) ? as_uint4(as_int4(topmost) >> (int)-bits) : topmost >> -bits;
}

HELPER void store_channels(image im, int x, int y, int z, uint4 channels) {
    uint bits = channel_bits(im);
    uint4 placed = (channels & ~0u >> -bits) << (uint4)(0, 1, 2, 3) * bits;
    uint2 pairs = placed.even | placed.odd;
    uint4 words = bits == 8 ? (uint4)(pairs.x | pairs.y) : bits == 16 ? pairs.xyxy : placed;
    global uchar *pixel = pixel_address(im, x, y, z);
    switch (pixel_bytes(im)) {
    case 1: *pixel = words.x; break;
    case 2: *(global ushort *)pixel = words.x; break;
    case 4: *(global uint *)pixel = words.x; break;
    case 8: *(global two_words *)pixel = words.xy; break;
    default: *(global four_words *)pixel = words;
    }
}

// From memory order to red, green, blue and alpha. `one` stands in for a missing alpha.
HELPER uint4 to_colour(image im, uint4 c, uint one) {
    switch (im->order) {
    case CLK_R: case CLK_DEPTH: return (uint4)(c.x, 0, 0, one);
    case CLK_A: return (uint4)(0, 0, 0, c.x);
    case CLK_RG: return (uint4)(c.xy, 0, one);
    case CLK_RA: return (uint4)(c.x, 0, 0, c.y);
    case CLK_BGRA: case CLK_sBGRA: return c.zyxw;
    case CLK_ARGB: return c.yzwx;
    case CLK_ABGR: return c.wzyx;
    case CLK_INTENSITY: return c.xxxx;
    case CLK_LUMINANCE: return (uint4)(c.xxx, one);
    default: return c;
    }
}

HELPER uint4 to_memory_order(image im, uint4 c) {
    switch (im->order) {
    case CLK_A: case CLK_ABGR: return c.wzyx;
    case CLK_RA: return c.xwxw;
    case CLK_BGRA: return c.zyxw;
    case CLK_ARGB: return c.wxyz;
    default: return c;
    }
}

// Channels as real numbers, not yet scaled to the unit range: a filter blends first, and scales once.
HELPER float4 to_levels(image im, uint4 c) {
    if (im->type == CLK_FLOAT) return as_float4(c);
    if (im->type == CLK_HALF_FLOAT) return CONVERT(as_half4(CONVERT(c, ushort4)), float4);
    if (order_in(im, SRGB))
        return (float4)(SRGB_LEVELS[c.x], SRGB_LEVELS[c.y], SRGB_LEVELS[c.z], (int)c.w);
    int4 whole = as_int4(c), lowest = -highest(im);
    return CONVERT(type_in(im, SNORM) ? LARGER(whole, lowest) : whole, float4);
}

HELPER float4 levels_to_colour(image im, float4 levels, float scale) {
    if (type_in(im, SNORM | UNORM)) levels *= scale / highest(im);
    return as_float4(to_colour(im, as_uint4(levels), as_uint(1.0f)));
}

HELPER uint4 to_channels(image im, float4 c) {
    if (im->type == CLK_FLOAT) return as_uint4(c);
    if (im->type == CLK_HALF_FLOAT) return CONVERT(as_ushort4(CONVERT(c, half4)), uint4);
    // The sum has no room for a fraction, so it rounds to even and its low bits hold the integer.
    float4 top = highest(im), rounder = 0x1.8p23f;
    if (type_in(im, SNORM)) {
        float4 levels = c == c ? c * top : 0;
        return as_uint4(SMALLER(LARGER(levels, -top - 1), top) + rounder);
    }
    c = __builtin_elementwise_min(LARGER(c, 0), (float4)1);  // A GPU does this for nothing.
    return as_uint4(c * top + rounder);
}

HELPER uint4 to_channels(image im, uint4 c) { return SMALLER(c, (uint4)highest(im)); }

// Before version 1.4, SPIR-V cannot say that a colour is unsigned, so the format decides.
HELPER uint4 to_channels(image im, int4 c) {
    if (!type_in(im, SIGNED)) return to_channels(im, as_uint4(c));
    int4 top = highest(im), raised = LARGER(c, ~top);
    return as_uint4(SMALLER(raised, top));
}

HELPER uint4 to_channels(image im, half4 c) { return to_channels(im, CONVERT(c, float4)); }
HELPER uint4 to_channels(image im, float depth) { return to_channels(im, (float4)depth); }
