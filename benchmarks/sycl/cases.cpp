// Six of the cases, rewritten in SYCL at their small sizes. Prints, in milliseconds, the first run
// of each (which builds its kernel), and the median and least of the later ones.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <random>
#include <sycl/sycl.hpp>

using namespace sycl;

std::vector<std::string> chosen;
int failures = 0;

template <typename Run, typename Check>
void measure(queue &q, const char *name, Run run, Check is_right) {
    if (!chosen.empty() && !std::count(chosen.begin(), chosen.end(), name)) return;
    auto timed = [&] {
        auto start = std::chrono::steady_clock::now();
        run();
        q.wait();
        return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
    };
    double cold = timed(), spent = 0;
    bool right = is_right(1);
    std::vector<double> times;
    while (spent < 1500 || times.size() < 5) spent += times.emplace_back(timed());
    right &= is_right(1 + times.size());
    std::sort(times.begin(), times.end());
    std::printf("%-14s cold %8.1f  median %8.3f  least %8.3f%s\n", name, cold,
                times[times.size() / 2], times[0], right ? "" : "  WRONG");
    failures += !right;
}

std::vector<float> uniform(size_t count) {
    static std::minstd_rand source;
    std::vector<float> values(count);
    for (float &value : values) value = source() / float(source.max());
    return values;
}

template <typename T> buffer<T> resident(queue &q, const T *values, size_t count) {
    buffer<T> data(count);
    q.submit([&](handler &h) { h.copy(values, accessor(data, h, write_only, no_init)); }).wait();
    return data;
}

bool close(double found, double expected) {
    return std::abs(found - expected) <= 1e-3 * (1 + std::abs(expected));
}

void saxpy(queue &q) {
    int n = 16'000'000;
    float a = 2.5f;
    auto hx = uniform(n), hy = uniform(n);
    auto bx = resident(q, hx.data(), n), by = resident(q, hy.data(), n);
    auto run = [&] {
        q.submit([&](handler &h) {
            accessor x(bx, h, read_only);
            accessor y(by, h);
            h.parallel_for(n, [=](id<1> i) { y[i] = a * x[i] + y[i]; });
        });
    };
    measure(q, "saxpy", run, [&](int runs) {
        return close(host_accessor(by, read_only)[n - 1], hy[n - 1] + runs * a * hx[n - 1]);
    });
}

void matmul_tiled(queue &q) {
    constexpr int tile = 16;
    int n = 432;
    auto ha = uniform(n * n), hb = uniform(n * n);
    auto ba = resident(q, ha.data(), n * n), bb = resident(q, hb.data(), n * n);
    buffer<float> bc(n * n);
    auto run = [&] {
        q.submit([&](handler &h) {
            accessor a(ba, h, read_only), b(bb, h, read_only);
            accessor c(bc, h, write_only, no_init);
            local_accessor<float, 2> tile_a({tile, tile}, h), tile_b({tile, tile}, h);
            h.parallel_for(nd_range<2>(range<2>(n, n), {tile, tile}), [=](nd_item<2> item) {
                int tx = item.get_local_id(1), ty = item.get_local_id(0);
                int col = item.get_group(1) * tile + tx, row = item.get_group(0) * tile + ty;
                float sum = 0;
                for (int base = 0; base < n; base += tile) {
                    tile_a[ty][tx] = a[row * n + base + tx];
                    tile_b[ty][tx] = b[(base + ty) * n + col];
                    group_barrier(item.get_group());
                    for (int i = 0; i < tile; i++) sum += tile_a[ty][i] * tile_b[i][tx];
                    group_barrier(item.get_group());
                }
                c[row * n + col] = sum;
            });
        });
    };
    measure(q, "matmul_tiled", run, [&](int) {
        double sum = 0;
        for (int k = 0; k < n; k++) sum += ha[77 * n + k] * hb[k * n + 401];
        return close(host_accessor(bc, read_only)[77 * n + 401], sum);
    });
}

void nbody(queue &q) {
    int n = 5376;
    float softening = 0.01f;
    auto values = uniform(4 * n);
    std::vector<float4> host(n);
    for (int i = 0; i < n; i++)
        host[i] = {values[4 * i], values[4 * i + 1], values[4 * i + 2], values[4 * i + 3] / n};
    auto in = resident(q, host.data(), n);
    buffer<float4> out(n);
    auto pull = [=](float4 me, float4 other) {
        float4 d = other - me;
        d.w() = 0;
        // The OpenCL C case is built with relaxed maths, whose rsqrt is this one.
        float inverse = native::rsqrt(d.x() * d.x() + d.y() * d.y() + d.z() * d.z() + softening);
        return d * (other.w() * inverse * inverse * inverse);
    };
    auto run = [&] {
        q.submit([&](handler &h) {
            accessor bodies(in, h, read_only);
            accessor acceleration(out, h, write_only, no_init);
            local_accessor<float4> tile(128, h);
            h.parallel_for(nd_range<1>(n, 128), [=](nd_item<1> item) {
                int i = item.get_global_id(0), lid = item.get_local_id(0);
                int size = item.get_local_range(0);
                float4 me = bodies[i], sum(0);
                for (int base = 0; base < n; base += size) {
                    tile[lid] = bodies[base + lid];
                    group_barrier(item.get_group());
                    for (int j = 0; j < size; j++) sum += pull(me, tile[j]);
                    group_barrier(item.get_group());
                }
                acceleration[i] = sum;
            });
        });
    };
    measure(q, "nbody", run, [&](int) {
        float4 sum(0);
        for (float4 other : host) sum += pull(host[1000], other);
        return close(host_accessor(out, read_only)[1000].y(), sum.y());
    });
}

