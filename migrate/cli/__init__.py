"""The command line.

process       signals, standard streams and the exit status
syntax        every command and flag, and a quick reader of plain lines
typer_app     help, and every other line
commands      what each command does
plugins       `--plugin`
"""


def main() -> None:
    """The `bcmigrate` script."""
    from migrate.cli import process

    process.main()
