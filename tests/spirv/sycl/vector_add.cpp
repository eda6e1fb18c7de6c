// Buffers and accessors.
#include "check.hpp"

template <typename T> void add(sycl::queue &queue, const char *name) {
    constexpr size_t count = 1000;
    std::vector<T> a(count), b(count), sum(count);
    for (size_t i = 0; i < count; i++) a[i] = T(i), b[i] = T(i * i) / 4;
    {
        sycl::buffer first(a), second(b), result(sum);
        queue.submit([&](sycl::handler &handler) {
            sycl::accessor x(first, handler, sycl::read_only), y(second, handler, sycl::read_only);
            sycl::accessor z(result, handler, sycl::write_only, sycl::no_init);
            handler.parallel_for(count, [=](sycl::id<1> i) { z[i] = x[i] + y[i]; });
        });
    }
    check(name, count, [&](size_t i) { return sum[i] == a[i] + b[i]; });
}

int main() {
    sycl::queue queue;
    add<int>(queue, "int");
    add<float>(queue, "float");
    return failures;
}
