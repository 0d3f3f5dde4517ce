"""A case gets what `python case.py` gives it, and no launch passes for checked that was not."""

import pytest
from support import kerneltrials, rows, write

KERNEL = """
    import torch, triton, triton.language as tl

    @triton.jit
    def fill(target, size: tl.constexpr):
        tl.store(target + tl.arange(0, size), 1.0)

    def run(elements):
        fill[(1,)](torch.zeros(128)[:elements], 64)
"""
IN_A_CHILD = """
    import multiprocessing, _kernel
    if __name__ == "__main__":
        _kernel.run(64)
        child = multiprocessing.get_context({!r}).Process(target={})
        child.start()
        child.join()
"""
SUITE = {
    "_kernel.py": KERNEL,
    "spawns_a_bug.py": IN_A_CHILD.format("spawn", "_kernel.run, args=(60,)"),
    "forks_a_correct_one.py": IN_A_CHILD.format("fork", "_kernel.run, args=(64,)"),
    "child_is_killed.py": IN_A_CHILD.format("fork", "lambda: (_kernel.run(64), __import__('signal').raise_signal(9))"),
    "thread_dies.py": """
        import threading, _kernel
        _kernel.run(64)
        threading.Thread(target=lambda: (1 / 0, _kernel.run(60))).start()
    """,
    "sets_variables_first.py": """
        import os
        os.environ["OMP_NUM_THREADS"] = "1"
        os.environ["TRITON_DEBUG"] = "1"
        import torch, triton, _kernel
        assert torch.get_num_threads() == 1 and triton.knobs.runtime.debug
        _kernel.run(64)
    """,
    "sets_none.py": """
        import os, torch, triton, _kernel
        assert torch.get_num_threads() == 2 and not triton.knobs.runtime.debug
        assert (os.environ["NUM_TOKENS"], os.environ["KEY_DIM"]) == ("4096", "64")
        _kernel.run(64)
    """,
    "_deprecated.py": "import warnings; warnings.warn('old', stacklevel=2)",
    "studies_its_imports.py": """
        import warnings
        with warnings.catch_warnings(record=True) as given:
            import _deprecated
        assert [each.filename for each in given] == [__file__]
        try:
            import absent_module
        except ImportError as error:
            assert error.__traceback__.tb_next is None
        __import__("_kernel").run(64)
    """,
    "leaks.py": "import os; raise OSError('x' * 385 + os.environ['SSHPASS'] + ' of 4096')",
}


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    home = write(tmp_path_factory.mktemp("environment"), SUITE)
    variables = {"NUM_TOKENS": "4096", "KEY_DIM": "64", "SSHPASS": "correct horse battery", "OMP_NUM_THREADS": "2"}
    kerneltrials("run", "--suite", ".", "--tool", "kernelcheck", "--repeats", 1, cwd=home, env=variables)
    return next(home.glob("results/*"))


def test_each_case_gets_its_answer(ran):
    assert {row["case"]: (row["status"], row["verdict"], row["launches"]) for row in rows(ran)} == {
        "spawns_a_bug.py": ("ok", "findings", 2),
        "forks_a_correct_one.py": ("ok", "clean", 2),
        "child_is_killed.py": ("ok", "inconclusive", 1),
        "thread_dies.py": ("ok", "inconclusive", 1),
        "sets_variables_first.py": ("ok", "clean", 1),
        "sets_none.py": ("ok", "clean", 1),
        "studies_its_imports.py": ("ok", "clean", 1),
        "leaks.py": ("failed", "inconclusive", 0),
    }


def test_no_part_of_a_secret_is_stored_and_numbers_are(ran):
    [leaks] = [row for row in rows(ran) if row["case"] == "leaks.py"]
    assert "of 4096" in (ran / leaks["log"]).read_text()
    assert not [file for file in ran.rglob("*") if file.is_file() and b"xcorrec" in file.read_bytes()]
    assert "correc" not in leaks["detail"]
