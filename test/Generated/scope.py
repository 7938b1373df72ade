"""What a part of a generated program may use: its sizes, its inputs, and the values computed so far."""

import dataclasses
import math

import numpy as np
import tensorflow as tf
from compare import make_input

# Steps, rows, and two widths. The limits of the optimisations lie among these.
SIZES = {
    "tiny": ([2, 0, 1, 3, 4, 5, 7], [1, 2, 3, 4], [2, 1, 3, 4, 5, 8, 9], [1, 2, 3, 7]),
    "empty": ([2, 0, 1, 3], [1, 0, 2], [2, 0, 3], [1, 0, 3]),
    "few rows": ([3, 6, 17, 40], [1, 1, 2, 3, 5, 8, 11], [16, 24, 33, 48, 64, 70, 100], [5, 16, 31, 64]),
    "many rows": ([3, 20, 33, 50], [12, 16, 17, 24, 35], [32, 37, 48, 64, 65], [7, 24, 64]),
    "square": ([3, 24, 32, 48], [24, 32, 48], None, None),
    "long": ([70, 103, 130, 257], [4, 5, 8, 9], [32, 37, 50], [7, 16, 33]),
    "large": ([1, 2, 3], [3, 16, 67, 130], [65, 129, 200], [17, 513, 600, 768]),
    "heavy": ([2, 3], [33, 48, 50], [450, 480], [7, 64]),
    "tall": ([2, 3, 5], [520, 1031, 4096], [3, 16, 33], [2, 32]),
}
SIZE_WEIGHTS = {
    "tiny": 5,
    "empty": 1,
    "few rows": 5,
    "many rows": 4,
    "square": 2,
    "long": 2,
    "large": 1.5,
    "heavy": 0.4,
    "tall": 1,
}
THEME_WEIGHTS = {None: 93, "long sums": 1, "decoder": 2, "numbered rows": 2.5, "streamed weights": 1.5}
THEME_SIZES = {
    "long sums": ([2, 3], [2050, 2112], [64, 65], [2, 32]),
    "decoder": ([3, 6, 17], [1], [8, 16, 33], [5, 16, 31]),
    "numbered rows": SIZES["many rows"],
    "streamed weights": SIZES["heavy"],
}


@dataclasses.dataclass
class Value:
    """A float tensor and the shape that it has with this program's inputs, which the graph may not know."""

    tensor: tf.Tensor
    shape: tuple


class Program:
    """The settings and the inputs of one graph."""

    def __init__(self, draw, dtype=None):
        self.graph = tf.Graph()
        self.tf1 = draw.chance("tf1", 0.4)
        self.dtype = dtype or draw.weigh("dtype", {"float32": 4, "float64": 1})
        self.misuses = draw.chance("misuses", 0.12)
        # Some optimisations need many things at once, which chance alone seldom gives.
        self.theme = draw.weigh("theme", THEME_WEIGHTS)
        self.size = self.theme or draw.weigh("size", SIZE_WEIGHTS)
        self.is_small = self.size in ("tiny", "empty")
        if self.theme:
            self.steps, self.rows, self.width, self.depth = (
                draw.pick(f"theme{axis}", options) for axis, options in enumerate(THEME_SIZES[self.theme])
            )
            self.oddness = 0.02
            self.unknown = draw.pick("theme unknown", ["nothing", "steps"])
        else:
            steps, rows, widths, depths = SIZES[self.size]
            self.steps, self.rows = draw.pick("steps", steps), draw.pick("rows", rows)
            self.width = draw.pick("width", widths or [self.rows])
            self.depth = draw.pick("depth", depths or [self.rows])
            # A plain program keeps to what the loop optimisations accept, but for a few details.
            self.oddness = draw.pick("oddness", [0.05, 0.15, 0.5], [1, 1, 3] if self.is_small else [3, 3, 2])
            self.unknown = draw.weigh("unknown", {"nothing": 3, "steps": 4, "rows": 1, "all": 1})
        self.edits_parts = self.size in ("tiny", "empty", "few rows", "many rows") and draw.chance("edits", 0.25)
        self.has_loose_growth = False
        self.recipes, self.floats, self.constants, self.weights = {}, [], [], {}

    def act(self, scope, draw):
        """Comes before each statement, for programs that have effects."""

    def placeholder(self, recipe, declared):
        name = f"in{len(self.recipes)}"
        self.recipes[f"{name}:0"] = recipe
        with self.graph.as_default(), tf.control_dependencies(None), self.graph.name_scope(None):
            return tf.compat.v1.placeholder(recipe["dtype"], declared, name)

    def integers(self, values):
        values = np.asarray(values, np.int32)
        return self.placeholder({"dtype": "int32", "values": values.tolist()}, values.shape)

    def indices(self, draw, count, limit):
        return self.integers(np.random.RandomState(draw.data_seed()).randint(0, max(limit, 1), count))

    def noise(self, draw, shape, scale=1.0, is_sequence=False, constant=0.15):
        recipe = {"dtype": self.dtype, "shape": list(shape), "seed": draw.data_seed(), "scale": scale}
        if math.prod(shape) <= 12_000 and draw.chance("constant", constant):
            # Few distinct values keep a recorded graph small.
            coarse = np.sign(make_input(recipe)) * (0.7 * scale)
            with self.graph.as_default(), tf.control_dependencies(None):
                tensor = tf.constant(coarse, self.dtype)
            self.constants.append((tensor, np.asarray(coarse, self.dtype)))
            return tensor
        declared = [
            None
            if self.unknown == "all"
            or (self.unknown != "nothing" and is_sequence and axis == 0)
            or (self.unknown == "rows" and size == self.rows and axis == is_sequence)
            else size
            for axis, size in enumerate(shape)
        ]
        self.floats.append(self.placeholder(recipe, declared))
        return self.floats[-1]


@dataclasses.dataclass
class Scope:
    program: Program
    values: list = dataclasses.field(default_factory=list)
    # The innermost loop's step, from 0, and a bound on it.
    step: tf.Tensor | None = None
    steps: int = 1
    nesting: int = 0

    def inner(self, values=(), **changes):
        return dataclasses.replace(self, values=[*self.values, *values], nesting=self.nesting + 1, **changes)

    def odd(self, draw, name, options):
        """The first option, unless the program is being odd here."""
        oddness = self.program.oddness
        return draw.pick(name, options, [1 - oddness] + [oddness / (len(options) - 1)] * (len(options) - 1))

    def misuse(self, draw, name):
        return self.program.misuses and draw.chance(name, 0.25)

    def recall(self, draw, accepts):
        """One of the values whose shape is accepted, the later the likelier, or None."""
        found = [value for value in reversed(self.values) if accepts(value.shape)]
        return draw.pick("value", found, [1 / (1 + age) for age in range(len(found))]) if found else None

    def shape(self, draw):
        p = self.program
        others = [(p.rows, p.depth), (p.width,), (p.rows,), (), (p.width, p.rows), (p.rows, 1), (p.rows, 2, p.width)]
        return self.odd(draw, "shape", [(p.rows, p.width), *others])

    def number(self, draw):
        """An integer that is known only at run time, and is exact there."""
        if self.step is None:
            return self.program.indices(draw, (), 7)
        if draw.chance("token", 0.6):
            return self.program.indices(draw, self.steps + 2, 7)[self.step]
        return self.step
