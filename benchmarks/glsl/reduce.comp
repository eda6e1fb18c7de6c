#version 450
const uint SIZE = 256;
layout(local_size_x = SIZE) in;
layout(binding = 0) readonly buffer In { float source[]; };
layout(binding = 1) writeonly buffer Out { float result[]; };
layout(push_constant) uniform Arguments { uint n; };
shared float part[SIZE];

void main() {
    uint lid = gl_LocalInvocationID.x;
    uint i = gl_WorkGroupID.x * SIZE * 2 + lid;
    float sum = i < n ? source[i] : 0.0;
    if (i + SIZE < n)
        sum += source[i + SIZE];
    part[lid] = sum;
    barrier();
    for (uint stride = SIZE / 2; stride > 0; stride >>= 1) {
        if (lid < stride)
            part[lid] += part[lid + stride];
        barrier();
    }
    if (lid == 0)
        result[gl_WorkGroupID.x] = part[0];
}
