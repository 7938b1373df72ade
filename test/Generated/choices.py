"""Random decisions that can be changed one at a time, which is how a program is reduced."""

import random


class Choices:
    """Each decision depends only on the seed and on its path, so changing one leaves the others as they were.

    The first option is always the simplest. The decisions whose paths are in `simplified` take it.
    """

    # Whether every program has a gradient, which Spool works out itself.
    derives = False

    def __init__(self, seed, simplified=frozenset(), path="", taken=None):
        self.seed, self.simplified, self.path = seed, simplified, path
        # The paths of the decisions that could be simpler, in order.
        self.taken = {} if taken is None else taken

    def __truediv__(self, name):
        return Choices(self.seed, self.simplified, f"{self.path}/{name}", self.taken)

    def pick(self, name, options, weights=None):
        path = f"{self.path}/{name}"
        if path in self.simplified:
            return options[0]
        (index,) = random.Random(f"{self.seed}{path}").choices(range(len(options)), weights)
        if index:
            self.taken[path] = None
        return options[index]

    def weigh(self, name, weights):
        """Picks a key of `weights`."""
        return self.pick(name, list(weights), list(weights.values()))

    def chance(self, name, probability):
        return self.pick(name, [False, True], [1 - probability, probability])

    def some(self, name, most, probability):
        """The choices of up to `most` parts, each of which may be left out."""
        return [self / f"{name}{i}" for i in range(most) if self.chance(f"{name}{i}", probability)]

    def data_seed(self):
        return random.Random(f"{self.seed}{self.path}").getrandbits(32)
