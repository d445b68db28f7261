from pathlib import Path

import pytest

from compress.data.dataset import Dataset, Label, Sample
from compress.data.splits import select, with_splits
from compress.errors import InputError
from tests.data.layouts import SHOTS, lay_out, put, read

IDS = tuple("abcdefghij")


def split(**splits):
    samples = tuple(Sample(name, Path(f"pictures/{name}.jpg"), (Label("dog", (0, 0, 1, 1)),)) for name in IDS)
    return with_splits(Dataset(Path("set"), "voc", "voc_ap", ("dog",), samples, splits))


@pytest.mark.parametrize("given", [{}, {"train": IDS}, {"val": IDS}, {"test": IDS}, {"train": IDS, "val": IDS}])
def test_a_set_without_two_splits_gets_the_same_drawn_ones(given):
    data = split(**given)
    assert sorted(data.splits["train"] + data.splits["val"]) == list(IDS)
    assert data.splits["val"] == split().splits["val"] != ()
    assert "were drawn" in data.mended[0]


@pytest.mark.parametrize(
    "given",
    [
        {"train": IDS[:7], "val": IDS[7:]},
        {"train": IDS[:7], "test": IDS[7:]},
        {"trainval": IDS[:7], "test": IDS[7:]},
        {"trainval": IDS, "val": IDS[7:]},
        {"val": IDS[7:]},
        {"val": IDS[:7], "test": IDS[7:]},
    ],
)
def test_a_sets_own_splits_are_used_where_they_serve(given):
    data = split(**given)
    assert (data.splits["train"], data.splits["val"]) == (IDS[:7], IDS[7:])


@pytest.mark.parametrize("folder", ["valid", "Validation", "test"])
@pytest.mark.parametrize("layout", ["voc roboflow", "coco roboflow", "kitti tao"])
def test_val_goes_by_other_names(layout, folder, tmp_path):
    data = with_splits(read(lay_out(layout, tmp_path, [*SHOTS[:3], SHOTS[3]._replace(split=folder)])))
    assert [[sample.id for sample in select(data, name)] for name in ("val", folder)] == [["d é"]] * 2
    assert len(select(data, "train")) == 3


def test_a_folder_of_trains_among_other_subjects_is_no_split(tmp_path):
    assert read(lay_out("voc roboflow", tmp_path, [*SHOTS[:3], SHOTS[3]._replace(split="bus")])).splits == {}


def test_pictures_in_no_split_are_counted():
    assert split(train=IDS[:5], val=IDS[5:7]).mended == ("Pictures in no split, unused: 3 (first: h).",)


def test_a_file_of_ids_may_hold_names_and_paths(tmp_path):
    put(tmp_path / "some.txt", 'c\n\n"D.JPG"\nC:\\pictures\\a.jpg\nc\n')
    assert [sample.id for sample in select(split(), str(tmp_path / "some.txt"))] == ["c", "d", "a"]


def test_an_unknown_picture_or_split_is_named():
    with pytest.raises(InputError, match="picture for 'z'"):
        select(split(train=IDS, val=("z",)), "val")
    with pytest.raises(InputError, match=r"no split 'vla'.*train, val"):
        select(split(), "vla")
