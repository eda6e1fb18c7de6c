#version 450
// Each group adds up its share of a dot product in shared memory.

layout(local_size_x_id = 0) in;
layout(binding = 0) readonly buffer Left { float left[]; };
layout(binding = 1) readonly buffer Right { float right[]; };
layout(binding = 2) writeonly buffer Sums { float sums[]; };
layout(push_constant) uniform Sizes { uint count; };

shared float partial[gl_WorkGroupSize.x];

void main() {
    uint i = gl_GlobalInvocationID.x, own = gl_LocalInvocationID.x;
    partial[own] = i < count ? left[i] * right[i] : 0.0;
    for (uint stride = gl_WorkGroupSize.x / 2; stride > 0; stride /= 2) {
        barrier();
        if (own < stride) partial[own] += partial[own + stride];
    }
    if (own == 0) sums[gl_WorkGroupID.x] = partial[0];
}
