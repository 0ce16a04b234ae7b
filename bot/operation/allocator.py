"""Keeps the C library from holding on to memory that threads have freed."""

import ctypes

_M_ARENA_MAX = -8


def use_one_heap() -> None:
    """glibc gives each thread a heap of its own, and what is freed in one serves no other.

    Databases are opened by whichever thread is free, so each heap would grow to hold them all.
    Call this before any thread starts. Other C libraries lack the function, and the fault.
    """
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)
