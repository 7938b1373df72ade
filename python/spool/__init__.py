"""Spool compiles loops over tensors to native code, with TensorFlow's answers and errors.

`load` makes a function of NumPy arrays from a saved model, and needs no TensorFlow. `jit` takes the place of
`tf.function(jit_compile=True)`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from . import _native
from ._errors import Error

if TYPE_CHECKING:
    from ._device import DeviceTensor
    from ._executables import STAGES, TensorSpec
    from ._gradients import grad
    from ._jit import Function, jit
    from ._model import Model, load
    from ._profile import Profile
    from ._signature import Outputs, Signature
    from ._torch import to_torch

__all__ = [
    "STAGES",
    "DeviceTensor",
    "Error",
    "Function",
    "Model",
    "Outputs",
    "Profile",
    "Signature",
    "TensorSpec",
    "grad",
    "jit",
    "load",
    "to_torch",
]
__version__: str = _native.VERSION

if not TYPE_CHECKING:
    # Imported on first use, so that the commands start without NumPy.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'spool' has no attribute {name!r}")
        homes = {"STAGES": "._executables", "TensorSpec": "._executables", "Function": "._jit", "jit": "._jit"}
        homes |= {"Outputs": "._signature", "Profile": "._profile", "Signature": "._signature"}
        homes |= {"DeviceTensor": "._device", "grad": "._gradients", "to_torch": "._torch"}
        globals()[name] = getattr(import_module(homes.get(name, "._model"), __name__), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
