"""The TensorFlow 2 programs of test/Cases/make give their recorded answers through spool.jit."""

import json

import numpy as np
import pytest
import spool
from check_cases import difference

tf = pytest.importorskip("tensorflow")
CATALOGS = {name: __import__(name).case for name in ("programs", "reports")}


def list_programs():
    """With its declared signature if that leaves a size unknown, and without. Tracing would catch a known misfit."""
    for group, catalog in CATALOGS.items():
        for name, program in catalog.items():
            if not program.tf1 and program.shapes:
                yield group, name, True
            if not program.tf1 and not (program.fails and program.shapes):
                yield group, name, False


@pytest.mark.parametrize(("group", "name", "declared"), list(list_programs()))
def test_program(cases, group, name, declared):
    program, folder = CATALOGS[group][name], cases(group) / name
    specs = [tf.TensorSpec(program.shapes.get(key, x.shape), x.dtype) for key, x in program.inputs.items()]
    function = spool.jit(program.function(), input_signature=specs if declared else None)
    case = json.loads((folder / "case.json").read_text())
    if program.fails:
        with pytest.raises(spool.Error) as caught:
            function(*program.inputs.values())
        assert caught.value.code == case["error"]
        return
    results = tf.nest.flatten(function(*program.inputs.values()), expand_composites=True)
    assert len(results) == len(case["outputs"])
    for index, result in enumerate(results):
        assert difference(np.asarray(result), np.load(folder / f"out{index}.npy")) is None
