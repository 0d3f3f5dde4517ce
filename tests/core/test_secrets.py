"""The user's variables reach a case, and the values of secret ones reach nothing that is stored. All are made up."""

import gzip
import json
import shlex
import sqlite3
from contextlib import closing
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import kerneltrials, rows, write

from kerneltrials.harness.machine.environment import case_environment, is_secret
from kerneltrials.harness.store.redaction import Redactor

TOKEN = "ghp_Zq81mXv02LkPw93NcTy74RbHs65JdGf56Ae0"
KEY = "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkq\nhkiG9w0BAQEFAASC\n-----END PRIVATE KEY-----\n"
SECRET = {"SSHPASS": "hunter2", "CI_THING": TOKEN, "DEPLOY": KEY, "PGPASSWORD": "kernel", "DB_PASS": "1234"}
SECRET |= {"INDEX": "https://me:p%40ss-w0rd@example.org/simple", "MYSQL_PWD": "20250101", "HF_TOKEN": "a1b2c3d4"}
ORDINARY = {"NUM_TOKENS": "131072", "KEY_DIM": "64", "SORT_KEY": "sequence_length", "TOKENIZERS_PARALLELISM": "false"}
ORDINARY |= {"PWD": "/no/such", "SSH_AUTH_SOCK": "/dev/null", "GIT_AUTHOR_NAME": "A B", "USE_SECRET": "1"}
ORDINARY |= {"REMOTE": "ssh://git@example.org/x", "TOKEN_SIZES": "128,256", "EOS_TOKEN": "</s>", "SSHPASS_FILE": ""}


def test_only_what_steers_a_result_is_withheld(monkeypatch):
    steering = {"TRITON_INTERPRET": "1", "PYTEST_ADDOPTS": "-x", "ASAN_OPTIONS": "x", "PYTORCH_JIT": "0"}
    for name, value in (SECRET | ORDINARY | steering).items():
        monkeypatch.setenv(name, value)
    given = case_environment(["PYTORCH_JIT"], ["*SAN_OPTIONS"])
    assert given.items() >= (SECRET | ORDINARY).items()
    assert given.keys() & steering.keys() == {"PYTORCH_JIT"}


def test_secrets_are_told_from_sizes_and_settings():
    assert {name for name, value in (SECRET | ORDINARY).items() if is_secret(name, value)} == set(SECRET)


@pytest.mark.parametrize(
    ("text", "redacted"),
    [
        ("login with hunter2 failed", "login with [$SSHPASS] failed"),
        ("GET https://me:p%40ss-w0rd@example.org as p@ss-w0rd", "GET https://[$INDEX]@example.org as [$INDEX]"),
        (f"assert '{TOKEN[:12]}...{TOKEN[-13:]}' == ''", "assert '[$CI_THING]...[$CI_THING]' == ''"),
        ("E  MIIEvQIBADANBgkq\r\nE  hkiG9w0BAQEFAASC", "E  [$DEPLOY]\r\nE  [$DEPLOY]"),
        ("{'DB_PASS': '1234', 'N': '1234'}", "{'DB_PASS': '[$DB_PASS]', 'N': '1234'}"),
        ("password kernel, pin 20250101.", "password [$PGPASSWORD], pin [$MYSQL_PWD]."),
        ("licensed to acme-42", "licensed to [$LICENCE]"),
        ("add_kernel in src/kernel.py: 131072 of 1234, 0.20250101 s, false, sequence_length \udc80", None),
    ],
)
def test_a_message_loses_its_secrets_and_nothing_else(text, redacted):
    redactor = Redactor(SECRET | ORDINARY | {"LICENCE": "acme-42"}, ["LICENCE", "NUM_TOKENS"])
    assert redactor.value({"a": [text, 1234, None]}) == {"a": [redacted or text, 1234, None]}


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text("ab1'\"\\ /%&\n\té€", min_size=4, max_size=12))
def test_no_escaping_hides_a_secret(middle):
    secret = f"Q{middle}Z9"
    redactor = Redactor({"MY_SECRET": secret})
    escapes = (str, repr, ascii, json.dumps, quote, quote_plus, shlex.quote, lambda text: json.dumps(repr(text)))
    for escape in (*escapes, lambda text: repr(text.encode()), lambda text: repr(f"'{text}\"")):
        assert not {"Q", "Z"} & set(redactor.text(escape(secret)))


