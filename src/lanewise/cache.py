"""The per-user disk cache: checksummed, size-capped and written atomically. A fault is a miss."""

import os
import sys
from _blake2 import blake2b  # `hashlib` would load OpenSSL: 3 ms and 4 MB.

from lanewise import __version__, built, log, settings

LIMIT_BYTES = 1 << 30
_DIGEST_BYTES = 16
_SHARDS = 256  # Each is trimmed alone, so no write has to list the whole cache.
_stamp = b""


def key(*parts: object) -> str:
    """A name for `parts`, this release and its compiler. A part is bytes or has a stable repr."""
    digest = blake2b(_compiler_stamp(), digest_size=20)
    for part in parts:
        if isinstance(part, str):
            data = b"s" + part.encode(errors="surrogatepass")
        else:
            data = b"b" + part if isinstance(part, bytes) else b"r" + ascii(part).encode()
        digest.update(len(data).to_bytes(8, "little"))
        digest.update(data)
    return digest.hexdigest()


def get(key: str) -> bytes | None:
    if not (path := _path(key)):
        return None
    try:
        with open(path, "rb", buffering=0, opener=_without_waiting) as file:
            checksum, data = file.read(_DIGEST_BYTES), file.readall()
    except OSError:
        return None
    if checksum != _checksum(key, data):
        log.debug(f"ignoring the damaged cache entry {path}")
        return None
    return data


def put(key: str, data: bytes) -> None:
    if not (path := _path(key)):
        return
    shard = os.path.dirname(path)
    draft = f"{path}.{os.urandom(8).hex()}"  # Containers and machines share process ids.
    try:
        os.makedirs(os.path.dirname(shard), 0o700, exist_ok=True)
        os.makedirs(shard, 0o700, exist_ok=True)
        file = open(draft, "xb")  # noqa: SIM115
        try:
            with file:
                file.write(_checksum(key, data))
                file.write(data)
            os.replace(draft, path)
        except BaseException:  # Perhaps the disk is full.
            os.unlink(draft)
            raise
        _trim(shard, path)
    except OSError as error:
        log.debug(f"cannot write to the cache: {error}")


def folder() -> str:
    """Where the cache lives, or an empty string if it is off or the user has no home."""
    base = "" if settings.NO_CACHE.get() else user_folder()
    return base and os.path.join(base, "lanewise")


def user_folder() -> str:
    """Where all the user's caches live, or an empty string."""
    base = os.environ.get("XDG_CACHE_HOME", "")
    if not os.path.isabs(base):
        base = os.path.expanduser("~/.cache")
    return base if os.path.isabs(base) else ""


def shards() -> list[str]:
    """The folders that may hold entries. `lanewise run` keeps other things beside them."""
    root = folder()
    return [f"{root}/{number:02x}" for number in range(_SHARDS)] if root else []


def entries(shard: str) -> list[tuple[os.stat_result, str]]:
    """Each file's status and path, with the drafts that killed processes have left."""
    found = []
    for name in os.listdir(shard):
        try:
            found.append((os.lstat(f"{shard}/{name}"), f"{shard}/{name}"))
        except FileNotFoundError:  # Another process has renamed or dropped it.
            continue
    return found


def _path(key: str) -> str:
    root = folder()
    return root and f"{root}/{key[:2]}/{key[2:]}"


def _without_waiting(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NONBLOCK)  # To open a pipe would block for ever.


def _checksum(key: str, data: bytes) -> bytes:
    digest = blake2b(key.encode(), digest_size=_DIGEST_BYTES)
    digest.update(data)
    return digest.digest()


def _trim(shard: str, newest: str) -> None:
    """Drop the least recently used entries of a shard that is over its share of the limit."""
    files = entries(shard)
    excess = sum(status.st_size for status, _ in files) - LIMIT_BYTES // _SHARDS
    for status, path in sorted(files, key=lambda file: max(file[0].st_atime, file[0].st_mtime)):
        if excess > 0 and path != newest:
            os.unlink(path)
            excess -= status.st_size


def _compiler_stamp() -> bytes:
    """Changes whenever the compiler does, by a release or by an edit in a checkout."""
    global _stamp
    if not _stamp:
        facts: list[object] = [__version__, sys.byteorder]
        compiler = os.path.join(os.path.dirname(__file__), "compiler")
        folders = list(filter(os.path.isdir, (compiler, built.path("library"))))
        for path in folders:
            for entry in sorted(os.scandir(path), key=lambda entry: entry.name):
                if not entry.is_dir():
                    status = entry.stat()
                    facts.append((entry.name, status.st_size, status.st_mtime_ns))
                elif entry.name != "__pycache__":
                    folders.append(entry.path)
        _stamp = blake2b(ascii(facts).encode()).digest()
    return _stamp
