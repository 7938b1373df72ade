"""Calling an ONNX model that has inputs which are sequences, are optional, or have a default."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

from . import _sequences
from ._executables import Entry, TensorSpec, to_specs
from ._native import SHAPES_SUFFIX
from ._signature import Signature, index_names


class _Form(NamedTuple):
    spec: TensorSpec
    is_sequence: bool
    is_optional: bool
    has_default: bool


class FormSignature(Signature):
    """Passes each call on to a plain signature, which is compiled for the inputs that the call gives."""

    def __init__(self, entry: Entry, specialize: bool, cache_size: int) -> None:
        super().__init__(entry, specialize, cache_size)
        self._order = entry.model.describe_order(entry.get_native())
        self._forms = [_Form(to_specs([spec])[0], *flags) for spec, *flags in self._order.forms]
        self._inputs = tuple(form.spec for form in self._forms if not form.has_default)
        self._positions = index_names(self._inputs)
        self._omitted = {form.spec.name: None for form in self._forms if form.is_optional and not form.has_default}
        self._defaults = {form.spec.name for form in self._forms if form.has_default}
        self._is_ready = True

        @functools.lru_cache(cache_size)
        def find(names: tuple[str, ...]) -> Signature:
            return Signature(dataclasses.replace(entry, inputs=names), specialize, cache_size)

        self._find = find
        self._usual = find(self._name_feeds({spec.name: spec for spec in self._inputs}))

    def _name_feeds(self, given: Mapping[str, object]) -> tuple[str, ...]:
        forms = [form for form in self._forms if form.spec.name in given]
        return tuple(form.spec.name + end for form in forms for end in ["", SHAPES_SUFFIX][: 1 + form.is_sequence])

    def _resolve(self, args: tuple[object, ...], kwargs: Mapping[str, object]) -> tuple[Signature, list[object]]:
        given = {name: value for name, value in kwargs.items() if name in self._defaults}
        named: dict[str, object] = {name: None for name in self._omitted if self._positions[name] >= len(args)}
        named |= {name: value for name, value in kwargs.items() if name not in given}
        given |= zip((spec.name for spec in self._inputs), self._bind(args, named), strict=True)
        values: list[object] = []
        for spec, is_sequence, is_optional, has_default in self._forms:
            if (value := given.get(spec.name)) is None and (is_optional or has_default):
                given.pop(spec.name, None)
            else:
                values += _sequences.flatten(value, spec) if is_sequence else [value]
        return self._find(self._name_feeds(given)), values

    def _prepare(self) -> None:
        self._usual._prepare()

    @property
    def outputs(self) -> tuple[TensorSpec, ...]:
        """See `Signature.outputs`."""
        return self._usual.outputs

    def __call__(self, /, *args: object, **kwargs: object) -> Any:  # noqa: ANN401 - the model decides
        """See `Signature.__call__`."""
        signature, values = self._resolve(args, kwargs)
        return signature(*values)

    def ir(self, stage: str, /, *args: object, **kwargs: object) -> str:
        """See `Signature.ir`."""
        signature, values = self._resolve(args, kwargs) if args or kwargs else (self._usual, [])
        return signature.ir(stage, *values)
