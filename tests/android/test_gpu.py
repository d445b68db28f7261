"""From 2.18 on, TensorFlow's analyser calls every model compatible without looking, so 2.17's is the judge here."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from compress.tasks.convdet.stock import stock_int8
from tests.android.samples import narrow_detector, ours, picture, put


@pytest.fixture
def objections(tmp_path):
    if not (python := os.environ.get("ANALYSER_PYTHON")):
        pytest.skip("set ANALYSER_PYTHON to an interpreter that has TensorFlow 2.17, as .ci/android does")

    def analyse(file):
        command = [python, "-I", Path(__file__).with_name("run_analyser.py"), put(tmp_path / "m.tflite", file)]
        (report,) = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
        warnings = [line for line in report.splitlines() if "GPU COMPATIBILITY WARNING" in line]
        assert warnings or "looks compatible with GPU delegate" in report
        return "\n".join(warnings)

    return analyse


@pytest.fixture(scope="module")
def converted():
    return stock_int8(narrow_detector(), [np.asarray(picture())], with_postprocess=False)


@pytest.mark.parametrize("int8", [False, True])
def test_only_the_file_that_ends_at_the_head_suits_the_gpu_delegate(objections, int8):
    assert not objections(ours(int8, postprocess=False))
    assert "Not supported op NON_MAX_SUPPRESSION" in objections(ours(int8))


def test_the_stock_converters_row_suits_it_too(objections, converted):
    assert not objections(converted)


def test_int8_operators_carry_the_versions_that_the_converter_gives_them(converted):
    mine, stock = (
        {code.builtinCode: code.version for code in schema.ModelT.InitFromPackedBuf(file).operatorCodes}
        for file in (ours(True, postprocess=False), converted)
    )
    both = mine.keys() & stock.keys()
    assert len(both) >= 4
    assert {code: mine[code] for code in both} == {code: stock[code] for code in both}
