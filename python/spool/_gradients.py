"""`spool.grad`."""

import dataclasses
from collections.abc import Sequence

from ._errors import Error
from ._executables import TensorSpec, to_budget
from ._forms import FormSignature
from ._model import Model, _list_names
from ._signature import Signature


def has_gradient(spec: TensorSpec) -> bool:
    return spec.dtype is not None and spec.dtype.startswith(("bfloat", "complex", "float"))


def get_signature(model: Model | Signature) -> Signature:
    signature = model._chosen if isinstance(model, Model) else model
    if not isinstance(signature, Signature):
        raise TypeError(f"expects a model from spool.load, or one of its signatures, but got {model!r}")
    if signature._entry.model.is_library:
        raise Error("FailedPrecondition", "a library is native code already; compile it with grad(...) outputs")
    return signature


def derive(signature: Signature, outputs: Sequence[str], cotangents: Sequence[str], budget: int) -> Signature:
    """A twin of `signature` with other outputs. It takes the same inputs, and then the cotangents."""
    entry, names = signature._entry, [spec.name for spec in signature.inputs]
    # To name them would fix an order that is not known, or make optional ones required.
    is_implied = not entry.inputs and (signature._order.is_input_order_unknown or isinstance(signature, FormSignature))
    inputs = [] if is_implied else [*names, *cotangents]
    entry = dataclasses.replace(entry, inputs=inputs, outputs=outputs, gradient_budget=budget or entry.gradient_budget)
    derived = type(signature)(entry, signature._specialize, signature._cache_size)
    derived._prepare()
    return derived


def grad(
    model: Model | Signature,
    wrt: str | Sequence[str] | None = None,
    *,
    of: str | None = None,
    cotangent: str | None = None,
    budget: float | None = None,
) -> Signature:
    """Compile a function that gives an output of `model`, and then its gradients. The two share their variables.

    Args:
        model: From `load`, or one of its `signatures`.
        wrt: The inputs, variables, ONNX initializers or other tensors to differentiate by. By default every input of
            floats or complex numbers.
        of: The tensor to differentiate. By default the model's first output.
        cotangent: For an output that is not a scalar, the name of a further, last input that weighs its elements.
        budget: A loop that would record more bytes keeps checkpoints, and computes the rest again.

    Raises:
        Error: A name is not in the model, or the gradient needs an op that has no rule.
    """
    signature = get_signature(model)
    signature._prepare()
    of = of or next(iter(signature._entry.outputs), None) or signature.outputs[0].name
    lists = {name for (name, _, _), is_sequence, _, _ in signature._order.forms if is_sequence}
    floats = [spec.name for spec in signature.inputs if has_gradient(spec) and spec.name not in lists]
    names = floats if wrt is None else _list_names(wrt)
    if not names:
        raise ValueError("there is nothing to differentiate by; name it with wrt")
    cotangents = [cotangent] if cotangent else []
    gradients = [f"grad({','.join([of, name, *cotangents])})" for name in names]
    return derive(signature, [of, *gradients], cotangents, to_budget(budget))
