"""Teach an exported GRU to predict a wave's next value, with NumPy alone: fine_tune.py MODEL.onnx TUNED.onnx

The model takes [steps, batch, 1] and gives the same shape. Every initializer of floats is trained.
"""

import sys

import numpy as np
import onnx
import spool

STEPS, BATCH, ROUNDS, RATE = 40, 16, 300, 0.01


def make_waves(random: np.random.Generator) -> np.ndarray:
    angles = np.arange(STEPS + 1)[:, None] * random.uniform(0.3, 0.6, BATCH) + random.uniform(0, 7, BATCH)
    return np.sin(angles, dtype=np.float32)[..., None]


def main() -> None:
    proto = onnx.load(sys.argv[1])
    stored = {tensor.name: tensor for tensor in proto.graph.initializer if tensor.data_type == onnx.TensorProto.FLOAT}
    weights = [onnx.numpy_helper.to_array(tensor).copy() for tensor in stored.values()]
    # As inputs, the weights can change from call to call.
    model = spool.load(proto, inputs=[proto.graph.input[0].name, *stored])
    backward = spool.grad(model, list(stored), cotangent="slope")

    random, scales = np.random.default_rng(0), [np.ones_like(each) / 100 for each in weights]
    for _ in range(ROUNDS):
        waves = make_waves(random)
        miss = model(waves[:-1], *weights) - waves[1:]
        gradients = backward(waves[:-1], *weights, 2 * miss / miss.size)[1:]
        for weight, scale, gradient in zip(weights, scales, gradients, strict=True):
            scale += (gradient**2 - scale) / 10
            weight -= RATE * gradient / (np.sqrt(scale) + 1e-8)
    print(f"mean squared error: {np.mean(miss**2):.4f}")

    for (name, tensor), weight in zip(stored.items(), weights, strict=True):
        tensor.CopyFrom(onnx.numpy_helper.from_array(weight, name))
    onnx.save(proto, sys.argv[2])


if __name__ == "__main__":
    main()
