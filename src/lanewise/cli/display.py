"""What the commands' tables and reports have in common."""

from collections.abc import Iterable, Sequence


def size(count: float) -> str:
    """A number of bytes, for people."""
    for unit in "B", "KiB", "MiB", "GiB":
        if count < 1024:
            return f"{count:.{int(unit != 'B')}f} {unit}"
        count /= 1024
    return f"{count:.1f} TiB"


def printable(text: str) -> str:
    """With escapes for what a terminal would obey or hide, and for bytes that are no UTF-8."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def table(rows: Iterable[Sequence[str]], text_columns: int) -> str:
    """Later columns hold numbers. No cell is cut or wrapped, so that the lines suit `grep`."""
    cells = [[*map(printable, row)] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(widths[index]) if index < text_columns else cell.rjust(widths[index])
            for index, cell in enumerate(row)
        ).rstrip()
        for row in cells
    )
