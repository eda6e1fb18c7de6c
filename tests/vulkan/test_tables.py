"""The driver's tables, against the system's headers."""

import ctypes
import inspect
import re

from commands import output
from vulkan.client import HEADER, vk

from lanewise.api.vulkan import constants, entry_points, formats, front_door, libraries, structures
from lanewise.compiler.images import FORMATS

C_TYPES = {
    ctypes.c_float: "float",
    ctypes.c_int32: "int32_t",
    ctypes.c_char: "char",
    ctypes.c_uint8: "uint8_t",
}


def test_structures_and_constants(tmp_path):
    facts = [f"VK_{n} == {v}{'u' * (v >= 0)}" for n, v in vars(constants).items() if n.isupper()]
    type_names = {n.replace("_", ""): n for n in vars(vk) if n.startswith("STRUCTURE_TYPE_")}
    for name in structures.ROWS:
        kind = getattr(structures, name)
        facts.append(f"sizeof(Vk{name}) == {ctypes.sizeof(kind)}")
        if kind.code is not None:
            facts.append(f"VK_{type_names['STRUCTURETYPE' + name.upper()]} == {kind.code}")
        for member, own_type in kind._fields_:
            field, access = getattr(kind, member), f"((Vk{name} *)0)->{member}"
            facts.append(f"offsetof(Vk{name}, {member}) == {field.offset}")
            facts.append(f"sizeof {access} == {field.size}")
            if issubclass(own_type, ctypes.Array):
                own_type, access = own_type._type_, f"{access}[0]"
            for ours, theirs in C_TYPES.items():
                facts.append(
                    f"_Generic({access}, {theirs}: 1, default: 0) == {int(own_type is ours)}"
                )
    checks = "".join(f'_Static_assert({fact}, "{fact}");\n' for fact in facts)
    (tmp_path / "check.c").write_text(f"#include <vulkan/vulkan_core.h>\n{checks}")
    assert output("gcc", "-fsyntax-only", tmp_path / "check.c") == ""


def test_arguments():
    declared = dict(re.findall(r"VKAPI_CALL (\w+)\(([^;]*)\);", HEADER))
    handles = set(re.findall(r"_HANDLE\((Vk\w+)\)", HEADER))

    def kind(parameter):
        type = parameter.split()[0]
        if "*" in parameter or type in handles:
            return "p"
        return "q" if type in ("uint64_t", "size_t", "VkDeviceSize") else "u"

    for name, arguments, *_ in entry_points.LIBRARY.entries:
        assert "".join(map(kind, declared[name].split(","))).startswith(arguments.replace("b", "p"))
        inspect.signature(getattr(front_door, name)).bind(*arguments)


def test_every_command_of_vulkan_1_2_is_there():
    wanted = re.findall(r"VKAPI_CALL (\w+)\(", HEADER.partition("#define VK_VERSION_1_3")[0])
    offered = re.findall(r'\{"(vk\w+)", [a-z]', libraries.driver_source())
    answered_by_loader = {f"vkEnumerate{kind}LayerProperties" for kind in ("Instance", "Device")}
    assert set(wanted) - set(offered) == answered_by_loader


def test_formats_are_what_their_names_say():
    names = {n: name for name, n in vars(vk).items() if re.fullmatch(r"FORMAT_[RGBA]\d.*", name)}
    kinds = {"UINT": "UNSIGNED", "SINT": "SIGNED", "SFLOAT": "FLOAT", "SRGB": "UNORM"}
    for number, format in formats.FORMATS.items():
        _, shape, kind, *packed = names[number].split("_")
        order = re.sub(r"\d", "", shape)[:: -1 if packed else 1]
        assert format.order.name == "S" * (kind == "SRGB") + order
        assert kinds.get(kind, kind) in format.channel.name.split("_")
        assert 8 * FORMATS[format] == sum(map(int, re.findall(r"\d+", shape)))
