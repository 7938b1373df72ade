"""Eager calls whose tensors are on the CUDA device, and stay there."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import tensorflow as tf
from tensorflow.python import pywrap_tfe
from tensorflow.python.eager import context
from tensorflow.python.framework.ops import EagerTensor

from .. import _device, _native
from .._device import DeviceTensor
from .._errors import Error
from .._executables import Settings
from . import errors
from .call import Call
from .compiled import Compiled
from .graph import Trace
from .kernel import HOST


@functools.cache
def find_gpu(device: int) -> str | None:
    """TensorFlow's name for a CUDA device, if it gives that the same number. DLPack has only one number for both."""
    visible, logical = tf.config.get_visible_devices("GPU"), tf.config.list_logical_devices("GPU")
    if device < len(visible) == len(logical) and visible[device].name.endswith(f":{device}"):
        return HOST.replace("CPU:0", f"GPU:{device}")
    return None


def is_on_gpu(value: Any, gpu: str | None) -> bool:  # noqa: ANN401 - a tensor of any kind
    """For the handle of a variable, whether the variable is."""
    if not isinstance(value, EagerTensor):
        return isinstance(value, DeviceTensor)
    return gpu is not None and (value.device if value.dtype == tf.resource else value.backing_device) == gpu


def borrow_arguments(structure: object, settings: Settings) -> Any:  # noqa: ANN401 - as it was given
    """Has a `DeviceTensor` for each CUDA tensor that is not TensorFlow's. None if there is no such."""
    leaves = tf.nest.flatten(structure)
    found = {
        position: (f"an argument of type {type(leaf).__name__}", leaf)
        for position, leaf in enumerate(leaves)
        if not tf.is_tensor(leaf) and _device.is_on_cuda(leaf)
    }
    if settings.target != "cuda":
        # TensorFlow copies what offers itself as an array.
        found = {position: each for position, each in found.items() if not hasattr(each[1], "__array__")}
    if not found:
        return None
    try:
        borrowed = _device.borrow(found, settings.device if settings.target == "cuda" else None)
    except Error as error:
        raise errors.for_tensorflow(error) from None
    return tf.nest.pack_sequence_as(structure, [borrowed.get(position, leaf) for position, leaf in enumerate(leaves)])


def make_stand_ins(structure: object) -> tuple[Any, dict[int, tuple[Any, DeviceTensor]]]:
    """TensorFlow binds only its own tensors to a trace. Also gives each stand-in and its original, by id."""
    originals = {}

    def replace(leaf: object) -> object:
        if not isinstance(leaf, DeviceTensor):
            return leaf
        with tf.device(HOST):
            # TensorFlow may reuse a small constant.
            stand_in = tf.identity(tf.zeros(leaf.shape, leaf.dtype))
        originals[id(stand_in)] = stand_in, leaf
        return stand_in

    return tf.nest.map_structure(replace, structure), originals


def restore(arguments: Sequence[Any], originals: Mapping[int, tuple[Any, DeviceTensor]]) -> list[Any]:
    if not originals.keys() <= set(map(id, arguments)):
        message = "TensorFlow would convert an argument that is on the CUDA device; give it the type that is expected"
        raise errors.for_tensorflow(Error("InvalidArgument", message))
    return [originals[id(each)][1] if id(each) in originals else each for each in arguments]


def _to_tensorflow(tensor: DeviceTensor) -> Any:  # noqa: ANN401 - a tensor
    # TensorFlow keeps int32 on the host, and an empty tensor has no address.
    if tensor.dtype.name == "int32" or 0 in tensor.shape:
        return EagerTensor(tensor.numpy(), HOST)
    return tf.experimental.dlpack.from_dlpack(tensor.__dlpack__())


class DeviceCall(Call):
    """Runs the host's op, and passes what is on the GPU in an `Exchange`. It records nothing for a gradient."""

    _exchanges = True

    def __init__(
        self, divided: Compiled, get_plain: Callable[[bool], Trace], elsewhere: Sequence[int], device: int
    ) -> None:
        super().__init__(divided, get_plain, replays=False, records=False, elsewhere=elsewhere)
        self._elsewhere, self._device = elsewhere, device
        self._num_arguments = len(self._compiled.inputs) - len(self._compiled.captured_inputs)

    def _execute_op(self, execute: Callable[..., Any], inputs: list[Any]) -> list[Any]:
        gpu = find_gpu(self._device)
        shared = {
            position: ("a tensor", value)
            for position, value in enumerate(inputs)
            if position not in self._elsewhere
            and is_on_gpu(value, gpu)
            and (isinstance(value, DeviceTensor) or (value.dtype.name in _native.DTYPES and 0 not in value.shape))
        }
        exchange = _native.Exchange(
            _device.get_stream(inputs),
            any(position < self._num_arguments for position in shared),
            {position: tensor._array for position, tensor in _device.borrow(shared, self._device).items()},
            {position: inputs[position]._summarize_value() for position in self._elsewhere},
        )
        address = EagerTensor(exchange.address, HOST, tf.int64.as_datatype_enum)
        taken = [address if x in shared or x in self._elsewhere else value for x, value in enumerate(inputs)]
        taken.append(address)
        attributes = "Tin", [each.dtype.as_datatype_enum for each in taken], *self._attributes[2:]
        handle = context.context()._handle
        # The exchange must outlive the op.
        with context.execution_mode(context.SYNC):
            outputs = execute(
                pywrap_tfe.TFE_Py_Execute, handle, HOST, b"SpoolCall", taken, attributes, self._num_outputs
            )
        is_foreign = any(isinstance(value, DeviceTensor) for value in inputs)
        for position, array in exchange.take_outputs().items():
            tensor = DeviceTensor(array)
            outputs[position] = tensor if is_foreign and position < self._num_results else _to_tensorflow(tensor)
        return outputs or []
