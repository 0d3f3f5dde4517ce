"""One run of pytest, which is given its tests one at a time and collects each file when it is needed."""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
import time
from collections import defaultdict
from collections.abc import Generator
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest
from _pytest.assertion import rewrite
from _pytest.python import path_matches_patterns
from _pytest.runner import runtestprotocol

from .inputs import is_installed
from .runtime import summary_of
from .seeds import COLLECTION_SEED, no_seeds_from_the_clock

if TYPE_CHECKING:
    from .case import CaseProcess

_ID_CHANGED = (
    "pytest no longer collects this id: the ids of this test change between collections, as they do when they hold "
    "a time, an address or an unseeded random number. Give its parameters fixed ids"
)


def preload() -> None:
    # pytest's bytecode goes by a file's size and its time in whole seconds, and so can miss an edit of the user's.
    read = rewrite._read_pyc
    rewrite._read_pyc = lambda source, *more: read(source, *more) if is_installed(str(source)) else None
    for plugin in metadata.entry_points(group="pytest11"):
        with contextlib.suppress(Exception):  # pytest reports it, in the trial's log.
            importlib.import_module(plugin.module)


def run(process: CaseProcess) -> None:
    setup = process.setup.pytest
    assert setup
    arguments = [
        *setup.paths,
        *setup.arguments,
        *("-s", "--color=no", "--no-header", "--no-summary", "--verbosity=-2", "--maxfail=0"),
        *(f"--basetemp={process.scratch / 'pytest'}", f"--override-ini=cache_dir={process.scratch / 'pytest-cache'}"),
        *("-W", "ignore::pytest.PytestAssertRewriteWarning"),  # A worker has imported the plugins already.
        *(["--no-cov"] if "pytest_cov.plugin" in sys.modules else []),  # Tracing would be part of every time.
    ]
    sys.argv = ["pytest", *arguments]
    plugin = _Session(process)
    os.chdir(setup.root)
    process.runtime.seed(COLLECTION_SEED)
    code = pytest.main(arguments, plugins=[plugin])
    if not plugin.finished and not process.result.skipped:
        process.result.code = process.result.code or int(code) or 1


