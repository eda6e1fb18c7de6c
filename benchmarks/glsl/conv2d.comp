#version 450
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) readonly buffer In { float source[]; };
layout(binding = 1) writeonly buffer Out { float result[]; };
layout(binding = 2) readonly buffer Taps { float taps[]; };
layout(push_constant) uniform Arguments { int width, height, radius; };

void main() {
    int x = int(gl_GlobalInvocationID.x), y = int(gl_GlobalInvocationID.y);
    if (x >= width || y >= height)
        return;
    int side = 2 * radius + 1;
    float sum = 0.0;
    for (int dy = -radius; dy <= radius; dy++) {
        int row = clamp(y + dy, 0, height - 1);
        for (int dx = -radius; dx <= radius; dx++) {
            int col = clamp(x + dx, 0, width - 1);
            sum += source[row * width + col] * taps[(dy + radius) * side + dx + radius];
        }
    }
    result[y * width + x] = sum;
}
