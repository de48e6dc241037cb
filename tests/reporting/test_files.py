import os

import pytest

from harness import InputError
from harness.reporting.files import write_whole


def test_it_makes_the_folder_and_writes_utf_8(tmp_path):
    write_whole(tmp_path / "new/report.md", "巴黎\n")
    assert [file.read_bytes() for file in (tmp_path / "new").iterdir()] == ["巴黎\n".encode()]


def test_a_link_stays_a_link_and_a_private_file_stays_private(tmp_path):
    (target := tmp_path / "target").touch(0o600)
    (link := tmp_path / "link").symlink_to(target)
    write_whole(link, "new")
    assert link.is_symlink()
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o600)


def test_a_pipe_is_written_to(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_whole(pipe, "text")
        assert reader.read() == "text"


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def fail(descriptor):
        raise OSError(5, "Input/output error")

    write_whole(tmp_path / "file", "old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(InputError, match=r"Cannot write .*file: Input/output error\."):
        write_whole(tmp_path / "file", "new")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
