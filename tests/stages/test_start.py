from dataclasses import replace

import pytest

from compress.data.fitting import Shapes
from compress.errors import InputError
from compress.stages.plan import make_plan
from compress.stages.settings import Settings, Start
from compress.stages.start import architecture_of, starting_model


def started(data, **flags):
    settings = Settings.of({"model": "squeezedet", "backbone": "none"} | flags, has_weights=False)
    return starting_model(settings, None, data, Shapes(data.samples, data.classes)).model


@pytest.mark.parametrize(
    ("classes", "flag", "width"), [(3, None, 72), (5, None, 90), (6, None, 51), (300, None, 345), (6, False, 99)]
)
def test_anchors_share_their_logits_when_there_are_many_classes(scene_data, classes, flag, width):
    data = replace(scene_data, classes=(*scene_data.classes, *map(str, range(classes)))[:classes])
    assert started(data, shared_classes=flag).kernels["conv12"].shape == (3, 3, 768, width)


def test_a_crowded_picture_gets_room_for_all_its_objects(scene_data):
    assert started(scene_data).task.max_detections == 100
    first, *rest = (sample for sample in scene_data.samples if sample.labels)
    crowded = replace(scene_data, samples=(replace(first, labels=first.labels[:1] * 400), *rest))
    task = started(crowded).task
    assert (task.max_detections, task.candidates) == (600, 1800)


@pytest.mark.parametrize(
    ("objects", "stage", "wanted"), [(3, "train", 300), (50, "train", 1000), (99, "train", 1500), (50, "slim", 300)]
)
def test_a_model_that_a_run_trains_is_shipped_with_candidates_for_its_fullest_picture(
    scene_data, narrow, objects, stage, wanted
):
    samples = tuple(replace(sample, labels=sample.labels[:1] * objects) for sample in scene_data.samples)
    plan = make_plan(replace(scene_data, samples=samples), narrow, Settings(stages=(stage,)))
    assert plan.as_shipped(narrow).task.candidates == wanted


@pytest.mark.parametrize("flag", ["input_size", "crop_size"])
def test_a_size_past_the_limit_is_refused(scene_data, flag):
    with pytest.raises(InputError, match=f"--{flag} is past the limit"):
        started(scene_data, **{flag: (8192, 8192)})


@pytest.mark.parametrize(
    ("flags", "wanted"),
    [
        ({}, "mobilenetv4"),
        ({"backbone": "a/net.H5"}, "squeezedet"),
        ({"backbone": "a.h5", "model": "googlenet"}, "googlenet"),
    ],
)
def test_the_backbones_file_tells_the_architecture(flags, wanted):
    assert architecture_of(Start(**flags)) == wanted


@pytest.mark.parametrize(("size", "strides"), [((96, 64), [8, 16]), ((1280, 960), [16]), ((75, 100), [8, 16])])
def test_small_objects_get_a_finer_head_at_any_input_size(scene_data, size, strides):
    model = started(scene_data, model="mobilenetv4", input_size=size)
    assert (model.input_size, [model.strides[name] for name in model.outputs]) == (size, strides)


def test_an_odd_number_of_anchors_gets_one_scale(scene_data):
    assert len(started(scene_data, model="mobilenetv4", input_size=(96, 64), anchors=[(9, 9)] * 3).outputs) == 1


def test_weights_refuse_a_size_at_which_their_scales_do_not_meet(scene_data):
    given, settings = (
        started(scene_data, model="mobilenetv4", input_size=(96, 64)),
        Settings(start=Start(input_size=(80, 64))),
    )
    with pytest.raises(InputError, match=r"Give 96x64, .* multiple of 32"):
        starting_model(settings, given, scene_data, Shapes(scene_data.samples, scene_data.classes))


@pytest.mark.parametrize(
    ("model", "minutes", "rounds"), [("mobilenetv4", 1, 1), ("mobilenetv4", 9, 2), ("squeezedet", 9, 1)]
)
def test_ample_minutes_are_cut_into_two_rounds(scene_data, model, minutes, rounds):
    flags = {"model": model, "backbone": "none", "stages": ("train",), "minutes": minutes}
    lengths = make_plan(scene_data, None, Settings.of(flags, has_weights=False)).settings.lengths("train")
    assert (len(lengths), sum(length.seconds for length in lengths)) == (rounds, pytest.approx(60 * minutes))