def test_files_of_any_kind_lose_their_secrets_and_stay_readable(tmp_path):
    kept, line = tmp_path / "kept", "é SSHPASS=hunter2 n=131072\n"
    (kept / "deep").mkdir(parents=True)
    encodings = ("utf-8", "cp1252", "utf-16", "utf-16-be", "utf-32")
    for encoding in encodings:
        (kept / encoding).write_text(line * 3, encoding)
    (kept / "deep/trace.gz").write_bytes(gzip.compress(json.dumps({"env": KEY}).encode()))
    (kept / "cut.gz").write_bytes(gzip.compress(line.encode())[:-6])
    (kept / "empty").touch()
    (tmp_path / "own").write_text(line)
    (kept / "link").symlink_to(tmp_path / "own")
    with closing(sqlite3.connect(kept / "profile.db")) as database, database:
        database.execute("create table meta as select ? as value", [f"CI_THING={TOKEN}"])

    Redactor(SECRET | ORDINARY).folder(kept)

    starred = line.replace("hunter2", "*******")
    assert {(kept / encoding).read_text(encoding) for encoding in encodings} == {starred * 3}
    assert set(json.loads(gzip.decompress((kept / "deep/trace.gz").read_bytes()))["env"]) == {"*", "\n"}
    assert gzip.decompress((kept / "cut.gz").read_bytes()).decode() == starred
    assert (tmp_path / "own").read_text() == line
    with closing(sqlite3.connect(kept / "profile.db")) as database:
        assert database.execute("select value from meta").fetchall() == [("CI_THING=" + "*" * len(TOKEN),)]


def test_an_error_in_the_tables_names_neither_the_home_nor_the_project(tmp_path):
    fails = "import pathlib\nraise OSError(f'{__file__} lacks {pathlib.Path.home()}/data/x')"
    suite = write(tmp_path / "project", {"a.py": fails})
    options = ("--repeats", 1, "--out", tmp_path / "out")
    kerneltrials("run", "--suite", suite, *options, env={"HOME": str(tmp_path)})
    assert [run["detail"] for run in rows(tmp_path / "out")] == ["OSError: a.py lacks ~/data/x"]


def test_a_findings_message_names_no_home_and_joins_the_tools_own_log(tmp_path):
    tool = """
        import pathlib
        from kerneltrials.harness.api import Finding, Probe, Tool, ToolTraits
        class Reporting(Probe):
            def end(self):
                (self.folder / "findings.log").write_text("the tool's own words\\n")
                self.report(Finding("race", message=f"see {pathlib.Path.home()}/notes"))
                self.report(Finding("leak", file="k.py"))
        class Mine(Tool):
            name, traits = "mine", ToolTraits(detects=("race",))
            def probes(self, config, device): return [Reporting]
            def canary(self, config, kind): return None
        TOOL = Mine()
    """
    write(tmp_path, {"mine.py": tool, "project/a.py": "pass"})
    options = ("--tool", "./mine.py", "--repeats", 1, "--out", "out")
    kerneltrials("run", "--suite", "./project", *options, cwd=tmp_path, env={"HOME": str(tmp_path)})
    assert [row["message"] for row in rows(tmp_path / "out", "findings")] == ["see ~/notes", None]
    [run] = rows(tmp_path / "out")
    log = (tmp_path / "out" / run["log"]).read_text()
    assert "the tool's own words\n" in log
    assert log.endswith("leak at k.py\n")
