"""`spool.Profile`."""

import json

import numpy as np
import pytest
import spool
from comparing import normal, tf


def power(x, index):
    for _ in tf.range(5):
        x = tf.tanh(tf.matmul(x, x, name="square"))
    return tf.gather(x, index)


@pytest.mark.parametrize("is_loaded", [False, True])
def test_a_profile_adds_up_calls(tmp_path, is_loaded):
    profile, arguments = spool.Profile(), (normal(64, 64), tf.constant(0))
    concrete = tf.function(power).get_concrete_function(*arguments)
    function = spool.load(concrete, profile=profile) if is_loaded else spool.jit(power, profile=profile)
    for _ in range(2):
        np.testing.assert_allclose(function(*arguments), spool.jit(power)(*arguments), atol=1e-6)
    square = max(profile.rows, key=lambda row: row.flops)
    assert "square" in square.node and (square.runs, square.flops) == (10, 10 * 2 * 64**3)
    (call,) = [row for row in profile.rows if row.what == "call"]
    assert call.seconds == pytest.approx(sum(row.own_seconds for row in profile.rows))
    assert "GFLOP/s" in str(profile) and square.node in str(profile)

    profile.clear()
    with pytest.raises(spool.Error, match="index 64"):
        function(arguments[0], tf.constant(64))
    profile.write_trace(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert len(events) == sum(row.runs for row in profile.rows) and all(event["dur"] >= 0 for event in events)


def test_the_option_takes_a_profile():
    with pytest.raises(TypeError, match=r"spool\.Profile"):
        spool.jit(power, profile=True)
