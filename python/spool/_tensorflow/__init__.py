"""The parts of `spool.jit` that import TensorFlow."""
