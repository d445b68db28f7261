from dataclasses import asdict, fields

import pytest

from compress.stages import STAGES
from compress.stages.keys import key_of
from compress.stages.plan import make_plan
from compress.stages.settings import Settings
from flags.parsing import parse
from flags.run import RunFlags


@pytest.fixture
def keys(scene_data, narrow):
    def of(*flags):
        given, _ = parse(RunFlags, [f"--stages={','.join(STAGES)}", *flags])
        plan = make_plan(scene_data, narrow, Settings.of(asdict(given), has_weights=True))
        return {stage: key_of(stage, 0, plan.start.model, plan.start.model, plan) for stage in STAGES}

    return of


@pytest.mark.parametrize(
    ("flag", "first"),
    [
        ("--bfloat16=false", "train"),
        ("--dropout=0.3", "train"),
        ("--seed=1", "train"),
        ("--zoom=2", "train"),
        ("--frozen=3", "train"),
        ("--input_size=96x64", "train"),
        ("--max_size=20KB", "slim"),
        ("--speedup=2", "slim"),
        ("--distil=false", "slim"),
        ("--sparsity=0.4", "prune"),
        ("--json", None),
    ],
)
def test_a_flag_is_in_the_key_of_the_first_stage_that_it_changes(keys, flag, first):
    before, after = keys(), keys(flag)
    assert next((stage for stage in STAGES if before[stage] != after[stage]), None) == first


def test_so_is_the_version_of_the_method(keys, monkeypatch):
    before = keys()
    monkeypatch.setitem(STAGES, "cluster", STAGES["cluster"]._replace(version=0))
    assert [stage for stage, key in keys().items() if key != before[stage]] == ["cluster"]


def test_every_setting_is_in_some_key_or_decides_the_model_pictures_or_length_that_are():
    named = {name for stage in STAGES.values() for name in stage.settings} | {"recipe", "bfloat16", "methods"}
    indirect = {"start", "smaller_sizes", "train_split", "tune_split", "split", "minutes", "steps", "rounds"}
    indirect |= {"zoom"}  # through the plan's recipe
    assert {spec.name for spec in fields(Settings)} == named | indirect
