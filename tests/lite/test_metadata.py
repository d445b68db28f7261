import contextlib
import json
import struct

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from hypothesis import given
from hypothesis import strategies as st

from compress.errors import InputError
from compress.lite import metadata
from compress.lite.inspection import download_bytes
from compress.lite.interface import Hints, interface_of
from tests.android.samples import no_detector, ours, ssd, with_labels


@pytest.mark.parametrize("postprocess", [True, False])
def test_licence_and_labels_come_back_as_written(postprocess):
    classes = ("Straße", "信号\u2028機", "a b")
    interface = interface_of(ours(False, postprocess, classes=classes, licence="© Someone, CC BY-NC"))
    assert (interface.labels, interface.class_count, interface.licence) == (classes, 3, "© Someone, CC BY-NC")


def test_the_zip_reads_the_way_that_androids_metadata_extractor_reads_it():
    """It takes the end record from the last 22 bytes and every offset from the file's start, and cannot inflate."""
    file, found = metadata.with_threshold(ours(True, False), 0.25), {}
    signature, at = struct.unpack("<Q8xI2x", file[-22:])
    assert signature == 0x06054B50
    while file[at : at + 4] == b"PK\1\2":
        size, *lengths, header = struct.unpack_from("<20xI4x3H8xI", file, at)
        assert file[header : header + 4] == b"PK\3\4"
        start = header + 30 + sum(struct.unpack_from("<2H", file, header + 26))
        found[file[at + 46 : at + 46 + lengths[0]].decode()] = file[start : start + size]
        at += 46 + sum(lengths)
    assert found.keys() == {"labels.txt", "decoding.json", "threshold.txt"}
    assert found["labels.txt"] == b"car\nsign\ntree\n"


def test_renaming_classes_leaves_the_rest_alone():
    renamed = interface_of(ssd(labels=b"???\nCar\n???\ntree\n"), hints=Hints(renames=(("car", "Van"),)))
    assert (renamed.labels, renamed.licence) == (("Van", "???", "tree"), "Apache-2.0")


@pytest.mark.parametrize("make", [ours, lambda: ours(True, False), ssd], ids=["ours", "head", "ssd"])
@given(st.integers(0, 1000))
def test_a_threshold_comes_back_costs_little_and_changes_nothing_else(make, thousandths):
    plain, threshold = make(), thousandths / 1000
    tuned = metadata.with_threshold(plain, threshold)
    assert (interface_of(plain).threshold, interface_of(tuned).threshold) == (None, threshold)
    assert len(tuned) - len(plain) <= metadata.THRESHOLD_BYTES
    assert download_bytes(tuned) - download_bytes(plain) <= metadata.THRESHOLD_BYTES
    assert metadata.with_threshold(metadata.with_threshold(plain, 0.5), threshold) == tuned
    assert metadata.digest_of(tuned) == metadata.digest_of(plain) != metadata.digest_of(with_labels(plain, "a\nb\nc"))


def test_a_decoding_of_the_wrong_shape_is_refused():
    file = ours(False, False)
    files = metadata.files_of(file)
    files[metadata.DECODING] = json.dumps(json.loads(files[metadata.DECODING]) | {"grid": [6, "four"]})
    with pytest.raises(InputError, match="damaged"):
        interface_of(metadata.with_files(file, files))


@pytest.mark.parametrize(("file", "cause"), [(no_detector, "no metadata"), (lambda: ours()[:-30], "no labels")])
def test_what_is_missing_is_named(file, cause):
    with pytest.raises(InputError, match=f"m.tflite: {cause}"):
        interface_of(file(), "m.tflite")


@given(st.data())
def test_damaged_metadata_is_refused_or_read_but_never_crashes(data):
    file = ssd(np.float32)
    model = schema.Model.GetRootAs(file)
    assert model.Metadata(0).Name().decode() == metadata.NAME
    described = model.Buffers(model.Metadata(0).Buffer()).DataAsNumpy().tobytes()
    damaged = bytearray(file)
    for place in data.draw(st.lists(st.integers(0, len(described) - 1), min_size=1, max_size=8)):
        damaged[file.index(described) + place] = data.draw(st.integers(0, 255))
    with contextlib.suppress(InputError):
        assert sorted(interface_of(bytes(damaged)).box_order) == [0, 1, 2, 3]
