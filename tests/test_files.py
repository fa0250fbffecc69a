from pathlib import Path

import pytest

from dcfsim.errors import InputError
from dcfsim.files import atomic, output_file, output_folder, write_text


def test_a_file_appears_only_when_whole(tmp_path):
    path = tmp_path / "new" / "a.txt"
    with atomic(path) as temporary:
        temporary.write_text("whole")
        assert not path.exists()
    assert [(p.name, p.read_text()) for p in path.parent.iterdir()] == [("a.txt", "whole")]


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path, error):
    path = tmp_path / "a.txt"
    write_text(path, "old")
    with pytest.raises(error), atomic(path) as temporary:
        temporary.write_text("half")
        raise error
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("a.txt", "old")]


def test_default_folders_are_fresh_and_stay_under_results(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folders = {output_folder(None, "../my run", force=False) for _ in range(3)}
    assert len(folders) == 3
    assert all(folder.parent == Path("results") and folder.name.startswith("my-run-") for folder in folders)
    assert not list(tmp_path.iterdir())


def test_a_result_is_overwritten_only_by_force(tmp_path):
    assert output_folder(tmp_path, "run", force=False) == tmp_path
    path = tmp_path / "steps.csv"
    path.touch()
    with pytest.raises(InputError, match="--force"):
        output_folder(tmp_path, "run", force=False)
    with pytest.raises(InputError, match="--force"):
        output_file(path, force=False)
    assert output_folder(tmp_path, "run", force=True) == tmp_path
    assert output_file(path, force=True) == path


def test_a_file_and_a_folder_are_not_taken_for_each_other(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="is a file"):
        output_folder(tmp_path / "file" / "below", "run", force=True)
    with pytest.raises(InputError, match="is a folder"):
        output_file(tmp_path, force=True)
