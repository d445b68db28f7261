import numpy as np
import pytest

from compress.graph.forward import activations
from compress.models.architectures import new_detector
from compress.models.weights import load_weights, save_weights
from compress.stages.plan import seen_by
from compress.tasks.convdet.task import ConvDet
from compress.training.hints import hint_loss, with_hints, without_hints
from compress.training.loop import Job, train
from compress.training.recipe import Augmentation, Recipe

TASK = ConvDet(("a",), ((8, 8), (32, 32)))


def error(student, teacher, pixels):
    guesses, wanted = activations(student, pixels), activations(teacher, pixels)
    return float(hint_loss(*([each[name] for name in teacher.outputs] for each in (guesses, wanted))))


@pytest.mark.parametrize(
    ("name", "strides"), [("fast_yolo", [8, 16, 32, 64]), ("googlenet", [8, 16, 32, 64]), ("squeezedet", [8, 16, 16])]
)
def test_any_architecture_gets_a_hint_at_each_scale_that_it_shares_and_one_at_its_head(name, strides):
    student, teacher = (new_detector(each, TASK, (128, 128)) for each in (name, "mobilenetv4"))
    hinted, giving = with_hints(student, teacher, np.random.default_rng(0).integers(0, 256, (2, 128, 128, 3)))
    assert [hinted.strides[name] for name in giving.outputs] == strides
    assert all(hinted.shapes[name] == giving.shapes[name] for name in giving.outputs)
    assert without_hints(hinted).digest == student.digest


def test_a_student_comes_nearer_to_its_teachers_features_than_labels_alone_bring_it(narrow, trained, mosaics, examples):
    recipe = Recipe(augmentation=Augmentation(context=0, corruption=0), warmup=5)
    hinted, teacher = with_hints(narrow, trained, examples[:8])
    errors = [
        error(*with_hints(train(job, mosaics)[0], trained, examples[:32]), examples[32:])
        for job in (Job(hinted, recipe, 60, teacher=teacher), Job(narrow, recipe, 60))
    ]
    assert errors[0] < 0.9 * errors[1]


@pytest.mark.usefixtures("quick_int8")
def test_a_run_with_a_teacher_scores_nothing_that_the_teacher_learnt_from(squeezedet, scenes, narrow, tmp_path):
    save_weights(narrow, tmp_path / "start")
    ids = (scenes / "ImageSets" / "Main" / "val.txt").read_text().split()
    (tmp_path / "some.txt").write_text("\n".join(ids[:10]))
    (tmp_path / "others.txt").write_text("\n".join(ids[10:]))
    usual = ("run", f"--data={scenes}", f"--weights={tmp_path / 'start'}.npz", "--stages=train", "--steps=train:2")
    usual += ("--optimizer=adam",)
    splits = (f"--{name}={tmp_path / file}" for name, file in (("train_split", "some.txt"), ("split", "others.txt")))
    assert squeezedet(*usual, *splits, "--tune_split=train", f"--out={tmp_path / 'teacher'}").status == 0
    report = squeezedet(*usual, f"--teacher={tmp_path / 'teacher'}", f"--out={tmp_path / 'student'}", "--json").json
    student = load_weights(tmp_path / "student" / "weights" / "float")
    assert report["data"]["images"] == len(ids) - 10
    assert student.nodes == narrow.nodes
    assert len(seen_by(student)) == len((tmp_path / "student" / "splits" / "train.txt").read_text().split()) + 10


@pytest.mark.parametrize(("stages", "words"), [("train", "not a detector of ours"), ("quantize", "Add train")])
def test_a_teacher_that_cannot_teach_is_refused(squeezedet, scenes, narrow, tmp_path, stages, words):
    save_weights(narrow, tmp_path / "start")
    flags = (f"--weights={tmp_path / 'start'}.npz", f"--teacher={tmp_path / 'theirs.tflite'}", f"--stages={stages}")
    assert squeezedet("run", f"--data={scenes}", f"--out={tmp_path / 'run'}", *flags).refused("--teacher", words)
