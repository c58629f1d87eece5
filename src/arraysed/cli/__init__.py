"""The `arraysed` command. Each subcommand is a module here, imported when it runs."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module

from arraysed.cli.memory import collect_garbage_rarely, keep_freed_memory
from arraysed.cli.parser import HYDRA_COMMANDS, make_parser
from arraysed.errors import InputError, error_line


def main(argv: Sequence[str] | None = None) -> None:
    if argv is None:
        keep_freed_memory()
        collect_garbage_rarely()
    try:
        _run(list(sys.argv[1:] if argv is None else argv))
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (InputError, OSError) as error:
        sys.exit(error_line(error))
    except KeyboardInterrupt:
        sys.exit(130)


def _run(argv: list[str]) -> None:
    if argv and argv[0] in HYDRA_COMMANDS:
        getattr(import_module("arraysed.training.commands"), argv[0])(argv[1:])
    else:
        arguments = vars(make_parser().parse_args(argv))
        import_module(f"arraysed.cli.{arguments.pop('command')}").run(**arguments)
