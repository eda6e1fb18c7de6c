#version 450
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) readonly buffer In { float before[]; };
layout(binding = 1) writeonly buffer Out { float after[]; };
layout(push_constant) uniform Arguments { uint width, height; float k; };

void main() {
    uint x = gl_GlobalInvocationID.x, y = gl_GlobalInvocationID.y;
    if (x >= width || y >= height)
        return;
    uint i = y * width + x;
    float t = before[i];
    if (x > 0 && x < width - 1 && y > 0 && y < height - 1)
        t += k * (before[i - 1] + before[i + 1] + before[i - width] + before[i + width] - 4.0 * t);
    after[i] = t;
}
