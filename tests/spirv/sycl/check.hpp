// Each program prints one line for each thing that it checks, and fails if any is wrong.
#pragma once
#include <cstdio>
#include <sycl/sycl.hpp>

inline int failures = 0;

template <typename Predicate> void check(const char *name, size_t count, Predicate holds) {
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++) wrong += !holds(i);
    std::printf("%s: %s\n", name, wrong ? "wrong" : "right");
    failures += wrong != 0;
}