void mandelbrot(queue &q) {
    int width = 920, height = 690, limit = 256;
    float left = -2.2f, top = -1.2f, pitch = 3.2f / width;
    buffer<int> out(width * height);
    auto escape = [=](int px, int py) {
        float cx = left + px * pitch, cy = top + py * pitch, x = 0, y = 0;
        int count = 0;
        while (count < limit && x * x + y * y <= 4.0f) {
            float next = x * x - y * y + cx;
            y = 2.0f * x * y + cy;
            x = next;
            count++;
        }
        return count;
    };
    auto run = [&] {
        q.submit([&](handler &h) {
            accessor counts(out, h, write_only, no_init);
            h.parallel_for(range<2>(height, width), [=](id<2> at) {
                int px = at[1], py = at[0];
                counts[py * width + px] = escape(px, py);
            });
        });
    };
    measure(q, "mandelbrot", run, [&](int) {
        host_accessor counts(out, read_only);
        int wrong = 0;  // Orbits on the set's edge are chaotic.
        for (int px = 0; px < width; px++) wrong += counts[300 * width + px] != escape(px, 300);
        return wrong < 10;
    });
}

void stencil2d(queue &q) {
    int width = 3000, height = 2200;
    float k = 0.2f;
    auto host = uniform(width * height);
    auto grid = resident(q, host.data(), host.size());
    buffer<float> results[] = {range(host.size()), range(host.size())};
    auto run = [&] {
        for (int step = 0; step < 4; step++)
            q.submit([&](handler &h) {
                accessor in(step ? results[1 - step % 2] : grid, h, read_only);
                accessor out(results[step % 2], h, write_only, no_init);
                h.parallel_for(nd_range<2>({2208, 3008}, {16, 16}), [=](nd_item<2> item) {
                    int x = item.get_global_id(1), y = item.get_global_id(0);
                    if (x >= width || y >= height) return;
                    int i = y * width + x;
                    float t = in[i];
                    if (x > 0 && x < width - 1 && y > 0 && y < height - 1)
                        t += k * (in[i - 1] + in[i + 1] + in[i - width] + in[i + width] - 4.0f * t);
                    out[i] = t;
                });
            });
    };
    std::function<double(int, int)> heat = [&](int i, int steps) -> double {
        if (!steps--) return host[i];
        double around = 0;
        for (int offset : {-1, 1, -width, width}) around += heat(i + offset, steps);
        return heat(i, steps) * (1 - 4 * k) + k * around;
    };
    measure(q, "stencil2d", run, [&](int) {
        return close(host_accessor(results[1], read_only)[99 * width + 99], heat(99 * width + 99, 4));
    });
}

void reduce(queue &q) {
    auto host = uniform(4'000'000);
    std::vector<buffer<float>> levels = {resident(q, host.data(), host.size())};
    while (levels.back().size() > 1) levels.emplace_back((levels.back().size() + 511) / 512);
    auto run = [&] {
        for (size_t level = 1; level < levels.size(); level++)
            q.submit([&](handler &h) {
                accessor in(levels[level - 1], h, read_only);
                accessor out(levels[level], h, write_only, no_init);
                local_accessor<float> part(256, h);
                int n = in.size();
                h.parallel_for(nd_range<1>(out.size() * 256, 256), [=](nd_item<1> item) {
                    int lid = item.get_local_id(0), size = item.get_local_range(0);
                    int i = item.get_group(0) * size * 2 + lid;
                    float sum = i < n ? in[i] : 0.0f;
                    if (i + size < n) sum += in[i + size];
                    part[lid] = sum;
                    group_barrier(item.get_group());
                    for (int stride = size / 2; stride > 0; stride >>= 1) {
                        if (lid < stride) part[lid] += part[lid + stride];
                        group_barrier(item.get_group());
                    }
                    if (lid == 0) out[item.get_group(0)] = part[0];
                });
            });
    };
    measure(q, "reduce", run, [&](int) {
        double sum = std::accumulate(host.begin(), host.end(), 0.0);
        return close(host_accessor(levels.back(), read_only)[0], sum);
    });
}

int main(int count, char **arguments) {
    chosen.assign(arguments + 1, arguments + count);
    queue q{property::queue::in_order()};
    std::printf("%s\n", q.get_device().get_platform().get_info<info::platform::name>().c_str());
    for (auto each : {saxpy, matmul_tiled, nbody, mandelbrot, stencil2d, ::reduce}) each(q);
    return failures;
}
