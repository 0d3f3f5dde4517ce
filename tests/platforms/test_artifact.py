import os
import subprocess
import sys
import tarfile

from support import REPOSITORY, write

from kerneltrials.harness.suites.upstream import commit_of, find_checkout, upstream_pins


def commit(folder):
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "first"]):
        subprocess.run([*git, *step], check=True)
    return commit_of(folder)


def test_the_archive_is_repeatable_checks_out_and_holds_tracked_files_only(tmp_path):
    clone = write(tmp_path / "clone", {"pyproject.toml": 'project = {name = "p", version = "1"}', "data/é 1.txt": "x"})
    commit(clone)

    def pack():
        subprocess.run([sys.executable, REPOSITORY / "containers/artifact.py"], cwd=clone, check=True)
        return (clone / "dist/p-1.tar.gz").read_bytes()

    first = pack()
    write(clone, {".env": "TOKEN=secret", "data/é 1.txt": "x"})
    assert pack() == first
    subprocess.run(["sha256sum", "--check", "p-1.tar.gz.sha256"], cwd=clone / "dist", check=True)
    with tarfile.open(clone / "dist/p-1.tar.gz") as archive:
        names = {member.name for member in archive if member.isfile()}
        archive.extractall(tmp_path, filter="data")
    assert names == {"p-1/pyproject.toml", "p-1/data/é 1.txt", "p-1/SHA256SUMS"}
    checked = subprocess.check_output(["sha256sum", "--check", "SHA256SUMS"], cwd=tmp_path / "p-1")
    assert checked.count(b"OK") == 2


def test_upstream_suites_go_in_with_their_licences_and_are_found_offline(tmp_path):
    suite = f'upstream = {{url = "absent", commit = "{"a" * 40}", folders = "tests"}}'
    project = 'project = {name = "p", version = "1"}'
    clone = write(tmp_path / "clone", {"pyproject.toml": project, "suites/theirs/suite.toml": suite})
    theirs = write(tmp_path / "up/theirs", {".commit": "a" * 40, "tests/a.py": "", "docs/large.pdf": ""})
    commit(clone)

    def pack():
        command = [sys.executable, REPOSITORY / "containers/artifact.py", "--upstream"]
        variables = os.environ | {"KERNELTRIALS_UPSTREAM": str(theirs.parent)}
        return subprocess.run(command, cwd=clone, env=variables, capture_output=True, text=True, check=False)

    assert "theirs has no licence file" in pack().stderr
    write(theirs, {"LICENSE": ""})
    assert pack().returncode == 0
    with tarfile.open(clone / "dist/p-1-with-upstream.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    [(home, pin)] = upstream_pins(tmp_path / "p-1")
    checkout = find_checkout("theirs", pin, home)
    assert commit_of(checkout) == pin.commit
    assert {path.name for path in checkout.iterdir()} == {".commit", "LICENSE", "tests"}
    assert subprocess.check_output(["sha256sum", "--check", "SHA256SUMS"], cwd=tmp_path / "p-1").count(b"OK") == 5


def test_the_licences_that_a_sparse_checkout_leaves_out_go_in_too(tmp_path):
    theirs = write(tmp_path / "up/theirs", {"LICENSE": "", "tests/a.py": "", "licenses/MIT": "borrowed"})
    suite = f'upstream = {{url = "absent", commit = "{commit(theirs)}", folders = "tests"}}'
    subprocess.run(["git", "-C", theirs, "sparse-checkout", "set", "tests"], check=True)
    project = 'project = {name = "p", version = "1"}'
    commit(clone := write(tmp_path / "clone", {"pyproject.toml": project, "suites/theirs/suite.toml": suite}))
    command = [sys.executable, REPOSITORY / "containers/artifact.py", "--upstream"]
    subprocess.run(command, cwd=clone, env=os.environ | {"KERNELTRIALS_UPSTREAM": str(theirs.parent)}, check=True)
    with tarfile.open(clone / "dist/p-1-with-upstream.tar.gz") as archive:
        assert archive.extractfile("p-1/suites/theirs/upstream/licenses/MIT").read() == b"borrowed"
