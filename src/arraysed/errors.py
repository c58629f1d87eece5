"""The errors that users can fix themselves."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad files or settings. The message is one line that names the cause."""


class Problems:
    """Raises the first fault that it is given, unless it is to `collect` them all."""

    def __init__(self, collect: bool = False) -> None:
        self.collect = collect
        self.found: list[str] = []
        self.passed_over: list[str] = []  # why files that might have been labels were not read as such

    def add(self, message: str) -> None:
        if not self.collect:
            raise InputError(message) from None
        self.found.append(message)

    @contextmanager
    def caught(self, prefix: str = "") -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.add(f"{prefix}{error}")


def error_line(error: Exception) -> str:
    return f"arraysed: error: {' '.join(str(error).splitlines())}"
