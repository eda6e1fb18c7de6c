"""The one exception by which an entry point refuses a call."""


class CLError(Exception):
    """A status code, and a sentence for the context's callback and the debug log."""

    def __init__(self, code: int, reason: str, result: int = 0) -> None:
        self.code = code
        self.reason = reason
        self.result = result  # A failed link still returns its program, which has the log.
