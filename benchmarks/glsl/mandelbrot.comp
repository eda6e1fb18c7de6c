#version 450
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) writeonly buffer Counts { int counts[]; };
layout(push_constant) uniform Arguments { uint width, height; float left, top, pitch; int limit; };

void main() {
    uint px = gl_GlobalInvocationID.x, py = gl_GlobalInvocationID.y;
    if (px >= width || py >= height)
        return;
    float cx = left + px * pitch, cy = top + py * pitch;
    float x = 0.0, y = 0.0;
    int count = 0;
    while (count < limit && x * x + y * y <= 4.0) {
        float next = x * x - y * y + cx;
        y = 2.0 * x * y + cy;
        x = next;
        count++;
    }
    counts[py * width + px] = count;
}
