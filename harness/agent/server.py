"""Starts processes for the supervisor, and sees to it that nothing outlives them, or the supervisor.

The supervisor sends a socket for each process, and a request on it. The server answers there with the pid, and later
with how the process ended. When the supervisor shuts that socket, or dies, the process is killed.

Run as a script this is a keeper, which starts programs. A warm worker serves forks with the same loop.
It imports little, because a program's peak memory cannot be told below that of the process that starts it.
"""

import contextlib
import ctypes
import json
import os
import select
import signal
import socket
import sys
import time
from collections.abc import Callable, Collection

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Message = dict[str, Any]

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_HANDLED = (signal.SIGCHLD, signal.SIGTERM, signal.SIGHUP, signal.SIGINT)


def adopt_orphans() -> None:
    """Descendants that lose their parent, as daemons do, become this process's children."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def die_with_parent() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)


def has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def kill_children(spared: Collection[int] = (), spared_session: int | None = None) -> None:
    """Kill and reap children, then the orphans that this leaves, until there are none."""
    while has_children():
        strays = [pid for pid, session in children() if pid not in spared and session != spared_session]
        if not strays:
            return
        for pid in strays:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        for pid in strays:
            with contextlib.suppress(ChildProcessError):
                os.waitpid(pid, 0)


def children() -> list[tuple[int, int]]:
    """Return each one's pid and session."""
    found = []
    for name in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
        with contextlib.suppress(OSError, ValueError), open(f"/proc/{name}/stat", "rb") as stat:  # noqa: PTH123
            _state, parent, _group, session = stat.read().rpartition(b")")[2].split()[:4]
            if int(parent) == os.getpid():
                found.append((int(name), int(session)))
    return found


def send(line: socket.socket, **message: object) -> None:
    with contextlib.suppress(OSError):  # the other end's death is noticed by reading
        line.sendall(json.dumps(message).encode() + b"\n")


def receive(line: socket.socket) -> "Message | None":
    """Read one message. Only the side that is sent one message at a time may use this."""
    data = b""
    while not data.endswith(b"\n"):
        if not (more := line.recv(1 << 16)):
            return None
        data += more
    message: Message = json.loads(data)
    return message


class Server:
    def __init__(self, control: socket.socket) -> None:
        self._control = control
        self._running: dict[int, tuple[socket.socket, float]] = {}
        self._wakeup, self._alarm = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        self._poll = select.poll()
        self._poll.register(control, select.POLLIN)
        self._poll.register(self._wakeup, select.POLLIN)
        signal.set_wakeup_fd(self._alarm, warn_on_full_buffer=False)
        self._handlers = {number: signal.signal(number, lambda *_: None) for number in _HANDLED}
        with open("/proc/self/status") as status:  # noqa: PTH123
            self._own_kib = next(int(row.split()[1]) for row in status if row.startswith("VmRSS"))
        adopt_orphans()

    def serve(self, start: "Callable[[Message, socket.socket], int]") -> None:
        try:
            while self._turn(start):
                pass
        finally:
            kill_children()

    def forget(self) -> None:
        """Leave no trace of the server in a forked child."""
        signal.set_wakeup_fd(-1)
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        os.close(self._wakeup)
        os.close(self._alarm)
        for line in (self._control, *(line for line, _ in self._running.values())):
            line.close()

    def _turn(self, start: "Callable[[Message, socket.socket], int]") -> bool:
        ready = {descriptor for descriptor, _ in self._poll.poll()}
        for pid, (line, _) in self._running.items():
            if line.fileno() in ready:
                self._poll.unregister(line)
                os.kill(pid, signal.SIGKILL)
        if self._wakeup in ready:
            os.read(self._wakeup, 4096)
            self._reap()
        if self._control.fileno() in ready:
            _, descriptors, _, _ = socket.recv_fds(self._control, 1, 1)
            if not descriptors:
                return False
            line = socket.socket(fileno=descriptors[0])
            line.set_inheritable(False)
            if request := receive(line):
                began = time.perf_counter()
                pid = start(request, line)
                self._running[pid] = line, began
                self._poll.register(line, select.POLLRDHUP)
                send(line, pid=pid)
        return True

    def _reap(self) -> None:
        while has_children() and (ended := os.wait4(-1, os.WNOHANG))[0]:
            pid, status, usage = ended
            if pid not in self._running:
                continue
            line, began = self._running.pop(pid)
            wall_s = time.perf_counter() - began
            kill_children(spared=self._running)
            peak = usage.ru_maxrss * 1024 if usage.ru_maxrss > self._own_kib * 1.1 else None
            with contextlib.suppress(KeyError):
                self._poll.unregister(line)
            code = os.waitstatus_to_exitcode(status)
            send(line, exit={"code": code, "wall_s": wall_s, "peak_rss_bytes": peak})
            line.close()


def _spawn(request: "Message", _line: socket.socket) -> int:
    output = [(os.POSIX_SPAWN_OPEN, 1, request["log"], os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)]
    output.append((os.POSIX_SPAWN_DUP2, 1, 2))  # type: ignore[arg-type]

    def spawn(*argv: str) -> int:
        return os.posix_spawnp(
            argv[0],
            argv,
            request["environment"],
            file_actions=output,
            setpgroup=0,  # The portable builds of Python, such as uv's, cannot start a session here.
            setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),  # Python ignores these, and a program would inherit that
        )

    try:
        os.chdir(request["cwd"])
        os.putenv("PATH", request["environment"].get("PATH", os.defpath))
        return spawn(*request["argv"])
    except OSError as error:
        return spawn("/bin/sh", "-c", 'printf "cannot start: %s\\n" "$0"; exit 127', str(error))


if __name__ == "__main__":
    _control = socket.socket(fileno=int(sys.argv[1]))
    _control.set_inheritable(False)
    Server(_control).serve(_spawn)
