import pytest

from compress.system.files import replacing, write


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    write(tmp_path / "report.json", "old")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "report.json") as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"report.json": "old"}
