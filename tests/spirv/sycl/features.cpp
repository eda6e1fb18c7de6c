// Local memory, group algorithms, reductions, specialisation constants and maths, on buffers.
#include "check.hpp"

#include <cmath>

constexpr size_t count = 1024, group = 64;

// Runs `body(item, scratch)` for each work-item, and checks what it returns.
template <typename Body, typename Expected>
void each(sycl::queue &queue, const char *name, Body body, Expected expected) {
    sycl::buffer<int> results(count);
    queue.submit([&](sycl::handler &handler) {
        sycl::accessor out(results, handler, sycl::write_only, sycl::no_init);
        sycl::local_accessor<int> scratch(group, handler);
        handler.parallel_for(sycl::nd_range<1>(count, group), [=](sycl::nd_item<1> item) {
            out[item.get_global_id()] = body(item, scratch);
        });
    });
    sycl::host_accessor out(results);
    check(name, count, [&](int i) { return out[i] == expected(i); });
}

int sum(int first, int end) { return (first + end - 1) * (end - first) / 2; }
int id(sycl::nd_item<1> item) { return item.get_global_id(0); }

void groups(sycl::queue &queue) {
    each(
        queue, "local memory",
        [](auto item, auto scratch) {
            scratch[item.get_local_id(0)] = id(item);
            sycl::group_barrier(item.get_group());
            return scratch[group - 1 - item.get_local_id(0)];
        },
        [](int i) { return i ^ 63; });
    each(
        queue, "local atomics",
        [](auto item, auto scratch) {
            if (item.get_group().leader()) scratch[0] = 0;
            sycl::group_barrier(item.get_group());
            sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::work_group,
                             sycl::access::address_space::local_space>(scratch[0]) += id(item);
            sycl::group_barrier(item.get_group());
            return scratch[0];
        },
        [](int i) { return sum(i & -64, (i & -64) + 64); });
    each(
        queue, "group algorithms",
        [](auto item, auto) {
            auto all = item.get_group();
            return sycl::reduce_over_group(all, id(item), sycl::maximum<>()) +
                   sycl::exclusive_scan_over_group(all, id(item), sycl::plus<>()) +
                   sycl::group_broadcast(all, id(item), 5) + sycl::any_of_group(all, id(item) == 70) +
                   sycl::reduce_over_group(all, 1 << id(item) % 4, sycl::bit_or<>());
        },
        [](int i) { return (i | 63) + sum(i & -64, i) + (i & -64) + 5 + (i / 64 == 1) + 15; });
    each(
        queue, "sub-group algorithms",
        [](auto item, auto) {
            auto lanes = item.get_sub_group();
            int size = lanes.get_local_range()[0], lane = lanes.get_local_id()[0];
            int first = id(item) - lane, next = sycl::shift_group_left(lanes, id(item));
            return sycl::reduce_over_group(lanes, id(item), sycl::plus<>()) ==
                       sum(first, first + size) &
                   sycl::inclusive_scan_over_group(lanes, 1, sycl::plus<>()) == lane + 1 &
                   sycl::select_from_group(lanes, id(item), size - 1 - lane) ==
                       first + size - 1 - lane &
                   sycl::permute_group_by_xor(lanes, lane, size / 2) == (lane ^ size / 2) &
                   (lane == size - 1 | next == id(item) + 1) & sycl::all_of_group(lanes, lane < size);
        },
        [](int) { return 1; });
    each(
        queue, "maths",
        [](auto item, auto) {
            sycl::float4 x(id(item), 2, 3, 4);
            float one = sycl::pown(sycl::sin(x[0]), 2) + std::cos(x[0]) * std::cos(x[0]);
            return int(sycl::round(100 * one + sycl::dot(x, sycl::float4(1)))) +
                   sycl::clamp(id(item), 3, 9);
        },
        [](int i) { return 109 + i + std::clamp(i, 3, 9); });
}

void reductions(sycl::queue &queue) {
    sycl::buffer<int> total(1);
    sycl::buffer<float> largest(1);
    queue.submit([&](sycl::handler &handler) {
        auto fresh = sycl::property::reduction::initialize_to_identity();
        handler.parallel_for(sycl::range(5000), sycl::reduction(total, handler, sycl::plus<>(), fresh),
                             sycl::reduction(largest, handler, sycl::maximum<>(), fresh),
                             [](sycl::id<1> i, auto &total, auto &largest) {
                                 total += i[0];
                                 largest.combine(i[0] % 777 * 0.5f);
                             });
    });
    check("reductions", 1, [&](int) {
        return total.get_host_access()[0] == sum(0, 5000) && largest.get_host_access()[0] == 388;
    });
}

void hierarchy(sycl::queue &queue) {
    sycl::buffer<int> results(count);
    queue.submit([&](sycl::handler &handler) {
        sycl::accessor out(results, handler, sycl::write_only);
        handler.parallel_for_work_group(sycl::range(count / group), sycl::range(group), [=](sycl::group<1> all) {
            int shared[group];
            all.parallel_for_work_item([&](sycl::h_item<1> item) {
                shared[item.get_local_id(0)] = item.get_global_id(0);
            });
            all.parallel_for_work_item([&](sycl::h_item<1> item) {
                out[item.get_global_id()] = shared[group - 1 - item.get_local_id(0)];
            });
        });
    });
    sycl::host_accessor out(results);
    check("hierarchical", count, [&](int i) { return out[i] == (i ^ 63); });
}

struct Line {
    int slope;
    float offset;
};
constexpr sycl::specialization_id<Line> line(Line{1, 0});
constexpr sycl::specialization_id<int> unchanged(7);

void constants(sycl::queue &queue, int slope) {
    sycl::buffer<float> results(count);
    queue.submit([&](sycl::handler &handler) {
        sycl::accessor out(results, handler, sycl::write_only);
        handler.set_specialization_constant<line>({slope, 0.5f});
        handler.parallel_for(count, [=](sycl::item<1> i, sycl::kernel_handler kernel) {
            Line given = kernel.get_specialization_constant<line>();
            out[i] = given.slope * int(i) + given.offset +
                     kernel.get_specialization_constant<unchanged>();
        });
    });
    sycl::host_accessor out(results);
    check("specialisation constants", count, [&](int i) { return out[i] == slope * i + 7.5f; });
}

int main() {
    sycl::queue queue;
    groups(queue);
    reductions(queue);
    hierarchy(queue);
    constants(queue, 3);
    constants(queue, -2);
    return failures;
}
