"""Keeps the values of secret variables out of all that a campaign stores."""

import base64
import gzip
import html
import json
import mmap
import operator
import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import quote, quote_plus, unquote

from ..machine.environment import is_ordinary, is_switch_or_path, is_wholly_secret, logins

_SHORTEST = 6  # A shorter value turns up by chance, in a sentence or among the bytes of a tensor.
_END = 10  # This much of a token's start or end gives it away where pytest or a length limit has cut the rest.
_TOKEN = re.compile(r"(?=.*\d)[\w+/=.-]{24,}", re.ASCII)
_WORD_BEFORE, _WORD_AFTER = re.compile(rb"[\w./-]\Z"), re.compile(rb"[./-]?\w")


@dataclass(frozen=True)
class _Needle:
    """One spelling of one secret."""

    variable: str
    text: bytes
    label_length: int = 0  # The text starts with this many bytes that name the variable, and those stay.
    whole_word: bool = False
    is_token: bool = False

    def spans(self, data: bytes | mmap.mmap) -> Iterator[tuple[int, int]]:
        size = len(self.text)
        if self.is_token:
            for start in _positions(data, self.text[:_END]):
                yield start, start + _shared_length(self.text, data[start : start + size])
            for start in _positions(data, self.text[-_END:]):
                end = start + _END
                yield end - _shared_length(self.text[::-1], data[max(end - size, 0) : end][::-1]), end
            return
        for start in _positions(data, self.text):
            before, after = data[max(start - 1, 0) : start], data[start + size : start + size + 2]
            if not (self.whole_word and (_WORD_BEFORE.match(before) or _WORD_AFTER.match(after))):
                yield start + self.label_length, start + size


class Redactor:
    """Redact a text before it is shortened or escaped for a page, since half of a password cannot be recognised."""

    def __init__(self, environment: Mapping[str, str], declared: Sequence[str] = ()) -> None:
        self._needles: list[_Needle] = []
        self._wide: list[_Needle] = []
        for name, value in environment.items():
            for secret in _secrets(name, value, name in declared):
                self._add(name, secret, is_key=is_wholly_secret(name, value))

    def text(self, text: str) -> str:
        """Put `[$NAME]` in the place of each secret."""
        data = text.encode(errors="surrogatepass")
        found = sorted((*span, needle.variable) for needle in self._needles for span in needle.spans(data))
        parts, done = [], 0
        for start, end, variable in found:
            if start >= done:
                parts += [data[done:start], f"[${variable}]".encode(errors="replace")]
            done = max(done, end)
        return (b"".join(parts) + data[done:]).decode(errors="replace") if found else text

    def message(self, text: str, root: Path) -> str:
        """Also shorten its paths, which would name the user and the machine's folders in a published table."""
        text = self.text(text)
        for folder, short in ((root, ""), (Path.home(), "~/")):
            text = re.sub(rf"(?<![\w./-]){re.escape(str(folder))}/", short, text)
        return text

    def value(self, value: Any) -> Any:
        """Redact the strings in nested lists, tuples and dicts, and leave keys and numbers alone."""
        if not self._needles:
            return value
        if isinstance(value, Mapping):
            return {key: self.value(item) for key, item in value.items()}
        if type(value) in (list, tuple):
            return type(value)(map(self.value, value))
        return self.text(value) if isinstance(value, str) else value

    def file(self, path: Path) -> None:
        """Overwrite each secret with as many stars, so that a binary file or a database stays readable."""
        if not self._needles or path.is_symlink() or not path.is_file():  # A link may lead to the user's own file.
            return
        if not os.access(path, os.R_OK | os.W_OK):
            path.chmod(0o600)
        with path.open("r+b") as file:
            if file.read(2) == b"\x1f\x8b":
                self._overwrite_compressed(file, path.parent)
            else:
                self._overwrite(file)

    def folder(self, path: Path) -> None:
        for file in path.rglob("*") if self._needles else ():
            self.file(file)

    def _add(self, name: str, secret: str, is_key: bool) -> None:
        is_short, is_plain = len(secret) < _SHORTEST, is_ordinary(secret)
        if is_short and (is_plain or len(secret) < 4):
            for label in (f"{name}=", f"{name}': '", f'{name}": "', f'{name}":"'):
                self._needles.append(_Needle(name, os.fsencode(label + secret), len(label), whole_word=True))
            return
        for spelling in _spellings(secret):
            is_token = is_key and bool(_TOKEN.fullmatch(spelling))
            encoded = {os.fsencode(spelling), spelling.encode(errors="surrogatepass")}
            with suppress(UnicodeEncodeError):
                encoded.add(spelling.encode("cp1252"))
            self._needles += [_Needle(name, text, 0, is_short or is_plain, is_token) for text in encoded]
            # Without its last zero bytes, a spelling matches in both byte orders.
            wide = (spelling.encode(codec, "surrogatepass").rstrip(b"\0") for codec in ("utf-16-le", "utf-32-le"))
            self._wide += [_Needle(name, text) for text in wide]

    def _overwrite(self, file: BinaryIO) -> bool:
        if not os.fstat(file.fileno()).st_size:
            return False
        found = False
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            needles = self._needles
            if data.find(b"\0") >= 0:
                needles = [needle for needle in (*needles, *self._wide) if len(needle.text) >= _SHORTEST]
            for start, end in [span for needle in needles for span in needle.spans(data)]:
                os.pwrite(file.fileno(), re.sub(rb"[^\0]", b"*", data[start:end]), start)
                found = True
        return found

    def _overwrite_compressed(self, file: BinaryIO, folder: Path) -> None:
        with tempfile.TemporaryFile(dir=folder) as plain:
            file.seek(0)
            with suppress(EOFError, gzip.BadGzipFile, zlib.error), gzip.GzipFile(fileobj=file, mode="rb") as source:
                while part := source.read1(1 << 20):  # A killed tool leaves a file that can be read only in part.
                    plain.write(part)
            plain.flush()
            if self._overwrite(plain):
                plain.seek(0)
                file.truncate(file.seek(0))
                with gzip.GzipFile("", "wb", 4, file, mtime=0) as target:
                    shutil.copyfileobj(plain, target)


