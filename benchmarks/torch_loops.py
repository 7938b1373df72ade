#!/usr/bin/env python3
"""Export a loop program from PyTorch, with its inputs: torch_loops.py NAME STEPS FOLDER"""

import sys
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn


class CachedDecoder(nn.Module):
    """Greedy decoding until a budget is spent. The keys and values grow by concatenation."""

    def __init__(self) -> None:
        super().__init__()
        self.embed, self.qkv = nn.Embedding(23, 16), nn.Linear(16, 48)
        self.norm, self.head = nn.LayerNorm(16), nn.Linear(16, 23)

    def forward(self, token: Tensor, budget: Tensor) -> tuple[Tensor, Tensor]:
        keys, values, spent = torch.zeros(0, 16), torch.zeros(0, 16), torch.zeros(())
        tokens: list[Tensor] = []
        while bool(spent < budget):
            x = self.embed(token)
            query, key, value = self.qkv(x).chunk(3, dim=1)
            keys, values = torch.cat([keys, key]), torch.cat([values, value])
            scores = self.head(self.norm(x + (query @ keys.t() / 4).softmax(1) @ values)).log_softmax(1)
            token = scores.argmax(1)
            spent = spent - scores.max()
            tokens.append(token)
        return torch.cat(tokens), keys


class Transducer(nn.Module):
    """A loop in a loop, with a branch that appends to a sequence."""

    def __init__(self) -> None:
        super().__init__()
        self.embed, self.step, self.joint = nn.Embedding(4, 8), nn.Linear(16, 8), nn.Linear(8, 4)

    def forward(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        state, tokens = torch.zeros(1, 8), [torch.zeros(1, dtype=torch.long)]
        for t in range(frames.size(0)):
            emitted = 0
            while emitted < 3:
                token = self.joint(torch.tanh(frames[t] + 3 * state)).argmax(1)
                if bool(token == 0):
                    emitted = 3
                else:
                    state = torch.tanh(self.step(torch.cat([self.embed(token), state], 1)))
                    tokens.append(token)
                    emitted += 1
        return torch.cat(tokens), state


class Viterbi(nn.Module):
    """One loop fills a sequence, and a second reads it backwards."""

    def forward(self, emissions: Tensor, moves: Tensor) -> tuple[Tensor, Tensor]:
        score = emissions[0]
        came_from: list[Tensor] = []
        for t in range(1, emissions.size(0)):
            best, source = (score.unsqueeze(1) + moves).max(0)
            score = best + emissions[t]
            came_from.append(source)
        tag = score.argmax(0)
        path = [tag]
        for back in range(len(came_from)):
            tag = came_from[len(came_from) - 1 - back][tag]
            path.append(tag)
        return torch.stack(path).flip(0), score.max()


class SelectiveScan(nn.Module):
    """Each step assigns one column of the result, which is exported as a ScatterND of the whole."""

    def __init__(self) -> None:
        super().__init__()
        self.project, self.decay = nn.Linear(6, 14), nn.Parameter(torch.randn(6, 4))

    def forward(self, x: Tensor) -> Tensor:
        step, b, c = self.project(x).split([6, 4, 4], dim=2)
        step = nn.functional.softplus(step)
        state, y = torch.zeros(x.size(0), 6, 4), torch.zeros_like(x)
        for t in range(x.size(1)):
            dt = step[:, t].unsqueeze(2)
            state = torch.exp(-dt * self.decay.exp()) * state + dt * b[:, t].unsqueeze(1) * x[:, t].unsqueeze(2)
            y[:, t] = (state * c[:, t].unsqueeze(1)).sum(2)
        return y


def make(name: str, steps: int) -> tuple[nn.Module, dict[str, Tensor], dict[str, list[int]]]:
    """The program, its inputs, and the axes of those that stay dynamic."""
    if name == "decoder":
        # A token costs about 2.
        return CachedDecoder(), {"token": torch.tensor([3]), "budget": torch.tensor(2.5 * steps)}, {}
    if name == "transducer":
        return Transducer(), {"frames": 2 * torch.randn(steps, 8)}, {"frames": [0]}
    if name == "viterbi":
        return Viterbi(), {"emissions": torch.randn(steps, 5), "moves": torch.randn(5, 5)}, {"emissions": [0]}
    return SelectiveScan(), {"x": torch.randn(2, steps, 6)}, {"x": [0, 1]}


def main() -> None:
    torch.manual_seed(0)
    module, feeds, unknown = make(sys.argv[1], int(sys.argv[2]))
    folder = Path(sys.argv[3])
    torch.onnx.export(
        torch.jit.script(module.eval()),
        tuple(feeds.values()),
        folder / "model.onnx",
        input_names=list(feeds),
        dynamic_axes={name: {axis: f"{name}_{axis}" for axis in axes} for name, axes in unknown.items()},
        opset_version=17,
        dynamo=False,
    )
    np.savez(folder / "inputs.npz", **{name: value.numpy() for name, value in feeds.items()})


if __name__ == "__main__":
    main()
