#version 450
const uint TILE = 16;
layout(local_size_x = TILE, local_size_y = TILE) in;
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) readonly buffer B { float b[]; };
layout(binding = 2) writeonly buffer C { float c[]; };
layout(push_constant) uniform Arguments { uint n; };
shared float tile_a[TILE][TILE];
shared float tile_b[TILE][TILE];

void main() {
    uint tx = gl_LocalInvocationID.x, ty = gl_LocalInvocationID.y;
    uint col = gl_WorkGroupID.x * TILE + tx;
    uint row = gl_WorkGroupID.y * TILE + ty;
    float sum = 0.0;
    for (uint base = 0; base < n; base += TILE) {
        tile_a[ty][tx] = a[row * n + base + tx];
        tile_b[ty][tx] = b[(base + ty) * n + col];
        barrier();
        for (uint i = 0; i < TILE; i++)
            sum += tile_a[ty][i] * tile_b[i][tx];
        barrier();
    }
    c[row * n + col] = sum;
}
