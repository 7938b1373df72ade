"""Random modules: signatures that read and assign the same variables, some under several names."""

import collections
import math

import numpy as np
import tensorflow as tf
from compare import make_input
from expressions import expression
from loops import statement
from scope import Program, Scope, Value

# Enough for a variable to be updated in place.
TABLE_ELEMENTS = 5000


class Forgetful(collections.UserDict):
    def __setitem__(self, key, value):
        """What a branch has read cannot be used outside it."""


class Signature(Program):
    """A program whose data are variables, constants and a few inputs."""

    def __init__(self, module, given, zero, trouble):
        super().__init__(module.draw, module.dtype)
        self.tf1 = self.misuses = False
        self.module, self.given, self.zero, self.trouble = module, given, zero, trouble
        self.weights = Forgetful()

    def integers(self, values):
        return tf.constant(np.asarray(values, np.int32)) + self.zero

    def reach(self, draw, name):
        """The variable itself, or another way to it."""
        variable = self.module.named[name]
        way = draw.weigh("alias", {"captured": 4, "argument": 1, "handle": 1})
        if way == "argument" and self.given is not None:
            return self.given.get(name, variable)
        return self.module.seconds.get(name, variable) if way == "handle" else variable

    def variable(self, draw, shape, scale=1.0):
        return self.reach(draw, self.module.declare(shape, draw.pick("which", [0, 1]), scale))

    def noise(self, draw, shape, scale=1.0, is_sequence=False, constant=0.15):
        if draw.chance("constant", constant):
            return tf.constant(
                make_input({"dtype": self.dtype, "shape": shape, "seed": draw.data_seed(), "scale": scale})
            )
        return self.variable(draw, shape, scale).read_value()

    def act(self, scope, draw):
        for part in draw.some("effect", 3, 0.6 if scope.step is None else 0.3):
            forms = {assign: 3, use_table: 4, extend_log: 1, count: 0.7, fail: 1, branch: scope.nesting < 2}
            part.weigh("form", forms)(scope, part / "of")


def assign(scope, draw):
    p, shape = scope.program, scope.shape(draw)
    variable = p.variable(draw, shape)
    scope.values.append(Value(variable.read_value(), shape))
    forms = [
        lambda: variable.assign(tf.tanh(expression(scope, draw / "value", shape, 1))),
        lambda: variable.assign(p.variable(draw / "other", shape)),
        lambda: variable.assign(scope.recall(draw, lambda other: other == shape).tensor),
        lambda: variable.assign_add(0.1 * tf.tanh(expression(scope, draw / "value", shape, 1))),
        lambda: variable.assign_sub(0.1 * variable),
    ]
    draw.pick("form", forms)()


