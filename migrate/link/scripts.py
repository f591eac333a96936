"""The files that a linker script names. A `libfoo.so` or `libfoo.a` is often such a script."""

from collections.abc import Iterator

from formats.light import re
from formats.text import decode

_TOKEN = re.compile(r'(?s)/\*.*?(?:\*/|\Z)|"[^"]*"|[()]|[^\s(),;"]+')
_LISTS = ("INPUT", "GROUP", "STARTUP", "SEARCH_DIR")
_HEAD_BYTES = 64


def read(path: str) -> Iterator[tuple[str, str]]:
    """Each name, after the command that it belongs to. A file that is no script has none."""
    with open(path, "rb") as file:
        head = file.read(_HEAD_BYTES)
        if b"\0" in head or head.startswith(b"!<"):
            return
        text = decode(head + file.read())
    if not any(keyword in text for keyword in (*_LISTS, "INCLUDE")):
        return
    tokens = [token for token in _TOKEN.findall(text) if not token.startswith("/*")]
    command, depth = "", 0
    for before, token in zip(["", *tokens], tokens, strict=False):
        if token == "(" and (depth or before in _LISTS):
            command, depth = command if depth else before, depth + 1
        elif token == ")" and depth:
            depth -= 1
        elif depth and token != "AS_NEEDED":
            yield command, token.strip('"')
        elif before == "INCLUDE":
            yield before, token.strip('"')
