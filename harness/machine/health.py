"""A script that exits with 0 if the visible GPU still takes a context and a little work. Its argument is the device."""

import ctypes
import sys

OUT_OF_MEMORY = 2  # CUDA and HIP both give this error, and it is then the exit status.


def _nvidia_error() -> int:
    cuda = ctypes.CDLL("libcuda.so.1")
    context, memory = ctypes.c_void_p(), ctypes.c_uint64()
    return int(
        cuda.cuInit(0)
        or cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
        or cuda.cuCtxSetCurrent(context)
        or cuda.cuMemAlloc_v2(ctypes.byref(memory), ctypes.c_size_t(4))
        or cuda.cuMemsetD8_v2(memory, 0, ctypes.c_size_t(4))
        or cuda.cuCtxSynchronize()
    )


def _amd_error() -> int:
    try:
        hip = ctypes.CDLL("libamdhip64.so")
    except OSError:  # the only HIP runtime is the one inside PyTorch
        import torch

        try:
            return int(torch.zeros(1, device="cuda").item())
        except torch.OutOfMemoryError:
            return OUT_OF_MEMORY
    memory = ctypes.c_void_p()
    return int(
        hip.hipMalloc(ctypes.byref(memory), ctypes.c_size_t(4))
        or hip.hipMemset(memory, 0, ctypes.c_size_t(4))
        or hip.hipDeviceSynchronize()
    )


if __name__ == "__main__":
    error = {"cuda": _nvidia_error, "rocm": _amd_error}[sys.argv[1]]()
    sys.exit(error if error in (0, OUT_OF_MEMORY) else 1)
