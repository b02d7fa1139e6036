"""A small program that runs one shell command and then kills every process that the command started.

It ends the command when its own standard input closes, which happens however its parent ends, `kill -9` included.
It runs without site packages so that it starts quickly, and can therefore import only the standard library.
"""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
import threading

if sys.platform == "win32":

    def supervise(shell: str, command: str) -> int:
        kernel = ctypes.WinDLL("kernel32", use_last_error=True)
        kernel.CreateJobObjectW.restype = ctypes.c_void_p
        job = ctypes.c_void_p(kernel.CreateJobObjectW(None, None))
        # JOBOBJECT_EXTENDED_LIMIT_INFORMATION, with KILL_ON_JOB_CLOSE so that the children exit with us.
        limits = (ctypes.c_uint32 * (36 if ctypes.sizeof(ctypes.c_void_p) == 8 else 28))()
        limits[4] = 0x2000
        limited = kernel.SetInformationJobObject(job, 9, limits, ctypes.sizeof(limits))
        if not (limited and kernel.AssignProcessToJobObject(job, ctypes.c_void_p(-1))):
            raise ctypes.WinError(ctypes.get_last_error())
        child = subprocess.Popen(f'"{shell}" /d /s /c "{command}"', stdin=subprocess.DEVNULL)
        threading.Thread(target=lambda: (os.read(0, 1), os._exit(1)), daemon=True).start()
        return child.wait()

else:

    def supervise(shell: str, command: str) -> int:
        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)  # PR_SET_CHILD_SUBREAPER: daemons become our children
        child = subprocess.Popen([shell, "-c", "--", command], stdin=subprocess.DEVNULL, process_group=0)

        def kill_group(*_: object) -> None:
            with contextlib.suppress(OSError):
                os.killpg(child.pid, signal.SIGKILL)

        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            signal.signal(number, kill_group)
        threading.Thread(target=lambda: kill_group(os.read(0, 1)), daemon=True).start()
        status = child.wait()
        kill_group()
        while sys.platform == "linux" and any([_kill(orphan) for orphan in _children()]):  # noqa: C419 - no short circuit
            pass
        return status if status >= 0 else 128 - status

    def _children() -> list[int]:
        found = []
        for name in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as stat:
                if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                    found.append(int(name))
        return found

    def _kill(child: int) -> bool:
        try:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
        except OSError:
            return False
        return True


if __name__ == "__main__":
    os._exit(supervise(*sys.argv[1:]))
