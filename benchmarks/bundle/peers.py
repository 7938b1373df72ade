"""JAX and PyTorch (cuDNN and cuBLAS) on a GPU, with their default precision but for the products.

Each `prepare` gives two calls: from NumPy arrays to NumPy arrays, and on data that stays on the device.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import torch

Arrays = dict[str, np.ndarray]
Calls = tuple[Callable[[], list[np.ndarray]], Callable[[], object]]

TORCH_WORKLOADS = (
    *("lstm_stream", "lstm_batch", "lstm_train", "gru_train"),
    *("scatter_gather", "bias_grad_nhwc", "bias_grad_nchw", "product"),
)
JAX_LACKS = "sparse_slice_grad", "product"
MODULES = {"pytorch": "torch", "jax": "jax"}


class MissingError(Exception):
    """The peer is not installed, or has no GPU."""


def has(peer: str, name: str) -> bool:
    return name in TORCH_WORKLOADS if peer == "pytorch" else name not in JAX_LACKS


def prepare_jax(workload: dict, frozen: Arrays, fed: Arrays, device_number: int, on_cpu: bool) -> Calls:
    try:
        import jax
        import jax_workloads

        device = jax.devices("cpu" if on_cpu else "gpu")[device_number]
    except (ImportError, RuntimeError) as error:
        raise MissingError(error) from None
    function = jax.jit(functools.partial(getattr(jax_workloads, workload["base"]), **jax.device_put(frozen, device)))
    resident = jax.device_put(fed, device)
    return (
        lambda: jax.device_get(function(**jax.device_put(fed, device))),
        lambda: jax.block_until_ready(function(**resident)),
    )


def make_recurrent(
    name: str, inputs: Arrays, device: torch.device
) -> tuple[Callable[..., None], Callable[..., list[torch.Tensor]]]:
    """Give a function that sets the weights which arrive with a call, and one that computes."""
    import torch

    kind, gates = (torch.nn.LSTM, 4) if name.startswith("lstm") else (torch.nn.GRU, 3)
    features = inputs["xs"].shape[2]
    layer = kind(features, len(inputs["bias"]) // gates).to(device)

    @torch.no_grad()
    def set_weights(kernel: torch.Tensor | None = None, bias: torch.Tensor | None = None, **_: torch.Tensor) -> None:
        if kernel is not None:
            layer.weight_ih_l0.copy_(kernel[:features].T)
            layer.weight_hh_l0.copy_(kernel[features:].T)
            layer.bias_ih_l0.copy_(bias)

    layer.bias_hh_l0.data.zero_()
    set_weights(**{key: torch.from_numpy(value) for key, value in inputs.items()})

    def train(xs: torch.Tensor, **_: torch.Tensor) -> list[torch.Tensor]:
        loss = layer(xs)[0].square().mean()
        from_input, from_state, bias = torch.autograd.grad(
            loss, (layer.weight_ih_l0, layer.weight_hh_l0, layer.bias_ih_l0)
        )
        return [loss.detach(), torch.cat([from_input, from_state], 1).T, bias]

    return set_weights, train if name.endswith("train") else torch.inference_mode()(lambda xs: [layer(xs)[0]])


def prepare_pytorch(workload: dict, frozen: Arrays, fed: Arrays, device_number: int, on_cpu: bool) -> Calls:
    try:
        import torch
    except ImportError as error:
        raise MissingError(error) from None
    if not on_cpu and not torch.cuda.is_available():
        raise MissingError("it has no GPU")

    name = workload["base"]
    torch.backends.cuda.matmul.allow_tf32 = workload.get("kind") == "tf32"
    device = torch.device("cpu") if on_cpu else torch.device("cuda", device_number)
    set_weights = None
    if name.startswith(("lstm", "gru")):
        set_weights, compute = make_recurrent(name, {**frozen, **fed}, device)
    else:
        kernels: dict[str, Callable[..., list[torch.Tensor]]] = {
            "scatter_gather": lambda value, put, take: [torch.zeros_like(value).index_put_((put,), value)[take]],
            "bias_grad_nhwc": lambda backprop: [backprop.sum((0, 1, 2))],
            "bias_grad_nchw": lambda backprop: [backprop.sum((0, 2, 3))],
            "product": lambda left, right: [left @ right],
        }
        compute = kernels[name]

    # NumPy has no bfloat16.
    def to_torch(array: np.ndarray) -> torch.Tensor:
        return (
            torch.from_numpy(array.view("i2")).view(torch.bfloat16)
            if array.dtype.kind == "V"
            else torch.from_numpy(array)
        )

    def to_numpy(tensor: torch.Tensor) -> np.ndarray:
        return tensor.view(torch.int16).numpy().view("V2") if tensor.dtype == torch.bfloat16 else tensor.numpy()

    def upload() -> dict[str, torch.Tensor]:
        return {key: to_torch(value).to(device) for key, value in fed.items()}

    def from_host() -> list[np.ndarray]:
        tensors = upload()
        if set_weights:
            set_weights(**tensors)
        return [to_numpy(output.cpu()) for output in compute(**tensors)]

    resident = upload()

    def on_device() -> None:
        compute(**resident)
        if not on_cpu:
            torch.cuda.synchronize(device)

    return from_host, on_device


PREPARE = {"pytorch": prepare_pytorch, "jax": prepare_jax}
