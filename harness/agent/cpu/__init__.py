"""Lets code that was written for a GPU run on a CPU, under Triton's interpreter, and compute what it would there."""

from . import assembly, cuda, driver, kernels, launches, libdevice, missing, numbers, reductions, syntax


def install(redirect_cuda: bool) -> None:
    """Call this once, before a probe wraps any part of the interpreter and before a case defines a kernel."""
    for part in (syntax, kernels, launches, numbers, reductions, libdevice, assembly, missing):
        part.install()
    driver.install(redirect_cuda)
    if redirect_cuda:
        cuda.install()
