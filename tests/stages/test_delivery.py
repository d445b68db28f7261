from types import SimpleNamespace

from compress.stages.delivery import _courses
from compress.stages.runner import Result
from compress.stages.settings import Settings
from compress.training.store import Course, Record


def test_the_float_models_training_belongs_to_no_one_size():
    stages = [("train", 500_000), ("slim", 500_000), ("slim", 200_000)]
    results = [Result(stage, size, None, Record(Course(1, 1.0, [], [])), (1,)) for stage, size in stages]
    plan = SimpleNamespace(settings=Settings(smaller_sizes=(200_000,)))
    assert list(_courses(plan, results)) == ["train", "slim-500KB", "slim-200KB"]
