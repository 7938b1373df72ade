"""spool.jit with tensors on the emulated CUDA device. test_device.py runs these."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import spool
import tensorflow as tf
from framework import Tensor, Unversioned, View
from numpy.testing import assert_array_equal
from spool import _device
from spool._tensorflow import device, kernel

tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)
RAMP = np.arange(32, dtype=np.float32)
GPU = kernel.HOST.replace("CPU:0", "CPU:1")


@pytest.mark.parametrize("signature", [None, [tf.TensorSpec([None]), {"y": tf.TensorSpec([None])}]])
def test_other_frameworks_tensors(signature, compiled):
    @spool.jit(target="cuda", input_signature=signature)
    def function(x, more):
        return {"difference": x - more["y"], "rest": [x[1:], None, tf.size(x)]}

    for y in Tensor(RAMP), Tensor(RAMP), RAMP, tf.constant(RAMP):
        results = function(Tensor(3 * RAMP), {"y": y})
        assert type(results["difference"]) is spool.DeviceTensor
        assert_array_equal(results["difference"], 2 * RAMP)
        assert_array_equal(results["rest"][0], 3 * RAMP[1:])
        assert results["rest"][1] is None and results["rest"][2].numpy() == 32
    again = function(results["difference"], more={"y": results["difference"]})
    assert_array_equal(again["difference"], 0 * RAMP)
    assert tf.is_tensor(function(RAMP, {"y": RAMP})["difference"])
    assert compiled() == 1


def test_variables_effects_and_failures():
    total, seen = tf.Variable(RAMP), []

    @spool.jit(target="cuda")
    def add(x):
        total.assign_add(x)
        tf.debugging.assert_non_negative(total[0])
        return total * 2

    assert_array_equal(add(Tensor(RAMP)), 4 * RAMP)
    with pytest.raises(tf.errors.InvalidArgumentError):
        add(Tensor(RAMP - 1))
    assert_array_equal(total, 2 * RAMP)

    @spool.jit(target="cuda")
    def report(x):
        tf.numpy_function(seen.append, [x * x], [])
        return x + total

    assert_array_equal(report(Tensor(RAMP)), 3 * RAMP)
    assert_array_equal(seen, [RAMP**2])


def test_a_tape_takes_the_tensors_through_the_host():
    weights = tf.Variable(RAMP)
    function = spool.jit(lambda x: tf.reduce_sum(x * weights), target="cuda")
    with tf.GradientTape() as tape:
        loss = function(Tensor(RAMP + 1))
    assert_array_equal(tape.gradient(loss, weights), RAMP + 1)


def test_a_second_call_waits_for_the_weights_that_the_first_is_uploading():
    inner = []

    def interrupt():
        if not inner:
            inner.append(None)
            with ThreadPoolExecutor(1) as pool:
                inner[0] = pool.submit(function, RAMP, 1).result()
        return np.int32(1)

    @spool.jit(target="cuda", input_signature=[tf.TensorSpec([32]), tf.TensorSpec([], tf.int32)])
    def function(x, steps):
        while steps > 0:
            x *= RAMP
            steps -= tf.ensure_shape(tf.numpy_function(interrupt, [], tf.int32), [])
        return x

    assert_array_equal(function(RAMP, 1), RAMP**2)
    assert_array_equal(inner[0], RAMP**2)


def test_bad_arguments():
    for target in "cpu", "opencl":
        with pytest.raises(tf.errors.InvalidArgumentError, match="is on CUDA device 0; copy it to the host first"):
            spool.jit(tf.square, target=target)(Tensor(RAMP))
    with pytest.raises(spool.Error, match="is on CUDA device 1, but the model is on device 0"):
        spool.jit(tf.square, target="cuda")(Tensor(RAMP, device=1))
    output = spool.jit(tf.square, target="cuda")(Tensor(RAMP))
    on_cpu = spool.jit(tf.negative)
    for _ in range(2):
        assert_array_equal(on_cpu(output), -(RAMP**2))


@pytest.fixture
def imports(monkeypatch):
    """Has a second CPU stand for TensorFlow's GPU, and gives the tensors that TensorFlow has taken by DLPack."""
    taken = []

    def from_dlpack(capsule):
        view = View(capsule, Unversioned)
        with tf.device(GPU):
            taken.append(tf.identity(view.read()))
        view.drop()
        return taken[-1]

    def export(tensor):
        assert tensor.backing_device == GPU
        return Tensor(tensor.numpy()).__dlpack__()

    monkeypatch.setattr(device, "find_gpu", lambda _: GPU)
    monkeypatch.setattr(tf.experimental.dlpack, "from_dlpack", from_dlpack)
    monkeypatch.setattr(type(tf.constant(0)), "__dlpack__", export)
    assert not _device.is_on_cuda(tf.constant(0))
    return taken


def test_tensorflows_own_tensors_and_variables(imports):
    with tf.device(GPU):
        x, total, gain = tf.identity(RAMP), tf.Variable(RAMP), tf.Variable(RAMP + 1)
    count = tf.Variable(0)

    @spool.jit(target="cuda")
    def step(x):
        count.assign_add(1)
        return total.assign_add(x) * gain, tf.size(x)

    product, size = step(x)
    assert product is imports[0] and len(imports) == 2 and size == 32
    assert_array_equal(product, 2 * RAMP * (RAMP + 1))
    product, _ = step(RAMP)
    assert product.device == kernel.HOST and len(imports) == 3
    assert_array_equal(total, 3 * RAMP)
    assert count == 2


def test_two_handles_of_one_variable(imports):
    with tf.device(GPU):
        first, other = tf.Variable(RAMP), tf.Variable(RAMP)
        second = type(first)(shape=first.shape, dtype=first.dtype, handle=tf.identity(first.handle), trainable=True)

    @spool.jit(target="cuda")
    def step():
        first.assign_add(other)
        return second.assign_add(other)

    assert_array_equal(step(), 3 * RAMP)
    assert_array_equal(first, 3 * RAMP)
    assert_array_equal(other, RAMP)
    assert len(imports) == 1
