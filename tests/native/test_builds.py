"""Builds are reused, kept apart, and can be moved."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import write

from kerneltrials.harness.model import Unavailable
from kerneltrials.harness.results.errors import InputError
from kerneltrials.harness.suites.base import CannotStart

BOTH = {"modes": ("aot", "proteus"), "proteus_path": Path("proteus")}
COMPILED = """
    [programs.good]
    build = '"$CXX" good.sh $BUILD/good $ARCH'
    [programs.bad]
    build = "echo 'bad.cu(3): error: no such thing'; exit 3"
"""


def builds_made():
    return Path("builds.log").read_text().split()


def compiler(folder, version):
    """Synthetic: it copies its source."""
    script = f'#!/bin/sh\n[ "$1" = --version ] && echo cc {version} && exit\ncp "$1" "$2"; chmod +x "$2"\n'
    path = write(folder, {f"cc{version}": script}) / f"cc{version}"
    path.chmod(0o755)
    return str(path)


@pytest.fixture
def compiled(project):
    return write(project / "own", {"suite.toml": COMPILED, "good.sh": "#!/bin/sh\necho good\n"}) / "suite.toml"


def test_one_modes_clean_spares_the_others_program(project, load):
    loaded = load(project / "demo.toml", **BOTH).build()
    assert not Path("src/aot.x").exists()
    assert loaded.output("horner/default") == "plain 1 2"
    assert "NumExecs" in loaded.output("horner/default", "proteus")


def test_builds_are_reused_until_a_source_changes(project, load):
    with Path("src/make.sh").open("a") as make:
        make.write("date +%N > generated.h  # and it reads ../shared/common.h\n")
    write(project, {"shared/common.h": "1"})
    first = load(project / "demo.toml").build().identities()
    write(project, {"src/results.txt": "left by a run"})
    assert load(project / "demo.toml").build().identities() == first
    assert builds_made() == ["no"]

    write(project, {"shared/common.h": "2"})
    assert load(project / "demo.toml").build().identities() != first
    assert builds_made() == ["no", "no"]


def test_a_data_file_changes_the_case_and_not_the_build(project, load):
    write(project, {"src/1": "data"})  # the first argument
    [(case, build)] = load(project / "demo.toml").identities()
    write(project, {"src/1": "other data"})
    [(new_case, new_build)] = load(project / "demo.toml").identities()
    assert (new_case != case, new_build == build) == (True, True)


def test_a_program_that_the_recipe_did_not_make_is_taken_afresh(project, load):
    write(project, {"src/make.sh": "", "demo.toml": Path("demo.toml").read_text().replace("rm -f", "echo")})
    for word in ("old", "new"):
        (write(project, {"src/aot.x": f"#!/bin/sh\necho {word}\n"}) / "src/aot.x").chmod(0o755)
        assert load(project / "demo.toml").build().output("horner/default") == word


def test_shards_build_each_program_once(project, load):
    shards = [load(project / "demo.toml", **BOTH) for _ in range(3)]
    with ThreadPoolExecutor() as pool:
        outputs = set(pool.map(lambda shard: shard.build().output("horner/default"), shards))
    assert (outputs, sorted(builds_made())) == ({"plain 1 2"}, ["no", "yes"])


def test_a_read_only_folder_is_built_in_a_copy(project, load, monkeypatch):
    access = os.access  # root can write anywhere
    monkeypatch.setattr(os, "access", lambda path, mode: Path(path) != project / "src" and access(path, mode))
    write(project, {"builds.log": ""})
    assert load(project / "demo.toml").build().output("horner/default") == "plain 1 2"
    assert (builds_made(), Path("src/aot.x").exists()) == (["no"], False)


def test_a_failed_build_fails_only_its_own_cases(compiled, load, tmp_path):
    loaded = load(compiled, compiler=compiler(tmp_path, "1.0")).build()
    assert loaded.output("good/default") == "good"
    with pytest.raises(CannotStart, match=r"exited with 3: bad\.cu\(3\): error: no such thing"):
        loaded.launch("bad/default")


def test_a_failed_build_shows_the_fatal_message_of_nvcc(load, tmp_path):
    build = "echo 'nvcc fatal   : Unsupported gpu architecture'; exit 1"
    write(tmp_path, {"suite.toml": f'[programs.saxpy]\nbuild = "{build}"'})
    with pytest.raises(CannotStart, match=r"exited with 1: nvcc fatal +: Unsupported gpu architecture"):
        load(tmp_path / "suite.toml").build().launch("saxpy/default")


def test_another_compiler_gives_other_trials(compiled, load, tmp_path):
    old, new = (load(compiled, compiler=compiler(tmp_path, version)).build() for version in ("1.0", "2.0"))
    assert old.identities()[0] != new.identities()[0]


def test_programs_move_to_a_machine_with_no_compiler(compiled, load, tmp_path):
    built = load(compiled, compiler=compiler(tmp_path, "1.0"), builds=tmp_path / "login").build().identities()
    builds = (tmp_path / "login").rename(tmp_path / "compute node")
    moved = shutil.move(compiled.parent, tmp_path / "moved") / "suite.toml"

    loaded = load(moved, builds=builds, path_variable="/nowhere").build()
    assert (loaded.output("good/default"), loaded.identities()[0]) == ("good", built[0])
    assert loaded.suite.provenance()["toolchains"]["aot"]["compiler"] == "cc 1.0"
    with pytest.raises(Unavailable, match="no program from these sources for this architecture"):
        load(moved, builds=builds, arch="sm_80", path_variable="/nowhere").build().launch("good/default")


def test_modes_from_different_compilers_are_not_compared(project, load, tmp_path):
    load(project / "demo.toml", compiler=compiler(tmp_path, "1.0"), **BOTH).build()
    with pytest.raises(InputError, match="different compilers"):
        load(project / "demo.toml", compiler=compiler(tmp_path, "2.0"), modes=("aot", "proteus")).build()


def test_the_architecture_is_never_assumed(compiled, load, tmp_path):
    with pytest.raises(Unavailable, match="give --arch"):
        load(compiled, arch=None, compiler=compiler(tmp_path, "1.0")).build().launch("good/default")


def test_a_new_version_of_a_program_on_the_path_gives_other_trials(project, load):
    suite, identities = write(project, {"own.toml": 'programs.tool.run = "tool"'}) / "own.toml", set()
    for version in "12":
        (write(project, {"bin/tool": version}) / "bin/tool").chmod(0o755)
        identities.update(load(suite, path_variable=str(project / "bin")).identities())
    assert len(identities) == 2


def test_a_build_that_is_written_for_clang_says_so_when_nvcc_refuses_it(project, load):
    """The message is that of nvcc 12.9."""
    write(project, {"src/make.sh": "echo \"nvcc fatal   : Unknown option '--cuda-gpu-arch=sm_70'\"; exit 1"})
    with pytest.raises(CannotStart, match=r"does not accept '--cuda-gpu-arch=sm_70'.*pass --compiler clang"):
        load(Path("demo.toml"), modes=("aot",)).build().launch("horner/default")
