"""Measures a script's peak memory, without the parts of it that come by chance."""

import json
import textwrap

from child import output_of

# Huge pages round memory up by 2 MiB here and there, as addresses and the kernel's supply allow.
PRELUDE = """
import ctypes
PR_SET_THP_DISABLE = 41
ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, *map(ctypes.c_ulong, (1, 0, 0, 0)))
peaks = []
def note_peak():
    with open("/proc/self/status") as status:
        peaks.append(int(status.read().split("VmHWM:")[1].split()[0]) / 1024)
note_peak()
"""


def peaks_of(source, **environment):
    """How far the peak has risen since the imports, in MiB, at each call of `note_peak()`."""
    script = PRELUDE + textwrap.dedent(source) + "\nprint(peaks)"
    # glibc gives each thread a heap whose free space no other uses. With several, the peak is the
    # sum of their peaks, which depends on how the threads happened to share the work.
    start, *peaks = json.loads(output_of(script, MALLOC_ARENA_MAX="1", **environment))
    return [peak - start for peak in peaks]
