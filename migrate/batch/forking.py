"""What a new process needs as it is forked."""

import os

from formats.light import Iterator, contextmanager, signal, suppress

# In /proc/PID/stat, counted from the field after the program's name.
_PROCESSOR_FIELD = 36


@contextmanager
def signals_held() -> Iterator[None]:
    """Delivers signals only at the end, when a new process knows what it is.

    Our handlers raise. Within `os.fork`, Python would print the exception and go on, and just after
    it the child would clean up as if it were the parent.
    """
    before = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def move_aside(child: int) -> None:
    """Starts a child on another core than this process has, and then leaves it free to move.

    Linux often lets the two take turns on one core for some milliseconds, while another is idle.
    """
    with suppress(OSError), open("/proc/self/stat", "rb") as status:
        own = int(status.read().rpartition(b")")[2].split()[_PROCESSOR_FIELD])
        allowed = os.sched_getaffinity(0)
        os.sched_setaffinity(child, allowed - {own})
        os.sched_setaffinity(child, allowed)
