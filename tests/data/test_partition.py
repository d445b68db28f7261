from dataclasses import replace

import numpy as np
import pytest

from compress.data.partition import partition, to_score
from compress.data.seen import Seen
from compress.errors import InputError
from tests.data.views import dataset, sample, view

PARTS = ("train", "tune", "scored")


@pytest.fixture(scope="module")
def distinct(tmp_path_factory):
    folder = tmp_path_factory.mktemp("distinct")
    return [sample(folder, f"p{i}", view(i)) for i in range(60)]


@pytest.fixture(scope="module")
def related(tmp_path_factory):
    """Frames of clips, of which any may bridge two others; Roboflow's siblings; and identical files."""
    folder = tmp_path_factory.mktemp("related")
    return [
        *(sample(folder, f"clip{clip}_{i}", view(100 + clip, 2 * i)) for clip in range(8) for i in range(5)),
        *(sample(folder, f"rf{i // 3}_jpg.rf.{i:08x}", view(200 + i)) for i in range(18)),
        *(sample(folder, f"same{i // 2}_{i}", view(300 + i // 2)) for i in range(12)),
    ]


def sides(parts):
    return {each.id: name for name, samples in zip(PARTS, parts, strict=False) for each in samples}


def record(parts):
    return {name: [each.id for each in samples] for name, samples in zip(PARTS, parts, strict=False)}


@pytest.mark.parametrize("seed", range(3))
def test_no_sequence_of_additions_and_removals_moves_a_picture(seed, distinct, related):
    rng, history = np.random.default_rng(seed), {}
    for _ in range(12):
        chosen = [each for each in related if rng.random() < 0.6] + [each for each in distinct if rng.random() < 0.9]
        for name, side in sides(partition(dataset(chosen))).items():
            assert history.setdefault(name, side) == side, name
    assert {history[each.id] for each in related if each.id in history} >= {"train", "scored"}


@pytest.mark.parametrize("seed", range(3))
def test_recorded_pictures_keep_their_side_from_the_smallest_set_up(seed, distinct, related):
    rng = np.random.default_rng(seed)
    arriving = [distinct[seed], distinct[10], distinct[20], *rng.permutation([*distinct[30:], *related])]
    parts = partition(dataset(arriving[:3]))
    for count in (4, 6, 10, 20, 50, 100):
        before, parts = sides(parts), partition(dataset(arriving[:count]), recorded=record(parts))
        assert all(before.get(name, side) == side for name, side in sides(parts).items())
        assert all(parts[:3])


def test_copies_stay_together(distinct, related):
    parts, families = partition(dataset([*distinct, *related])), {}
    for name, side in sides(parts).items():
        assert families.setdefault(name.split("_")[0], side) == side, name
    assert len(families) == 60 + 8 + 6 + 6
    assert sum(name.startswith(("rf", "same")) for name in sides(parts)) == 30
    assert partition(dataset([*distinct, *related]), recorded=record(parts))[:3] == parts[:3]


def test_one_long_video_is_cut_with_gaps(tmp_path):
    frames = [sample(tmp_path, f"f{i}", view(0, i)) for i in range(128)]
    train, _, scored, notes = partition(dataset(frames))
    assert min(abs(int(one.id[1:]) - int(other.id[1:])) for one in train for other in scored) > 1
    assert len(train) > 40 and "flatters" not in " ".join(notes)


def test_tiny_sets_have_three_parts_or_say_what_to_do(distinct):
    for start in range(0, 60, 3):
        assert sorted(sides(partition(dataset(distinct[start : start + 3]))).values()) == sorted(PARTS)
    with pytest.raises(InputError, match="--tune_split=train"):
        partition(dataset(distinct[:2]))
    parts = partition(dataset(distinct[:2]), tune_split="train")
    assert parts.tune == parts.train and "Named for tuning" in parts.notes[0]


def test_a_set_that_is_all_one_picture_is_not_scored(tmp_path):
    with pytest.raises(InputError, match="all copies of each other"):
        partition(dataset([sample(tmp_path, str(i), view(0), quality=70 + i) for i in range(20)]))


def test_an_earlier_versions_splits_are_kept_in_their_order(distinct):
    ids = [each.id for each in distinct[::-1]]
    recorded = {"train": ids[:30], "tune": ids[30:34], "scored": ids[34:44]}
    now = record(partition(dataset(distinct), recorded=recorded))
    assert {name: now[name][: len(old)] for name, old in recorded.items()} == recorded
    assert sorted(each for part in now.values() for each in part) == sorted(ids)


def test_a_recorded_picture_keeps_its_side_when_a_namesake_changes_its_id(distinct):
    ids = [each.id for each in distinct]
    renamed = [replace(each, id=f"day/{each.id}") for each in distinct]
    parts = partition(dataset(renamed), recorded={"train": ids[:40], "tune": ids[40:45], "scored": ids[45:]})
    assert [set(part) for part in parts[:3]] == [set(renamed[:40]), set(renamed[40:45]), set(renamed[45:])]


def test_a_sets_own_val_is_scored_without_copies_of_train(distinct, tmp_path):
    val = [*distinct[40:], sample(tmp_path, "copy", view(3).resize((64, 48))), distinct[5]]
    data = dataset([*distinct, val[-2]], train=distinct[:40], val=val)
    for scored, notes in (partition(data)[2:], to_score(data)):
        assert scored == tuple(distinct[40:])
        assert notes == ("Left out of scoring, as copies of training pictures: 2 of the 22 pictures of val.",)


def test_seen_pictures_are_scored_only_when_named(distinct, tmp_path):
    data, seen = dataset(distinct, train=distinct[:40], val=distinct[40:]), Seen.of(distinct[35:45])
    parts = partition(data, seen=seen)
    assert parts.scored == to_score(data, "val", seen)[0] == tuple(distinct[45:])
    assert set(parts.tune).isdisjoint(distinct[35:]) and "5 of the 20" in parts.notes[-1]
    (tmp_path / "ids.txt").write_text("p40\np50\n")
    for split, count in (("all", 60), ("train", 40), (str(tmp_path / "ids.txt"), 2)):
        samples, notes = to_score(data, split, seen)
        assert len(samples) == count and "Named for scoring" in notes[0]
    with pytest.raises(InputError, match="none is left for scoring"):
        to_score(data, "val", Seen.of(distinct))


def test_a_model_that_has_seen_all_of_train_is_tuned_on_a_part_of_val(distinct):
    data, seen = dataset(distinct, train=distinct[:30], val=distinct[30:]), Seen.of(distinct[:30])
    train, tune, scored, _ = parts = partition(data, seen=seen)
    assert train == tuple(distinct[:30])
    assert tune and len(scored) > len(tune) and {*tune, *scored} == set(distinct[30:]) and len(tune + scored) == 30
    assert partition(data, split=None, seen=seen)[:3] == (train, tune, ())
    assert partition(data, seen=seen, recorded=record(parts))[:3] == parts[:3]


def test_kitti_leaves_out_only_the_very_pictures_that_were_trained_on(related):
    frames = related[:40]
    data = replace(dataset(frames, train=frames[::2], val=frames[1::2]), metric="kitti_ap11")
    assert partition(data, seen=Seen.of(frames[:2])).scored == tuple(frames[3::2])
