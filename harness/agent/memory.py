"""Measures a trial's peak memory, and tells when a session holds so much that it should be replaced."""

import contextlib
import gc
import os
import resource
from pathlib import Path

from .runtime import Runtime

MOST_HELD_BYTES = 1 << 30
# cuBLAS, cuDNN and Inductor together take over a gigabyte as tests first use them, and would again in a new session.
_ROOM_FOR_GPU_LIBRARIES = 3 << 30


class Memory:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._statm = os.open("/proc/self/statm", os.O_RDONLY)
        self._peak_is_the_trials = True
        self._allowed_host = self._allowed_gpu = MOST_HELD_BYTES
        self._allowed_host += self._resident()

    def reset_peaks(self) -> None:
        try:
            Path("/proc/self/clear_refs").write_bytes(b"5")
        except OSError:
            self._peak_is_the_trials = False
        if self._runtime.on_gpu:
            self._runtime.torch.cuda.reset_peak_memory_stats()

    def peaks(self, with_children: bool) -> dict[str, int | None]:
        users = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN) if with_children else (resource.RUSAGE_SELF,)
        host = max(resource.getrusage(user).ru_maxrss for user in users) * 1024
        # Only the caching allocator knows the GPU's.
        gpu = self._allocator("allocated_bytes", "peak") or None
        return {"peak_rss_bytes": host if self._peak_is_the_trials else None, "peak_gpu_bytes": gpu}

    def free_gpu_bytes(self) -> int:
        return int(self._runtime.torch.cuda.mem_get_info()[0]) if self._runtime.on_gpu else 0

    def allow_what_is_held(self) -> None:
        """Imports and wider fixtures hold memory on purpose, and a new session would only take it again."""
        self._allowed_host = max(self._allowed_host, self._resident() + MOST_HELD_BYTES // 2)
        self._allowed_gpu = max(self._allowed_gpu, self._allocator("allocated_bytes") + MOST_HELD_BYTES // 2)

    def stays_held(self) -> bool:
        if self._holds_too_much():
            gc.collect()
            if self._holds_too_much():
                return True
        return self._runtime.on_gpu and self._gpu_stays_held()

    def _holds_too_much(self) -> bool:
        if (excess := self._resident() - self._allowed_host) <= 0:
            return False
        return excess > _ROOM_FOR_GPU_LIBRARIES or not self._runtime.on_gpu or _host_runs_short()

    def _gpu_stays_held(self) -> bool:
        torch = self._runtime.torch
        if reserved := self._allocator("reserved_bytes"):
            if reserved > self._allowed_gpu:
                gc.collect()
                torch.cuda.empty_cache()
            return self._allocator("allocated_bytes") > self._allowed_gpu
        # Without the caching allocator the tensors must be counted, which is worth it only when memory runs short.
        free, total = torch.cuda.mem_get_info()
        if free > total // 2:
            return False
        gc.collect()
        sizes = {}
        for item in gc.get_objects():
            with contextlib.suppress(RuntimeError, NotImplementedError):
                if issubclass(type(item), torch.Tensor) and item.is_cuda:
                    sizes[item.untyped_storage().data_ptr()] = item.untyped_storage().nbytes()
        return bool(sum(sizes.values()) > self._allowed_gpu)

    def _allocator(self, counter: str, moment: str = "current") -> int:
        if not self._runtime.on_gpu:
            return 0
        return int(self._runtime.torch.cuda.memory_stats_as_nested_dict()[counter]["all"][moment])

    def _resident(self) -> int:
        return int(os.pread(self._statm, 128, 0).split()[1]) * resource.getpagesize()


def _host_runs_short() -> bool:
    sizes = {line.split()[0]: int(line.split()[1]) for line in Path("/proc/meminfo").read_text().splitlines()}
    return sizes["MemAvailable:"] < sizes["MemTotal:"] // 2
