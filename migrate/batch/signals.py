"""Signals around a fork."""

from formats.light import Iterator, contextmanager, signal


@contextmanager
def held() -> Iterator[None]:
    """Delivers signals only at the end, when a new process knows what it is.

    Our handlers raise. Within `os.fork`, Python would print the exception and go on, and just after
    it the child would clean up as if it were the parent.
    """
    before = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
