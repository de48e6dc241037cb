"""Pinned files: checking a folder, and downloading into a cache."""

import shutil
from dataclasses import replace

import pytest

from harness.errors import InputError
from tests.replication.stand_ins import COMMIT, REAL, pinned

FILE = "lab/data/splits/facts_single_token_v1.split.json"


def test_the_real_download_is_pinned_to_a_whole_commit():
    assert len(REAL.commit) == 40
    assert REAL.url.startswith("https://")
    assert "{commit}" in REAL.url


def test_a_folder_with_the_right_files_passes(data_folder):
    assert pinned(data_folder).check(data_folder) == data_folder


@pytest.mark.parametrize(
    ("damage", "problem"),
    [
        (lambda file: file.write_text("{}"), "wrong hash"),
        (lambda file: file.unlink(), "Cannot read"),
    ],
)
def test_a_wrong_file_is_named_with_the_commit(data_folder, tmp_path, damage, problem):
    folder = shutil.copytree(data_folder, tmp_path / "copy")
    damage(folder / FILE)
    with pytest.raises(InputError, match=problem) as error:
        pinned(data_folder).check(folder)
    assert str(folder / FILE) in str(error.value)
    assert COMMIT in str(error.value)


def test_a_download_fetches_each_file_once(data_folder, server, tmp_path):
    dataset = pinned(data_folder, server.url)
    assert dataset.check(dataset.download(tmp_path)) == dataset.download(tmp_path)
    assert sorted(server.requested) == sorted(f"/{COMMIT}/{name}" for name in dataset.sha256)


def test_a_damaged_file_in_the_cache_is_fetched_again(data_folder, server, tmp_path):
    shutil.copytree(data_folder, tmp_path / COMMIT)
    (tmp_path / COMMIT / FILE).write_text("{}")
    dataset = pinned(data_folder, server.url)
    dataset.check(dataset.download(tmp_path))
    assert server.requested == [f"/{COMMIT}/{FILE}"]


@pytest.mark.parametrize(
    ("name", "problem"), [(FILE, "wrong hash"), ("absent.json", "Cannot download")]
)
def test_a_failed_download_is_named_and_not_kept(data_folder, server, tmp_path, name, problem):
    dataset = replace(pinned(data_folder, server.url), sha256={name: "0" * 64})
    with pytest.raises(InputError, match=f"(?=.*{problem}).*{name}.*commit {COMMIT}"):
        dataset.download(tmp_path)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
