import pytest

from compress.stages.plan import make_plan
from compress.stages.settings import Settings
from compress.stages.timetable import timetable
from compress.stages.timings import Timings

ONLY_STEPS = Timings(serial=0, multiply_add=0, pixel=0, example=0.25, decoding=0, float_file=0, int8_file=0)


def train_entry(data, model, rounds, timings):
    plan = make_plan(data, model, Settings(stages=("train",), steps=(("train", rounds),)))
    return plan, timetable(plan, timings)[0]


@pytest.mark.parametrize(("rounds", "seconds"), [((100,), 100), ((100, 100), 300), ((0, 100), 200)])
def test_a_step_of_a_later_round_takes_twice_as_long(scene_data, narrow, rounds, seconds):
    assert train_entry(scene_data, narrow, rounds, ONLY_STEPS)[1].training == seconds


def test_a_later_round_looks_at_every_training_picture_even_if_it_is_the_only_one_left(scene_data, narrow):
    timings = ONLY_STEPS._replace(example=0, int8_file=1)
    (plan, later), (_, first) = (train_entry(scene_data, narrow, each, timings) for each in ((0, 100), (100,)))
    assert later.seconds - first.seconds == len(plan.train.samples)
