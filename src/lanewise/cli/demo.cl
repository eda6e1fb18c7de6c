kernel void squares(global const uint *numbers, global uint *result) {
    size_t at = get_global_id(0);
    result[at] = numbers[at] * numbers[at];
}

#define TILE 16

kernel void matrix_product(global const float *a, global const float *b, global float *c, int n) {
    local float a_tile[TILE][TILE], b_tile[TILE][TILE];
    int x = get_local_id(0), y = get_local_id(1);
    int column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int start = 0; start < n; start += TILE) {
        a_tile[y][x] = a[row * n + start + x];
        b_tile[y][x] = b[(start + y) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TILE; k++) sum += a_tile[y][k] * b_tile[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * n + column] = sum;
}

/* Without fused operations the host can repeat the arithmetic bit for bit. */
#pragma OPENCL FP_CONTRACT OFF

kernel void mandelbrot(global int *steps, int limit) {
    int column = get_global_id(0), row = get_global_id(1);
    float cx = column / 256.0f - 2.25f, cy = row / 256.0f - 1.25f;
    float x = 0, y = 0;
    int step = 0;
    for (; step < limit && x * x + y * y <= 4; step++) {
        float next_x = x * x - y * y + cx;
        y = 2 * x * y + cy;
        x = next_x;
    }
    steps[row * get_global_size(0) + column] = step;
}
