"""`spool.to_torch`."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from ._device import DeviceTensor
from ._errors import Error
from ._executables import to_budget
from ._gradients import derive, get_signature, has_gradient
from ._model import Model
from ._signature import Signature


def _as_tuple(outputs: object) -> tuple[Any, ...]:
    return outputs if isinstance(outputs, tuple) else (outputs,)


def _require_same(first: Sequence[Any], again: Sequence[Any]) -> None:
    """The way back runs the model again, which must retrace its steps."""
    import torch

    for old, new in zip(first, again, strict=True):
        sizes = torch.where(old.isfinite(), old.abs(), 0)
        noise = torch.finfo(old.dtype).eps ** 0.5 * max(float(sizes.max()) if old.numel() else 1, 1)
        if old.shape != new.shape or not torch.allclose(old, new.to(old.device), rtol=0, atol=noise, equal_nan=True):
            raise Error(
                "FailedPrecondition",
                "the model gave other outputs when it ran again for its gradient; pass its random numbers and "
                "changing weights as inputs",
            )


def to_torch(model: Model | Signature, *, budget: float | None = None) -> Callable[..., Any]:
    """Make a PyTorch function of `model`, through which `backward` works.

    It takes the model's inputs by position or by name, and gives a tensor or a tuple of them. To train weights, list
    them among the `inputs` of `load`. The way back is one compiled call, which also runs the model again.

    Args:
        model: From `load`, or one of its `signatures`. It must assign no variable and draw no random number.
        budget: As for `grad`.
    """
    import torch

    signature = get_signature(model)
    names, limit = [spec.name for spec in signature.inputs], to_budget(budget)

    @functools.lru_cache(signature._cache_size)
    def compile_backward(outputs: tuple[str, ...], inputs: tuple[str, ...]) -> Signature:
        cotangents = [f"cotangent of output {number}" for number in range(len(outputs))]
        pairs = list(zip(outputs, cotangents, strict=True))
        gradients = [f"grad({output},{name},{cotangent})" for name in inputs for output, cotangent in pairs]
        derived = derive(signature, [*outputs, *gradients], cotangents, limit)
        if derived._general and derived._general.assigns_variables:
            raise Error(
                "FailedPrecondition", "the model changes its variables or draws numbers, so it cannot run again"
            )
        return derived

    def to_input(value: object) -> object:
        if not isinstance(value, torch.Tensor):
            return value
        if value.is_cuda and value.device.index == signature._entry.model.cuda_device:
            return value.detach().resolve_conj().resolve_neg().contiguous()
        return value.numpy(force=True)

    def run(function: Signature, values: Sequence[object]) -> list[Any]:
        inputs = {spec.name: to_input(value) for spec, value in zip(function.inputs, values, strict=True)}
        outputs = _as_tuple(function(**inputs))
        return [torch.from_dlpack(x) if isinstance(x, DeviceTensor) else torch.as_tensor(x) for x in outputs]

    class Compiled(torch.autograd.Function):
        @staticmethod
        def forward(context: Any, *values: object) -> tuple[Any, ...]:  # noqa: ANN401 - PyTorch's
            tensors = [value for value in values if isinstance(value, torch.Tensor)]
            context.others = [None if isinstance(value, torch.Tensor) else [value] for value in values]
            context.outputs = run(signature, values)
            context.save_for_backward(*tensors)
            context.set_materialize_grads(False)
            device = tensors[0].device if tensors else None
            # The caller may write to its own.
            return tuple(output.to(device or output.device, copy=True) for output in context.outputs)

        @staticmethod
        def backward(context: Any, *cotangents: object) -> tuple[Any, ...]:  # noqa: ANN401 - PyTorch's
            if torch.is_grad_enabled():
                raise Error("Unimplemented", "to_torch has no second derivative; ask for grad(grad(...),...) by name")
            saved, specs = iter(context.saved_tensors), signature.outputs
            values = [other[0] if other else next(saved) for other in context.others]
            used = [n for n, each in enumerate(cotangents) if each is not None and has_gradient(specs[n])]
            wanted = [n for n, needs in enumerate(context.needs_input_grad) if needs and used]
            gradients = [None] * len(values)
            if wanted:
                derived = compile_backward(tuple(specs[n].name for n in used), tuple(names[n] for n in wanted))
                found = run(derived, [*values, *(cotangents[n] for n in used)])
                _require_same([context.outputs[n] for n in used], found[: len(used)])
                for place, n in enumerate(wanted, 1):
                    total = functools.reduce(torch.add, found[place * len(used) : (place + 1) * len(used)])
                    gradients[n] = total.to(values[n].device)
            return tuple(gradients)

    def call(*args: object, **kwargs: object) -> Any:  # noqa: ANN401 - the model decides
        outputs = Compiled.apply(*signature._bind(args, kwargs))
        return outputs if len(outputs) > 1 else outputs[0]

    return call
