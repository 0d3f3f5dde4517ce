"""A campaign that commit 1535d78 wrote, journal and all. Only the paths in its logs and manifest were shortened.

It holds two runs, between which one case was edited and one deleted, and an imported profile.
"""

import shutil
from pathlib import Path

import pytest
from support import kerneltrials, rows, write

from kerneltrials.analysis import load

WRITTEN = Path(__file__).with_name("fixtures") / "format-1"
TABLES = ("runs", "kernels", "findings", "metrics")


@pytest.fixture
def campaign(tmp_path):
    return shutil.copytree(WRITTEN, tmp_path / "campaign")


def test_its_tables_open_whole(campaign):
    results = load(campaign)
    assert [len(getattr(results, table)) for table in TABLES] == [len(rows(WRITTEN, table)) for table in TABLES]
    assert all(rows(WRITTEN, table) for table in TABLES)
    assert "13 trials recorded" in kerneltrials("status", campaign).stdout


def test_its_journal_gives_every_row_again_when_the_campaign_goes_on(campaign, tmp_path):
    write(tmp_path, {"more.py": ""})
    assert kerneltrials("run", "--suite", tmp_path / "more.py", "--repeats", 1, "--out", campaign).returncode == 0
    for table in TABLES:
        old = rows(WRITTEN, table)
        now = [
            {column: row[column] for column in old[0]} for row in rows(campaign, table) if row.get("suite") != "more"
        ]
        assert now == old
    assert kerneltrials("report", campaign).returncode == 0
