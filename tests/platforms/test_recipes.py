"""The pins, and what makes an image new."""

import ast
import re
import shutil
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from support import REPOSITORY, write

from kerneltrials.harness.backends.recipes import ImageOptions, load_recipe
from kerneltrials.harness.results.errors import InputError

LOCKS = REPOSITORY / "containers/locks"
COMMIT = "a" * 40


@pytest.fixture
def source(tmp_path):
    """The real recipes, around a tiny project with one upstream suite."""
    root = tmp_path / "source"
    shutil.copytree(REPOSITORY / "containers", root / "containers")
    files = ["pyproject.toml", "LICENSE", "README.md", "data/claims.toml", "analysis/a.py", "harness/model.py"]
    files += ["harness/suites/native/install.py", "harness/suites/native/toolchain.py"]
    files += [f"suites/theirs/upstream/{name}" for name in ("conftest.py", "tests/test_a.py", "docs/large.pdf")]
    write(root, dict.fromkeys(files, "") | {"suites/theirs/upstream/.commit": COMMIT})
    return pin(root, COMMIT)


def pin(root, commit):
    return write(
        root, {"suites/theirs/suite.toml": f'upstream = {{url = "x", commit = "{commit}", folders = "tests"}}'}
    )


def context_of(recipe, folder):
    folder.mkdir()
    recipe.write_context(folder, "sha256:BASE")
    return folder


def test_the_locks_satisfy_pyproject():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    text = (LOCKS / "python.txt").read_text() + (LOCKS / "torch-pypi.txt").read_text()
    locked = dict(re.findall(r"(?m)^([\w.-]+)==(\S+)", text))
    extras, python = project["optional-dependencies"], (REPOSITORY / ".python-version").read_text().strip()
    for wanted in map(Requirement, [*project["dependencies"], *extras["triton"], *extras["suites"]]):
        if wanted.name != "kerneltrials" and (not wanted.marker or wanted.marker.evaluate({"python_version": python})):
            version = locked.get(canonicalize_name(wanted.name))
            assert version and version in wanted.specifier, f"{wanted}: run `python containers/lock.py`"


def test_the_images_have_the_projects_python():
    assert f"\npython {(REPOSITORY / '.python-version').read_text().strip()}." in (LOCKS / "cpython.txt").read_text()


def test_every_package_that_the_source_imports_is_declared():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    wanted = [*project["dependencies"], *project["optional-dependencies"]["triton"]]
    declared = {canonicalize_name(Requirement(line).name) for line in wanted}
    files = [file for top in ("harness", "analysis") for file in (REPOSITORY / top).rglob("*.py")]
    nodes = [node for file in files if "canaries" not in file.parts for node in ast.walk(ast.parse(file.read_text()))]
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    outside = {module.partition(".")[0] for module in modules} - sys.stdlib_module_names - {"kerneltrials"}
    owners = metadata.packages_distributions()
    assert {name for name in outside if declared.isdisjoint(map(canonicalize_name, owners.get(name, [name])))} == set()


@pytest.mark.parametrize("lock", sorted(LOCKS.iterdir()), ids=lambda path: path.name)
def test_each_locked_package_has_a_hash_and_no_index(lock):
    entries = [line for line in lock.read_text().replace("\\\n", "").splitlines() if not line.startswith("#")]
    assert entries
    assert all(re.search(r"\b[0-9a-f]{64}$", entry) and "://" not in entry for entry in entries)


@pytest.mark.parametrize("device", ["cpu", "cuda", "rocm"])
def test_a_context_has_all_that_its_steps_copy_and_the_harness_comes_last(source, tmp_path, device):
    context = context_of(load_recipe(device, ImageOptions(), source), tmp_path / "context")
    text = (context / "Containerfile").read_text()
    copies = [line.split()[1:-1] for line in text.splitlines() if line.startswith("COPY")]
    assert all((context / name).exists() for names in copies for name in names)
    assert copies.index(["source"]) == len(copies) - 1
    assert re.match(r"FROM \S+:\S*\d\S*\n", text)
    assert f'install_proteus("{device}")' in text
    assert text.endswith("ENV KERNELTRIALS_BASE_IMAGE=sha256:BASE\n")


