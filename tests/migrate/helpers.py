import json
import os
import pty
import subprocess
from contextlib import suppress

from tests.tools import BCMIGRATE, bcmigrate


def snapshot(root):
    return {
        str(p.relative_to(root)): p.read_bytes() for p in sorted(root.rglob("*")) if p.is_file()
    }


def audited(*arguments, status=1):
    return json.loads(bcmigrate("audit", "--format", "json", *arguments, status=status).stdout)


def error(*arguments, **options):
    """The one line that a failing command prints."""
    (line,) = bcmigrate(*arguments, status=2, **options).stderr.decode().splitlines()
    return line


def on_terminal(*arguments, status=0, piped=False, **variables):
    """What a command sends to its terminal. If `piped`, that is only standard error."""
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "100", "NO_COLOR": "", **variables}
    stdout, chunks = subprocess.PIPE if piped else theirs, []
    command = [BCMIGRATE, *arguments]
    with subprocess.Popen(command, stdout=stdout, stderr=theirs, env=environment) as process:
        os.close(theirs)
        with suppress(OSError):  # It is how a terminal ends.
            while chunk := os.read(ours, 4096):
                chunks.append(chunk)
    os.close(ours)
    assert process.returncode == status
    return b"".join(chunks).decode()
