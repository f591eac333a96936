import json

from tests.tools import bcmigrate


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
