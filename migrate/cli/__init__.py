"""The command line.

process       signals, standard streams and the exit status
syntax        every command and flag, and a quick reader of plain lines
typer_app     help, and every other line
commands      what each command does
plugins       `--plugin`
"""

import gc
import os
import sys

from formats import finder

_NEED_FULL_EXIT = ("atexit", "migrate.cli.plugins")


def main() -> None:
    """Runs the command line, and raises SystemExit."""
    # Automatic collection would scan the loaded code and a module's many objects again and again,
    # so the collector is run by hand between modules.
    gc.disable()
    from migrate.cli import process

    process.main()


def script() -> None:
    """The `bcmigrate` script. Freeing every object at exit would take a tenth of a short run."""
    finder.load_directly()
    try:
        main()
    except SystemExit as end:
        # Only an exit handler or a plugin can have anything left to do.
        if isinstance(end.code, int) and sys.modules.keys().isdisjoint(_NEED_FULL_EXIT):
            sys.stderr.flush()
            os._exit(end.code)
        raise
