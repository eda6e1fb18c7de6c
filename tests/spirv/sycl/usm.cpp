// Unified shared memory of each kind that the device has.
#include "check.hpp"

int main() {
    constexpr size_t count = 3000;
    sycl::queue queue{sycl::property::queue::in_order()};
    std::vector<int> host(count);
    int *device = sycl::malloc_device<int>(count, queue), *other = sycl::malloc_device<int>(count, queue);
    queue.fill(device, 5, count);
    queue.memset(other, 0, count * sizeof(int));
    queue.parallel_for(count - 1, [=](sycl::id<1> i) { device[i + 1] += i + 1; });
    queue.copy(device + 1, other + 1, count - 1);
    queue.copy(other, host.data(), count).wait();
    check("device", count, [&](int i) { return host[i] == (i ? 5 + i : 0); });
    check("kinds", 1, [&](int) {
        return sycl::get_pointer_type(device + 9, queue.get_context()) == sycl::usm::alloc::device &&
               sycl::get_pointer_type(host.data(), queue.get_context()) == sycl::usm::alloc::unknown;
    });

    int **table = sycl::malloc_device<int *>(1, queue);
    queue.copy(&device, table, 1);
    queue.parallel_for(count, [=](sycl::id<1> i) { table[0][i] = 2 * i; });
    queue.copy(device, host.data(), count).wait();
    check("pointers in memory", count, [&](int i) { return host[i] == 2 * i; });

    if (queue.get_device().has(sycl::aspect::usm_shared_allocations)) {
        int *shared = sycl::malloc_shared<int>(count, queue), *pinned = sycl::malloc_host<int>(count, queue);
        for (size_t i = 0; i < count; i++) pinned[i] = i;
        queue.prefetch(shared, count * sizeof(int));
        queue.parallel_for(count, [=](sycl::id<1> i) { shared[i] = pinned[i] + device[i]; }).wait();
        check("shared and host", count, [&](int i) { return shared[i] == 3 * i; });
        sycl::free(shared, queue), sycl::free(pinned, queue);
    }
    sycl::free(table, queue), sycl::free(device, queue), sycl::free(other, queue);
    return failures;
}
