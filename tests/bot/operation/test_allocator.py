import platform
import subprocess
import sys

import pytest

THREADS = """
import ctypes, sys, threading
from bot.operation.allocator import use_one_heap
if sys.argv[1] == "one":
    use_one_heap()
threading.Thread(target=bytearray, args=[10_000]).start()
for thread in threading.enumerate()[1:]:
    thread.join()
ctypes.CDLL(None).malloc_stats()"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="Only glibc has such heaps.")
@pytest.mark.parametrize(("asked", "heaps"), [("usual", 2), ("one", 1)])
def test_threads_share_one_heap(asked, heaps):
    ran = subprocess.run([sys.executable, "-c", THREADS, asked], capture_output=True, text=True)
    assert ran.stderr.count("Arena ") == heaps
