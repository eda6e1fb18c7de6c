// What LLVM calls to convert halves on a machine that has no instruction for it.
#include "common.h"

float __extendhfsf2(half x) {
    uint sign = (as_ushort(x) & 0x8000u) << 16, magnitude = as_ushort(x) & 0x7fff;
    int shift = magnitude < 0x400 ? __builtin_clzg(magnitude, 32) - 21 : 0;  // To normalise it.
    uint finite = (magnitude << shift << 13) + ((127 - 15 - shift) << 23);
    uint special = magnitude << 13 | (magnitude > 0x7c00 ? 0x7fc00000 : 0x7f800000);
    return as_float(sign | (magnitude >= 0x7c00 ? special : magnitude ? finite : 0));
}

// Rounds to nearest even. A carry out of the fraction lands in the exponent, as it should.
HELPER half narrow(bool negative, ulong magnitude, int fraction_bits, int bias) {
    ulong one = 1ul << fraction_bits, infinity = (2 * bias + 1) * one;
    ulong significand = one | (magnitude & (one - 1));
    int exponent = (int)(magnitude >> fraction_bits) - bias + 15;
    int kept = __builtin_elementwise_max(exponent, 1);
    int dropped = fraction_bits - 10 + __builtin_elementwise_min(kept - exponent, 12);
    ulong rounded = significand + (1ul << (dropped - 1)) - 1 + (significand >> dropped & 1);
    uint bits = __builtin_elementwise_min((uint)(rounded >> dropped) + ((kept - 1) << 10), 0x7c00u);
    if (magnitude > infinity) bits = 0x7e00 | (significand >> (fraction_bits - 10) & 0x3ff);
    return as_half((ushort)(negative << 15 | bits));
}

half __truncsfhf2(float x) { return narrow(as_int(x) < 0, as_uint(x) & INT_MAX, 23, 127); }
half __truncdfhf2(double x) { return narrow(as_long(x) < 0, as_ulong(x) & LONG_MAX, 52, 1023); }
