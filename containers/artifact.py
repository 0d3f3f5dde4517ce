"""Packs the last commit, with a checksum of each file, into an archive that is the same whoever makes it."""

import argparse
import gzip
import hashlib
import io
import subprocess
import sys
import tarfile
import tomllib
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from kerneltrials.harness.results.errors import InputError
from kerneltrials.harness.suites.upstream import find_checkout, pinned_files, upstream_pins

_NO_CLONE = "the artifact is made from a git clone, so that it holds tracked files only"


def git(*arguments: str, failure: str = _NO_CLONE) -> bytes:
    done = subprocess.run(["git", *arguments], stdout=subprocess.PIPE, check=False)
    if done.returncode:
        sys.exit(failure)
    return done.stdout


def further_licences(checkout: Path) -> Iterator[tuple[str, bytes]]:
    """Yield the licences of code that a suite has itself borrowed. A sparse checkout lacks their folder, so ask git."""
    if (checkout / ".git").exists():
        there = partial(git, "-C", str(checkout), failure=f"git cannot read the licences of {checkout}")
        for name in there("ls-tree", "-rz", "--name-only", "HEAD", "licenses", "LICENSES").decode().split("\0")[:-1]:
            yield name, there("cat-file", "blob", f"HEAD:{name}")


def upstream_files() -> Iterator[tuple[str, bytes]]:
    """Yield each upstream suite's files, under the names at which a run looks for them first."""
    if git("status", "--porcelain", "--", "suites/*/suite.toml"):
        sys.exit("a suite.toml has changes that are not committed, so its pin may not be the archive's")
    for suite, pin in upstream_pins(Path()):
        files = pinned_files(suite, pin)
        if not any(name.upper().startswith(("LICENSE", "LICENCE", "COPYING")) for name in files):
            sys.exit(f"{suite.name} has no licence file, so it may not be passed on")
        yield f"{suite}/upstream/.commit", pin.commit.encode()
        contents = {name: path.read_bytes() for name, path in files.items()}
        contents.update(further_licences(find_checkout(suite.name, pin, suite)))
        yield from ((f"{suite}/upstream/{name}", content) for name, content in sorted(contents.items()))


def pack(name: str, added: dict[str, bytes]) -> tuple[bytes, int]:
    """Return the archive, and how many files it has."""
    packed = io.BytesIO(git("-c", "tar.umask=022", "-c", "core.autocrlf=false", "archive", f"--prefix={name}/", "HEAD"))
    with tarfile.open(fileobj=packed) as archive:
        members = ((member.name, archive.extractfile(member)) for member in archive if member.isfile())
        files = {path.removeprefix(f"{name}/"): file.read() for path, file in members if file} | added
    sums = "".join(f"{hashlib.sha256(content).hexdigest()}  {path}\n" for path, content in files.items())
    committed = int(git("log", "-1", "--format=%ct"))
    packed.seek(0)
    with tarfile.open(fileobj=packed, mode="a") as archive:
        for path, content in (added | {"SHA256SUMS": sums.encode()}).items():
            entry = tarfile.TarInfo(f"{name}/{path}")
            entry.size, entry.mtime = len(content), committed
            archive.addfile(entry, io.BytesIO(content))
    return gzip.compress(packed.getvalue(), mtime=0), len(files)


def main() -> None:
    parser = argparse.ArgumentParser(prog="nox -s artifact --", description=__doc__)
    parser.add_argument("--upstream", action="store_true", help="also pack the pinned upstream suites")
    with_upstream = parser.parse_args().upstream
    project = tomllib.loads(git("show", "HEAD:pyproject.toml").decode())["project"]
    name = f"{project['name']}-{project['version']}"
    try:
        content, count = pack(name, dict(upstream_files()) if with_upstream else {})
    except InputError as error:
        sys.exit(str(error))
    path = Path("dist", f"{name}-with-upstream.tar.gz" if with_upstream else f"{name}.tar.gz")
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    Path(f"{path}.sha256").write_text(f"{hashlib.sha256(content).hexdigest()}  {path.name}\n")
    print(f"{path}: {count} files of commit {git('rev-parse', '--short', 'HEAD').decode().strip()}")
    if git("status", "--porcelain"):
        print("Changes that are not committed are not in it.")


if __name__ == "__main__":
    main()
