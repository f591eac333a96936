"""Names are bytes in a file and `str` in the program, and survive the trip both ways."""


def decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def is_number(text: str, most_digits: int) -> bool:
    """`str.isdigit` alone would take digits that `int` does not."""
    return text.isascii() and text.isdigit() and len(text) <= most_digits
