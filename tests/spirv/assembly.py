"""Modules written as text, and assembled by Khronos's `spirv-as`."""

import subprocess

CAPABILITIES = """Addresses Linkage Kernel Int8 Int16 Int64 Float16 Float64 GenericPointer Groups
    ImageBasic LiteralSampler"""
TYPES = {"char": "Int 8 0", "int": "Int 32 0", "long": "Int 64 0"}
TYPES |= {"half": "Float 16", "float": "Float 32", "double": "Float 64"}
SPACES = {"g": "CrossWorkgroup", "p": "Function", "l": "Workgroup", "a": "Generic"}
NUMBERS = (*range(17), 31, 100, 255, 256)


def assemble(text, version="1.6"):
    command = ["spirv-as", "--target-env", f"spv{version}", "-o", "-", "-"]
    done = subprocess.run(command, input=text.encode(), capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def module(body, declarations="", annotations="", functions="", capabilities="", kernels=("k",)):
    """A kernel `(global int *out, global int *in)`, in which %i is the global id.

    Types are named as in C, a pointer by a letter of SPACES first, and the integer n as %cn.
    """
    lines = [f"OpCapability {name}" for name in f"{CAPABILITIES} {capabilities}".split()]
    lines += ['%std = OpExtInstImport "OpenCL.std"', "OpMemoryModel Physical64 OpenCL"]
    lines += [f'OpEntryPoint Kernel %k "{name}" %ids' for name in kernels]
    lines += [annotations, "OpDecorate %ids BuiltIn GlobalInvocationId"]
    lines += ["%void = OpTypeVoid", "%bool = OpTypeBool"]
    for name, type in TYPES.items():
        lines.append(f"%{name} = OpType{type}")
        lines += [f"%{name}{n} = OpTypeVector %{name} {n}" for n in (2, 3, 4)]
        lines += [f"%{s}{name} = OpTypePointer {space} %{name}" for s, space in SPACES.items()]
    lines += [f"%c{number} = OpConstant %int {number}" for number in NUMBERS]
    return "\n".join(
        [
            *lines,
            "%input = OpTypePointer Input %long3\n%ids = OpVariable %input Input",
            "%signature = OpTypeFunction %void %gint %gint",
            declarations,
            functions,
            "%k = OpFunction %void None %signature",
            "%out = OpFunctionParameter %gint\n%in = OpFunctionParameter %gint\n%start = OpLabel",
            "%id3 = OpLoad %long3 %ids\n%id = OpCompositeExtract %long %id3 0",
            "%i = OpUConvert %int %id",
            body,
            "OpReturn\nOpFunctionEnd\n",
        ]
    )


def mutate(words, source):
    """Mostly keeps the instructions whole, so that the change gets past the reader."""
    starts, position = [], 5
    while position < len(words):
        starts.append(position)
        position += words[position] >> 16
    at, other = (source.choice(starts[source.choice([0, len(starts) * 2 // 3]) :]) for _ in "ab")
    count = words[at] >> 16
    operand = at + source.randrange(count)
    match source.randrange(8):
        case 0:
            words[operand] ^= 1 << source.randrange(32)
        case 1:
            words[at] = count << 16 | words[other] & 0xFFFF
        case 2:
            del words[at : at + count]
        case 3:
            words[other:other] = words[at : at + count]
        case 4:
            words[at] += 1 << 16
            words.insert(at + count, source.randrange(words[3]))
        case 5 if count > 1:
            words[at] -= 1 << 16
            del words[at + count - 1]
        case _ if operand > at:
            words[operand] = source.choice(
                [source.randrange(words[3]), words[other + 1 - (other + 1 == len(words))]]
            )
    return words
