"""The few JNI functions that we need, called through the JVM's table.

No call holds the GIL: one may wait for a collection, which waits for a thread that needs the GIL.
"""

from ctypes import c_int32, c_uint64, create_string_buffer
from enum import IntEnum

from lanewise.api.okra.errors import OkraError, Status
from lanewise.shim import host


class Slot(IntEnum):
    """Places in the function table, from the JNI specification."""

    FindClass = 6
    ExceptionClear = 17
    NewGlobalRef = 21
    DeleteGlobalRef = 22
    DeleteLocalRef = 23
    IsSameObject = 24
    GetObjectClass = 31
    GetMethodID = 33
    CallObjectMethodA = 36
    GetFieldID = 94
    GetLongField = 101
    GetStaticMethodID = 113
    CallStaticObjectMethodA = 116
    GetStaticFieldID = 144
    GetStaticIntField = 150
    NewString = 163
    GetStringLength = 164
    GetArrayLength = 171
    NewObjectArray = 172
    GetObjectArrayElement = 173
    NewIntArray = 179
    GetByteArrayRegion = 200
    GetStringRegion = 220
    GetPrimitiveArrayCritical = 222
    ReleasePrimitiveArrayCritical = 223
    NewWeakGlobalRef = 226
    DeleteWeakGlobalRef = 227
    ExceptionCheck = 228


def word_at(address: int) -> int:
    return c_uint64.from_address(address).value


class Jni:
    """One thread's `JNIEnv`. Objects are references, as ints, and 0 is null."""

    def __init__(self, address: int) -> None:
        self._address = address
        self._table = word_at(address)

    def call(self, slot: Slot, *arguments: host.Word) -> int:
        return host.call(word_at(self._table + 8 * slot), self._address, *arguments)

    def checked(self, slot: Slot, *arguments: host.Word) -> int:
        """For a function that may throw. OKRA's methods never do."""
        result = self.call(slot, *arguments)
        if self.call(Slot.ExceptionCheck) & 0xFF:
            self.call(Slot.ExceptionClear)
            names = "".join(f" {each.decode()}" for each in arguments if isinstance(each, bytes))
            raise OkraError(f"the JVM refused {slot.name}{names}", Status.UNKNOWN)
        return result

    def integer(self, slot: Slot, *arguments: host.Word) -> int:
        return c_int32(self.call(slot, *arguments)).value

    def is_same(self, first: int, second: int) -> bool:
        return bool(self.call(Slot.IsSameObject, first, second) & 0xFF)

    def long_field(self, owner: int, name: bytes) -> int:
        field = self.checked(Slot.GetFieldID, self.call(Slot.GetObjectClass, owner), name, b"J")
        return self.call(Slot.GetLongField, owner, field)

    def static_int(self, class_name: bytes, name: bytes) -> int:
        owner = self.checked(Slot.FindClass, class_name)
        field = self.checked(Slot.GetStaticFieldID, owner, name, b"I")
        return self.integer(Slot.GetStaticIntField, owner, field)

    def invoke(self, class_name: bytes, name: bytes, type_: bytes, this: int, *words: int) -> int:
        """Call a method that returns an object. It is static if `this` is null."""
        owner, values = self.checked(Slot.FindClass, class_name), (c_uint64 * len(words))(*words)
        if this:
            method = self.checked(Slot.GetMethodID, owner, name, type_)
            return self.checked(Slot.CallObjectMethodA, this, method, values)
        method = self.checked(Slot.GetStaticMethodID, owner, name, type_)
        return self.checked(Slot.CallStaticObjectMethodA, owner, method, values)

    def text(self, string: int) -> str:
        length = self.integer(Slot.GetStringLength, string)
        units = create_string_buffer(2 * length)
        self.checked(Slot.GetStringRegion, string, 0, length, units)
        return units.raw.decode("utf-16-le", "replace")

    def new_string(self, text: str) -> int:
        units = text.encode("utf-16-le")
        return self.call(Slot.NewString, units, len(units) // 2)

    def bytes_of(self, array: int) -> bytes:
        length = self.integer(Slot.GetArrayLength, array)
        data = create_string_buffer(length)
        self.checked(Slot.GetByteArrayRegion, array, 0, length, data)
        return data.raw