def test_the_installer_of_proteus_works_with_just_the_files_that_its_step_copies(tmp_path):
    step = (REPOSITORY / "containers/steps/proteus.Containerfile").read_text()
    for *sources, target in map(str.split, re.findall(r"(?m)^COPY (.*)", step)):
        (folder := tmp_path / target.removeprefix("/tmp/")).mkdir(parents=True)
        for source in sources:
            shutil.copy(REPOSITORY / source.removeprefix("source/"), folder)
    code = re.search(r"python -c '(.*)'", step)[1].replace("@DEVICE@", "cpu")
    bare = {"PATH": "", "KERNELTRIALS_PROTEUS": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=bare, capture_output=True, text=True)
    assert "Unavailable: no compiler" in done.stderr


def test_only_the_pinned_folders_of_a_checkout_go_in(source, tmp_path):
    context = context_of(load_recipe("cpu", ImageOptions(), source), tmp_path / "context")
    theirs = context / "upstream/theirs"
    found = {str(path.relative_to(theirs)) for path in theirs.rglob("*") if path.is_file()}
    assert found == {".commit", "conftest.py", "tests/test_a.py"}
    assert not (context / "source/suites/theirs/upstream").exists()


def test_a_checkout_that_is_not_the_pin_is_refused(source, tmp_path):
    checkout = source / "suites/theirs/upstream"
    (checkout / ".commit").unlink()
    git = ["git", "-C", checkout, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "first"]):
        subprocess.run([*git, *step], check=True)
    with pytest.raises(InputError, match=f"is pinned to {COMMIT}"):
        context_of(load_recipe("cpu", ImageOptions(), source), tmp_path / "other")
    pin(source, subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip())
    (checkout / "tests/test_a.py").write_text("edited")
    with pytest.raises(InputError, match="local changes"):
        context_of(load_recipe("cpu", ImageOptions(), source), tmp_path / "edited")


@pytest.mark.parametrize(
    ("changed", "same_image", "same_foundation"),
    [
        ("README.md", True, True),
        ("data/claims.toml", True, True),
        ("harness/__pycache__/a.pyc", True, True),
        ("harness/new.py", False, True),
        ("containers/locks/python.txt", False, False),
    ],
)
def test_what_makes_a_new_image(source, changed, same_image, same_foundation):
    def names():
        recipe = load_recipe("cuda", ImageOptions(), source)
        return recipe.tag(), recipe.foundation()

    before = names()
    write(source, {changed: "changed"})
    assert [old == new for old, new in zip(before, names(), strict=True)] == [same_image, same_foundation]


def test_each_build_input_makes_a_new_image(source, tmp_path):
    tool = write(tmp_path / "tool", {"pyproject.toml": ""})
    inputs = [{}, {"base": "other:1"}, {"without": ["native"]}, {"without": [" Upstream"]}, {"added_tools": [tool]}]
    assert len({load_recipe("cpu", ImageOptions(**given), source).tag() for given in inputs}) == len(inputs)


def test_an_image_names_the_suites_that_it_lacks(source):
    for without, named in (([], ""), (["native"], "native"), (["upstream", "native"], "native theirs")):
        assert f'KERNELTRIALS_LEFT_OUT="{named}"' in load_recipe("cpu", ImageOptions(without=without), source).steps


def test_the_cuda_image_asks_nvidias_toolkit_for_the_drivers_libraries(source):
    """Only NVIDIA's own bases set this, and older toolkits hand in no libcuda without it."""
    assert "NVIDIA_DRIVER_CAPABILITIES=compute,utility" in load_recipe("cuda", ImageOptions(), source).steps


def test_bad_build_inputs(source):
    with pytest.raises(InputError, match="Did you mean 'native'"):
        load_recipe("cpu", ImageOptions(without=["nativ"]), source)
    with pytest.raises(InputError, match="--add-tool perfxpert: not a folder"):
        load_recipe("cpu", ImageOptions(added_tools=[Path("perfxpert")]), source)