class _Session:
    def __init__(self, process: CaseProcess) -> None:
        assert process.setup.pytest
        self.finished = False
        self._process, self._setup = process, process.setup.pytest
        self._working_folder = Path.cwd()
        self._files: dict[str, list[pytest.File]] = defaultdict(list)
        self._items: dict[str, dict[str, pytest.Item]] = {}
        self._wanted: set[str] = set()  # These are the nodes to collect from the current file, or none for all.
        self._holding_files_back = True
        self._ran: set[pytest.Item] = set()
        self._passed: set[pytest.Item] = set()  # A test that fails or skips may not have reached its first uses.
        self._fixture_depth = 0
        self._always_keeps = process.task.timed  # A timed session has no other lane beside it.

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self) -> Generator[None, None, None]:
        os.chdir(self._working_folder)
        try:
            return (yield)
        except pytest.skip.Exception as skip:
            self._process.result.skipped = skip.msg or "skipped"
            raise pytest.UsageError from None
        except Exception as error:
            self._process.failed(error.__cause__ or error)
            raise

    @pytest.hookimpl(wrapper=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, Any, Any]:
        # xdist would take the tests out of the tool's sight.
        config.option.numprocesses, config.option.dist, config.option.tx = 0, "no", []
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        os.chdir(self._working_folder)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> bool:
        """Find the files and load their conftests, but import none of them."""
        self._process.inputs.listing_tests = self._process.task.action == "list files"
        with pytest.MonkeyPatch.context() as patch:
            if self._process.task.action == "test":
                for module in ("_pytest.main", "_pytest.python"):
                    patch.setattr(f"{module}.scandir", self._entries_on_the_way)
            session.perform_collect()
        self._process.inputs.listing_tests = self._holding_files_back = False
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> pytest.CollectReport | None:
        if not (self._holding_files_back and isinstance(collector, pytest.File)):
            return None
        self._files[str(collector.path)].append(collector)
        return pytest.CollectReport(collector.nodeid, "passed", None, [])

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: pytest.Collector, name: str) -> list[pytest.Item] | None:
        """Leave out the functions that nobody wants, whose ids may be thousands."""
        unwanted = self._wanted and isinstance(collector, pytest.Module) and name not in self._wanted_names
        return [] if unwanted else None

    @pytest.hookimpl(wrapper=True)
    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> Generator[None, None, None]:
        yield
        function = _node_of(metafunc.definition)
        if self._wanted and function not in self._wanted:
            metafunc._calls = [call for call in metafunc._calls if f"{function}[{call.id}]" in self._wanted] or (
                metafunc._calls  # A plugin may rename the ids later.
            )

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self._session, process = session, self._process
        while True:
            self.finished = False
            if process.task.action == "list files":
                process.result.listed = tuple(filter(self._is_test_file, self._files))
            elif process.task.action == "list tests":
                process.result.listed = tuple(self._collected(process.task.file))
            else:
                self._run_test()
            self.finished = True
            if not process.next_task():
                self._tear_down_to(None)
                return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool:
        """Coming first, this also keeps plugins from running a failed test again without saying so."""
        process = self._process
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        if not process.setup.shared:
            self._timed(item, None)
        else:
            self._tear_down_to(item)
            process.keeps_fixtures = self._always_keeps or self._holds_fixtures() or _may_use_wider_fixtures(item)
            is_new = not self._passed or (process.runtime.on_gpu and item not in self._passed)
            first_uses = process.runtime.first_uses
            self._timed(item, item.parent)
            went_well = not (process.result.code or process.result.skipped)
            if went_well:
                self._passed.add(item)
            if process.task.rehearse and went_well and (is_new or process.runtime.first_uses != first_uses):
                print("kerneltrials: that was a rehearsal, which paid for first uses. The timed run follows.")
                process.begin_again()
                self._timed(item, item.parent)
            if not process.keeps_fixtures and self._holds_fixtures():
                self._always_keeps = True  # A plugin has set one up, and the follower may be in another session by now.
                self._tear_down_to(None)
            self._tear_down_to(nextitem)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, object, object]:
        """A fixture that serves many tests of a session is part of no test's time."""
        if fixturedef.scope == "function" or not self._process.setup.shared or self._fixture_depth:
            return (yield)
        began, self._fixture_depth = time.perf_counter(), 1
        try:
            return (yield)
        finally:
            self._fixture_depth = 0
            self._process.synchronise()
            self._process.allow_what_is_held()
            self._process.leave_out(time.perf_counter() - began)

    def pytest_exception_interact(self, call: pytest.CallInfo[Any]) -> None:
        if call.excinfo:
            error = call.excinfo.value
            if isinstance(error, pytest.FixtureLookupError) and not (result := self._process.result).error:
                result.error = error.msg or f"fixture {error.argname!r} not found"  # Its own text is a tuple.
            self._process.failed(
                error.__cause__ or error if isinstance(error, pytest.Collector.CollectError) else error
            )

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._note(report)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed or type(report) is pytest.TestReport:  # A subtest that is skipped does not skip its test.
            self._note(report)

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str]:
        return "", "", ""  # pytest prints no progress into the log.

    def _note(self, report: pytest.CollectReport | pytest.TestReport) -> None:
        result = self._process.result
        if report.failed:
            result.code = 1
            print(report.longreprtext, *(f"--- {title}\n{text}" for title, text in report.sections), sep="\n")
        elif report.skipped:
            reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else "failed, as its xfail mark expects"
            result.skipped = reason.removeprefix("Skipped: ")

    def _entries_on_the_way(self, folder: Path, *_order: object) -> list[os.DirEntry[str]]:
        """pytest would ask every plugin about each file beside the wanted ones, which may be thousands."""
        names = {Path(path).relative_to(folder).parts[0] for path in self._setup.paths if path.startswith(f"{folder}/")}
        return [entry for entry in os.scandir(folder) if entry.name in names]

    def _is_test_file(self, file: str) -> bool:
        """pytest takes any file that is named on its command line for a test file, but we take it for a script."""
        patterns = self._session.config.getini("python_files")
        return file not in self._setup.paths or path_matches_patterns(Path(file), patterns)

    def _collected(self, file: str) -> dict[str, pytest.Item]:
        if file not in self._items:
            process, session = self._process, self._session
            self._wanted = set(self._setup.wanted.get(file, ()))
            self._wanted_names = {node.partition("[")[0].partition("::")[0] for node in self._wanted}
            process.runtime.seed(COLLECTION_SEED)
            with process.early.collecting(), no_seeds_from_the_clock():
                items = [item for collector in self._files.get(file, ()) for item in session.genitems(collector)]
            process.result.has_tests = bool(items or self._wanted)
            session.config.hook.pytest_collection_modifyitems(session=session, config=session.config, items=items)
            session.items += items
            session.config.hook.pytest_collection_finish(session=session)
            self._items[file] = {_node_of(item): item for item in items}
            process.allow_what_is_held()
            process.runtime.freeze()
        return self._items[file]

    def _run_test(self) -> None:
        task, result = self._process.task, self._process.result
        items = self._collected(task.file)
        if result.code or (result.skipped and not items):
            return
        result.skipped = None  # Some other part of the file may have been skipped.
        if (item := items.get(task.node)) is None:
            result.code, result.error = 1, _ID_CHANGED if task.node else "it failed to collect once, but not again"
            return
        item.ihook.pytest_runtest_protocol(item=item, nextitem=self._following())

    def _following(self) -> Any:
        """Return what stands for the next test. Its file may not have been collected yet."""
        if (following := self._process.task.following) is None:
            return None
        file, node = following
        return self._items.get(file, {}).get(node) or next(iter(self._files.get(file, ())), None)

    def _timed(self, item: pytest.Item, keep: Any) -> None:
        if item in self._ran and isinstance(item, pytest.Function) and vars(item).pop("_instance", None) is not None:
            item._obj = None  # Each run of a method gets a new instance of its class.
        self._ran.add(item)
        self._process.start_clock()
        try:
            runtestprotocol(item, nextitem=keep)
        finally:
            self._process.stop_clock()
        item._report_sections.clear()

    def _holds_fixtures(self) -> bool:
        """Each node that is set up has one finaliser of its own, and more if fixtures end with it."""
        return any(finalisers[1:] for finalisers, _ in self._session._setupstate.stack.values())

    def _tear_down_to(self, keep: Any) -> None:
        """Finish the wider fixtures that `keep` does not share. Its own test is then set up anew, as any other is."""
        state: Any = self._session._setupstate
        parent = keep.parent if isinstance(keep, pytest.Item) else keep
        if list(state.stack) == (parent.listchain() if parent else [])[: len(state.stack)]:
            return
        try:
            state.teardown_exact(parent)
        except (Exception, pytest.fail.Exception) as error:
            sys.excepthook(type(error), error, error.__traceback__)
            if not (result := self._process.result).code:
                result.in_teardown, result.error = True, f"a shared fixture failed in teardown: {summary_of(error)}"
            self._process.failed(error)
        self._process.synchronise()


def _may_use_wider_fixtures(item: pytest.Item) -> bool:
    """Through `request`, a test can ask for any fixture as it runs."""
    if not isinstance(item, pytest.Function) or "request" in item.fixturenames:
        return True
    return any(each.scope != "function" for named in item._fixtureinfo.name2fixturedefs.values() for each in named)


def _node_of(item: pytest.Item) -> str:
    return item.nodeid.partition("::")[2]