def use_table(scope, draw):
    p, row = scope.program, scope.shape(draw)
    row = tuple(size or 1 for size in row)
    shape = (max(TABLE_ELEMENTS // math.prod(row), 8), *row)
    table, at = p.variable(draw, shape), scope.number(draw) % 7
    # Only a write goes out of range. A read that nothing needs may be left out.
    to = at + shape[0] * tf.cast(tf.equal(p.trouble, 2), tf.int32) if draw.chance("out of range", 0.1) else at
    reads = [lambda: Value(table[at], row), lambda: Value(tf.gather(table, at), row), lambda: Value(0.5 * table, shape)]
    if draw.chance("read before", 0.5):
        scope.values.append(draw.pick("before", [*reads, lambda: Value(table.read_value(), shape)])())
    item = tf.tanh(expression(scope, draw / "item", row, 1))
    forms = {
        (lambda: table.scatter_nd_update([[to]], item[None])): 2,
        (lambda: table.scatter_update(tf.IndexedSlices(item[None], [to]))): 2,
        (lambda: table.scatter_add(tf.IndexedSlices(0.1 * tf.stack([item, item]), tf.stack([to, to // 2])))): 2,
        (lambda: table[to].assign(item)): 1,
        (lambda: table.assign(tf.tensor_scatter_nd_update(table, [[to]], item[None]))): 1,
        (lambda: table.assign(p.variable(draw / "other", shape))): 1,
        (lambda: None): 1,
    }
    draw.weigh("form", forms)()
    if draw.chance("read after", 0.5):
        scope.values.append(draw.pick("after", reads)())


def extend_log(scope, draw):
    """The log is a variable whose length changes, unless it is in a saved model."""
    p = scope.program
    log, row = p.reach(draw, "log"), tf.tanh(expression(scope, draw / "row", (p.width,), 1))
    scope.values.append(Value(tf.reduce_sum(log[-2:], 0), (p.width,)))
    forms = [lambda: tf.concat([log[1:], row[None]], 0), lambda: tf.concat([log, row[None]], 0), lambda: log[1:]]
    log.assign(draw.pick("form", forms[:1] if p.module.is_saved else forms)())


def count(scope, draw):
    counter = scope.program.reach(draw, "counter")
    scope.values.append(Value(tf.cast(counter.assign_add(1) % 3, scope.program.dtype), ()))


def fail(scope, draw):
    trouble = scope.program.trouble
    tf.debugging.Assert((trouble != 1) | (scope.number(draw) % 3 == 0), [trouble])


def branch(scope, draw):
    arms = [lambda name=name: scope.program.act(scope.inner(), draw / name) for name in ("then", "else")]
    tf.cond(scope.number(draw) % 3 > 0, *arms)


def train(scope, draw):
    p = scope.program
    with tf.GradientTape() as tape:
        results = statement(scope, draw / "forward")
        loss = tf.add_n([tf.reduce_sum(tf.sin(x)) for x in results])
    variables = [variable for variable in tape.watched_variables() if variable.shape.is_fully_defined()]
    if any(map(p.module.has_alias, variables)):
        return results
    for variable, slope in zip(variables, tape.gradient(loss, variables) if variables else [], strict=True):
        if isinstance(slope, tf.IndexedSlices):
            variable.scatter_sub(tf.IndexedSlices(0.01 * tf.tanh(slope.values), slope.indices))
        elif slope is not None:
            variable.assign_sub(0.01 * tf.tanh(slope))
    return results


class Module:
    """Without `has_aliases`, each way to a variable is the same handle, so TensorFlow keeps to the program's order."""

    def __init__(self, draw, dtype, is_saved, has_aliases=False):
        self.is_saved = is_saved
        self.draw, self.has_aliases, self.settings = draw, has_aliases, Program(draw, dtype)
        self.dtype = self.settings.dtype
        self.keys = [f"call{number}" for number in range(draw.pick("signatures", [1, 2, 3], [1, 3, 3]))]
        self.named, self.seconds = {}, {}
        self.add("log", np.ones((3, self.settings.width), self.dtype), [None, self.settings.width])
        self.add("counter", np.int64(0), [])

    def add(self, name, value, shape):
        with tf.init_scope():
            variable = self.named[name] = tf.Variable(value, shape=shape, name=name)
            if self.has_aliases and self.is_aliased(name):
                handle = tf.identity(variable.handle)
                handle._handle_data = variable.handle._handle_data
                self.seconds[name] = type(variable).__base__(True, shape, variable.dtype, handle, handle_name=name)

    def is_aliased(self, name):
        return self.draw.chance(f"aliased {name}", 0.25)

    def has_alias(self, variable):
        return self.is_aliased(variable.name.split(":")[0].split("/")[-1])

    @property
    def given(self):
        """The variables that are also arguments."""
        return {name: self.named[name] for name in self.seconds}

    def declare(self, shape, which, scale):
        name = "x".join(map(str, [f"v{which}", *shape]))
        if name not in self.named:
            recipe = {"dtype": self.dtype, "shape": shape, "seed": (self.draw / name).data_seed(), "scale": scale}
            self.add(name, make_input(recipe), shape)
        return name

    def copy(self):
        twin = Module(self.draw, self.dtype, self.is_saved, has_aliases=not self.is_saved)
        for name, variable in self.named.items():
            twin.add(name, variable.numpy(), variable.shape)
        return twin

    def export(self):
        """Some variables are there twice, as tied weights are."""
        root = tf.Module()
        root.named, root.tied = dict(self.named), list(filter(self.has_alias, self.named.values()))
        return root

    def make_function(self, key):
        def function(x, zero, trouble, given=None):
            draw, p = self.draw / key, Signature(self, given, zero, trouble)
            scope = Scope(p, [Value(x, (p.rows, p.width))])
            results = train(scope, draw / "train") if draw.chance("trains", 0.3) else statement(scope, draw / "main")
            p.act(scope, draw / "last")
            results += [value.tensor for i, value in enumerate(scope.values) if draw.chance(f"fetch{i}", 0.4)]
            return {f"out{number}": tf.identity(x) for number, x in enumerate(results)}

        return function

    def trace(self, key):
        p, number = self.settings, tf.TensorSpec([], tf.int32)
        x = tf.TensorSpec([p.rows, p.width], self.dtype)
        return tf.function(self.make_function(key), autograph=False).get_concrete_function(x, number, number)

    def make_inputs(self, draw):
        shape = self.settings.rows, self.settings.width
        x = make_input({"dtype": self.dtype, "shape": shape, "seed": draw.data_seed(), "scale": 1})
        return {
            "x": x,
            "zero": np.array(0, np.int32),
            "trouble": np.array(draw.pick("trouble", [0, 1, 2], [4, 1, 1]), np.int32),
        }

    def make_value(self, draw, name):
        now = self.named[name].numpy()
        return make_input({"dtype": now.dtype, "shape": now.shape, "seed": draw.data_seed(), "scale": 0.2})
