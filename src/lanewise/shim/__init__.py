"""Native libraries through which C and Java hosts enter Python.

A front door describes its C functions as a `table.Library`; `generate.source` turns that into C.

Finding a function
    At the first call that needs Python, the shim imports `Library.module` and calls its
    `attach(dispatch: int, root: int) -> None` with two addresses: the dispatch table (one
    function pointer for each entry, in order) and the library's one static handle.
    The entry `name` then calls the module's attribute `name`, which is looked up once.
    Without such an attribute the entry fails with `Library.unsupported`.

Arguments are positional, in C order. Each has a kind:
    p   a pointer, handle or function pointer: an int, and 0 for NULL
    q   a 64-bit unsigned integer (size_t, bit fields): an int
    u   a 32-bit unsigned integer (counts, enumerations, booleans): an int
    i   a 32-bit signed integer: an int
    z   an unsigned char: an int
    c   a signed char: an int
    f   a float: its bits, as an int
    d   a double: its bits, as an int
    s   a C string: bytes, or None for NULL
    b   a block whose size is the previous argument: bytes, or None for NULL.
        A block of more than 64 KiB is not read, and arrives as b"".
    w   an array of size_t whose length is the last `u` before it: a tuple of ints, or None for
        NULL. An array of more than 3 is not read, and arrives as ().
    e   (last) a pointer that receives the status. It is *not* passed: the shim fills it in.

Results
    status    return None (or 0) for success, or a status as an int
    pointer   return the handle or address as an int (None is NULL); `e` receives 0
    void      the result is ignored

Failure
    Raise any `Exception`. The shim then calls the module's
    `failed(name: str, error: Exception, arguments: tuple) -> tuple[int, int]`, which logs the
    error and gives `(status, pointer)`: the status to return or to store through `e`, and the
    pointer to return, usually 0. So entry points need no wrapper, and success costs nothing.
    KeyboardInterrupt and SystemExit fail the call with `Library.broken`, and are raised again
    in the host once the call has returned.

Handles
    A handle is the address of a word that holds the address of the dispatch table, as ICD loaders
    require. `handles.HandlePool` makes them. The shim never looks inside one, so a dictionary
    from handle to object both validates and translates.

Several libraries
    A process may load any number of them. They start Python once between them, through the symbol
    `lanewise_process_1`, which each must export. A library lies anywhere under `_built`.

Calling the host
    `host.call(address, *words)` calls a C function on up to six words, without the GIL.

During a call the GIL is held, the floating-point state is the default, and an exception that
the host had pending is put aside. Calls come from any thread, and can nest: a finaliser of the
host may release an object in the middle of any of our functions, so `release` entries must not
take a lock that is not re-entrant. `os.register_at_fork` handlers run in C hosts too.
"""