def _secrets(name: str, value: str, is_declared: bool) -> set[str]:
    found = set()
    # A declared size or setting, such as NUM_TOKENS=131072, must not turn every such number into stars.
    is_setting = is_switch_or_path(value) or (is_ordinary(value) and not value.replace("-", "").isalpha())
    if is_wholly_secret(name, value) or (is_declared and not is_setting):
        # A traceback or a logger puts its own text between the lines of a key.
        lines = {line.strip() for line in value.splitlines()} | {value.removeprefix("Bearer ").removeprefix("Basic ")}
        found |= {value.strip(), *(line for line in lines if len(line) >= 8 and not line.startswith("-----"))}
    for login in logins(value):
        password = login.partition(":")[2] or login
        found |= {login, password, unquote(password), base64.b64encode(os.fsencode(unquote(login))).decode()}
    return found


def _spellings(secret: str) -> set[str]:
    data = os.fsencode(secret)
    in_quotes = {repr(secret)[1:-1], repr(f"{secret}\"'")[1:-4], ascii(secret)[1:-1], repr(data)[2:-1]}
    in_quotes |= {json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1]}
    twice = {escape(text)[1:-1] for text in in_quotes for escape in (repr, json.dumps)}
    in_urls = {quote(data), quote(data, safe=""), quote_plus(data)}
    in_others = {html.escape(secret), secret.replace('"', '""'), secret.replace("'", "'\"'\"'")}
    return {secret, *in_quotes, *twice, *in_urls, *in_others}


def _positions(data: bytes | mmap.mmap, text: bytes) -> Iterator[int]:
    position = -1
    while (position := data.find(text, position + 1)) >= 0:
        yield position


def _shared_length(one: bytes, other: bytes) -> int:
    return len(list(takewhile(bool, map(operator.eq, one, other))))
