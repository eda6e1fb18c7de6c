"""Our view of ROCr, against its headers and its library."""

import ctypes
import re

from commands import output

from lanewise.devices.amd import abi, rocr

PRELUDE = """
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#include <type_traits>
template <class T> constexpr int size = sizeof(T);
template <> constexpr int size<void> = 0;
// A digit for the size of the result and of each parameter. Floats would go in other registers.
template <class Result, class... Parameters> constexpr long sizes(Result (*)(Parameters...)) {
    long digits = 10 + size<Result>;
    ((digits = 10 * digits + (std::is_floating_point_v<Parameters> ? 0 : size<Parameters>)), ...);
    return digits;
}
"""
FUNCTIONS = rocr.QUICK | rocr.SLOW


def assert_all(facts, folder):
    source = folder / "facts.cpp"
    source.write_text(PRELUDE + "".join(f"static_assert({fact});\n" for fact in facts))
    output("g++", "-std=c++17", "-fsyntax-only", source)


def test_constants(tmp_path):
    facts = [f"HSA_{name} == {value}" for name, value in vars(abi).items() if name.isupper()]
    assert len(facts) > 40
    assert_all(facts, tmp_path)


def test_structures(tmp_path):
    facts = []
    for name, type_ in vars(abi).items():
        if hasattr(type_, "_fields_"):
            theirs = "hsa" + re.sub("(?=[A-Z])", "_", name).lower() + "_t"
            facts.append(f"sizeof({theirs}) == {ctypes.sizeof(type_)}")
            for field, _ in type_._fields_:
                facts.append(f"offsetof({theirs}, {field}) == {getattr(type_, field).offset}")
                facts.append(f"sizeof({theirs}::{field}) == {getattr(type_, field).size}")
    assert len(facts) > 80
    assert_all(facts, tmp_path)


def test_functions(tmp_path):
    sizes = str.maketrans("wqub-", "88410")
    facts = [f"sizes(hsa_{name}) == 1{kinds.translate(sizes)}" for name, kinds in FUNCTIONS.items()]
    assert_all(facts, tmp_path)
    library = output("g++", f"-print-file-name={rocr.LIBRARY}").strip()
    assert set(FUNCTIONS) <= set(re.findall(r" T hsa_(\w+)", output("nm", "-D", library)))
