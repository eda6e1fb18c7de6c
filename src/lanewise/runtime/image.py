"""Memory seen as pixels."""

from lanewise.compiler import images
from lanewise.compiler.facts import Size
from lanewise.compiler.images import Format
from lanewise.devices import host_memory
from lanewise.devices.interface import Layout
from lanewise.runtime.context import Context
from lanewise.runtime.memory import Memory


class Image:
    """Sizes, origins and regions are (x, y, z). The layers of any array, 1D too, lie along z.

    Release `memory` to release the image. To share a buffer's or another image's pixels, make one
    on `memory.part(0, size)`. A pitch of zero means that rows or slices are packed.
    """

    levels = 1
    """Only shaders see the later mip levels, which lie as `images.first_row` says."""

    def __init__(
        self, memory: Memory, format: Format, size: Size, row_pitch: int = 0, slice_pitch: int = 0
    ) -> None:
        self.memory = memory
        self.format = format
        self.size = size
        self.pixel_bytes = images.FORMATS[format]
        self.row_pitch = row_pitch or size[0] * self.pixel_bytes
        self.slice_pitch = slice_pitch or size[1] * self.row_pitch

    @classmethod
    def allocate(
        cls, context: Context, format: Format, size: Size, copy_from: Layout | None = None
    ) -> "Image":
        """A packed image, filled from the host's rows at `copy_from` if that is given."""
        width, height, depth = extent = size[0] * images.FORMATS[format], size[1], size[2]
        if copy_from is None or copy_from[1:] == (width, width * height):
            start = copy_from.start if copy_from else 0
            return cls(Memory.allocate(context, width * height * depth, start), format, size)
        memory = Memory.allocate(context, width * height * depth)
        host = memory.host_address()
        memory.storage.bring_to(None, writes=True)
        for index, row in enumerate(copy_from.rows(extent)):
            host_memory.copy(host + index * width, row, width)
        return cls(memory, format, size)

    def layout(self, origin: Size) -> Layout:
        """Of a box that begins at the pixel `origin`, for the queue's box operations."""
        x, y, z = origin
        start = x * self.pixel_bytes + y * self.row_pitch + z * self.slice_pitch
        return Layout(start, self.row_pitch, self.slice_pitch)

    def extent(self, region: Size) -> Size:
        """`region` with its width in bytes."""
        return region[0] * self.pixel_bytes, region[1], region[2]

    def descriptor(self) -> bytes:
        pitches = self.row_pitch, self.slice_pitch
        return images.describe(self.memory.address, self.format, self.size, *pitches, self.levels)
