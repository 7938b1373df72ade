#!/usr/bin/env python3
"""Generate modules with variables, aliases and several signatures, and compare runs of calls with TensorFlow's.

Needs a Python that has TensorFlow and Spool's package.
"""

import argparse
import collections
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import spool
import tensorflow as tf
from choices import Choices
from compare import difference
from generate import UnusableError
from modules import Module

SPOOL_COMPILE = Path(sys.executable).parent / "spool-compile"


class Traced:
    """A module's signatures as functions on TensorFlow's own variables."""

    def __init__(self, module, decorate):
        self.module = module
        self.functions = {key: decorate(module.make_function(key)) for key in module.keys}

    def call(self, key, inputs):
        return self.functions[key](**inputs, given=self.module.given)

    def get(self, name):
        return self.module.named[name].read_value()

    def set(self, name, value):
        self.module.named[name].assign(value)


class Loaded:
    def __init__(self, module, folder, is_library):
        signatures = {key: module.trace(key) for key in module.keys}
        tf.saved_model.save(module.export(), path := folder / "model", signatures)
        if is_library:
            flags = [*(f"--signature={key}" for key in module.keys), "--keep-variables"]
            subprocess.run([SPOOL_COMPILE, path, *flags, "-o", path := folder / "libmodel.so"], check=True)
        self.model = spool.load(path, threads=2)

    def call(self, key, inputs):
        signature = self.model.signatures[key]
        outputs = tf.nest.flatten(signature(**inputs))
        return {spec.name: value for spec, value in zip(signature.outputs, outputs, strict=True)}

    def get(self, name):
        return self.model.variables.get(name)

    def set(self, name, value):
        # A library leaves out what none of its signatures uses.
        if name in self.model.variables:
            self.model.variables[name] = value


def jit(function):
    return spool.jit(function, autograph=False, threads=2)


WAYS = {
    "spool.jit": lambda module, _: Traced(module, jit),
    "spool.load": lambda module, folder: Loaded(module, folder, is_library=False),
    "spool.jit in tf.function": lambda module, _: Traced(module, lambda f: tf.function(jit(f), autograph=False)),
    "library": lambda module, folder: Loaded(module, folder, is_library=True),
}


def attempt(subject, key, inputs):
    """The outputs, or the code of the error."""
    try:
        return subject.call(key, inputs)
    except spool.Error as error:
        return error.code
    except tf.errors.OpError as error:
        return type(error).__name__.removesuffix("Error")


def list_comparisons(draw, reference, subject):
    """Gives what is compared, Spool's value and TensorFlow's, after each action."""
    module = reference.module
    for number, part in enumerate([draw / "first", *draw.some("action", 8, 0.8)]):
        if part.chance("set", 0.15):
            name = part.pick("variable", list(module.named))
            value = module.make_value(part, name)
            for each in reference, subject:
                each.set(name, value.copy())
            continue
        key, inputs = part.pick("signature", module.keys), module.make_inputs(part)
        where = f"call {number} of {key}"
        before = {name: np.array(reference.get(name)) for name in module.named}
        wanted, got = attempt(reference, key, inputs), attempt(subject, key, inputs)
        if isinstance(wanted, str) or isinstance(got, str):
            yield where, *(each if isinstance(each, str) else "an answer" for each in (got, wanted))
            # TensorFlow keeps what a failed call has assigned, and Spool does not.
            for name, value in before.items():
                reference.set(name, value)
        else:
            yield from ((f"{where}, {name}", got[name], wanted[name]) for name in wanted)
        # Holding a variable's value could be what keeps the next call from writing in place.
        if part.chance("inspect", 0.4):
            yield from list_variables(where, reference, subject)
    yield from list_variables("the end", reference, subject)


def list_variables(where, reference, subject):
    for name in reference.module.named:
        if (value := subject.get(name)) is not None:
            yield f"{where}, variable {name}", value, reference.get(name)


def get_way(draw):
    return list(WAYS)[draw.seed % len(WAYS)]


def make_module(draw, dtype=None):
    return Module(draw, dtype, is_saved="spool.jit" not in get_way(draw))


def find_fault(draw, dtype=None):
    way = get_way(draw)
    try:
        reference = Traced(make_module(draw, dtype), lambda function: tf.function(function, autograph=False))
        for key in reference.module.keys:
            reference.module.trace(key)
    except (ValueError, TypeError, LookupError, AssertionError, tf.errors.OpError) as refusal:
        raise UnusableError(f"{type(refusal).__name__}: {refusal}") from refusal
    with tempfile.TemporaryDirectory() as folder:
        subject = WAYS[way](reference.module.copy(), Path(folder))
        # Comparing only at the end shows a result that a later call has overwritten.
        for where, got, wanted in list(list_comparisons(draw / "run", reference, subject)):
            if isinstance(wanted, str):
                if got != wanted:
                    return f"{way}: {where} gives {got}, but should give {wanted}"
            elif not np.isfinite(wanted).all():
                raise UnusableError("a result is not finite")
            elif how := difference(np.asarray(got), np.asarray(wanted)):
                return f"{way}: {where} {how}"
    return None


def try_module(draw):
    """Rounding may grow from call to call, so a difference in values counts only if float64 shows it too."""
    fault = find_fault(draw)
    if fault and " differ)" in fault and not find_fault(draw, "float64"):
        raise UnusableError(f"only float32 differs: {fault}")
    return fault


def reduce(draw):
    """Gives the decisions that can be simplified while a fault stays."""
    tried = set()
    while path := min((p for p in draw.taken if p not in tried), key=lambda p: p.count("/"), default=None):
        tried.add(path)
        simpler = Choices(draw.seed, draw.simplified | {path})
        try:
            draw = simpler if try_module(simpler) else draw
        except UnusableError:
            continue
    return draw


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=2000, help="how many seeds")
    parser.add_argument("--reduce", type=Path, metavar="FOLDER", help="save a reduced module there for each fault")
    options = parser.parse_args()
    # Grappler has faults of its own.
    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
    counts = collections.Counter()
    for seed in range(options.first, options.first + options.count):
        draw = Choices(seed)
        try:
            fault = try_module(draw)
        except UnusableError as why:
            print(f"skip seed{seed}: {str(why).splitlines()[0][:150]}", flush=True)
            counts["skipped"] += 1
            continue
        counts["failed" if fault else "passed"] += 1
        if fault:
            print(f"FAIL seed{seed}: {fault}", flush=True)
        if fault and options.reduce:
            draw = reduce(draw)
            module = make_module(draw)
            signatures = {key: module.trace(key) for key in module.keys}
            tf.saved_model.save(module.export(), options.reduce / f"seed{seed}", signatures)
            print(f"{find_fault(draw)}, with only these decisions:", *draw.taken, sep="\n  ", flush=True)
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
