"""ONNX models with ONNX Runtime's answers: loops that PyTorch exports, and random uses of ops. Needs all three."""

import io
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from onnx_draws import DRAWS, Dice, Node, make_model
from onnxruntime.capi import onnxruntime_pybind11_state as errors
from torch import nn

CASES = Path(__file__).resolve().parents[1]
sys.path.append(str(CASES.parents[1] / "benchmarks"))
from torch_loops import CachedDecoder, SelectiveScan, Transducer, Viterbi  # noqa: E402


def normal(*shape):
    return torch.randn(shape).numpy()


def export(module, feeds, unknown, *, script=True):
    """Export as PyTorch users do. Scripting keeps loops as Loop, and lists as sequences."""
    file = io.BytesIO()
    torch.onnx.export(
        torch.jit.script(module.eval()) if script else module.eval(),
        tuple(torch.from_numpy(np.asarray(value)) for value in feeds.values()),
        file,
        input_names=list(feeds),
        dynamic_axes={name: {axis: f"{name}_{axis}" for axis in axes} for name, axes in unknown.items()},
        opset_version=17,
        dynamo=False,
    )
    return onnx.load_from_string(file.getvalue()), feeds


def parse(graph, feeds):
    return onnx.parser.parse_model('<ir_version: 9, opset_import: ["" : 19]>' + graph), feeds


def run(model, feeds):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)


def record(folder, about, model, feeds):
    """A case whose name starts with `fails_` must be refused."""
    case = {"about": about, "inputs": list(feeds), "outputs": [output.name for output in model.graph.output]}
    outputs = []
    try:
        outputs = run(model, feeds)
    except (errors.InvalidArgument, errors.Fail):
        if not folder.name.startswith("fails_"):
            raise
        case["error"] = "InvalidArgument"
    assert ("error" in case) == folder.name.startswith("fails_")
    folder.mkdir(parents=True)
    onnx.save(model, folder / "model.onnx")
    for prefix, values in ("in", feeds.values()), ("out", outputs):
        for index, value in enumerate(values):
            np.save(folder / f"{prefix}{index}.npy", value)
    (folder / "case.json").write_text(json.dumps(case, indent=1) + "\n")


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.head = nn.Embedding(50, 12), nn.Linear(32, 7)
        self.lstm = nn.LSTM(12, 16, num_layers=2, bidirectional=True, batch_first=True)

    def forward(self, words, lengths):
        packed = nn.utils.rnn.pack_padded_sequence(self.embed(words), lengths, batch_first=True)
        states, _ = nn.utils.rnn.pad_packed_sequence(self.lstm(packed)[0], batch_first=True)
        return self.head(states).log_softmax(-1)


def packed_bidirectional_tagger():
    """Two bidirectional LSTM layers over sentences of different lengths."""
    feeds = {"words": torch.randint(50, (3, 9)).numpy(), "lengths": np.array([9, 6, 2])}
    return export(Tagger(), feeds, {"words": [0, 1], "lengths": [0]}, script=False)


class Denoiser(nn.Module):
    def __init__(self):
        super().__init__()
        self.down, self.norm = nn.Conv1d(4, 10, 4, stride=2), nn.BatchNorm1d(10)
        self.gru, self.up = nn.GRU(10, 10), nn.ConvTranspose1d(10, 4, 4, stride=2)

    def forward(self, frames, state):
        states, state = self.gru(self.norm(self.down(frames)).relu().permute(2, 0, 1), state)
        return frames * self.up(states.permute(1, 2, 0)).sigmoid(), state


def streaming_denoiser():
    """A GRU between a convolution and its transpose, whose state the caller carries from call to call."""
    feeds = {"frames": normal(2, 4, 22), "state": normal(1, 2, 10)}
    return export(Denoiser(), feeds, {"frames": [0, 2], "state": [1]}, script=False)


def decoder_with_growing_cache():
    """Greedy decoding until a budget is spent; keys and values grow by concatenation."""
    return export(CachedDecoder(), {"token": np.array([3]), "budget": np.array(25, np.float32)}, {})


def transducer_greedy_search():
    """A loop in a loop, with a branch that appends to a sequence."""
    return export(Transducer(), {"frames": 2 * normal(12, 8)}, {"frames": [0]})


def viterbi_with_backtrace():
    """One loop fills a sequence, and a second reads it backwards."""
    return export(Viterbi(), {"emissions": normal(14, 5), "moves": normal(5, 5)}, {"emissions": [0]})


def selective_state_space_scan():
    """Each step assigns one column of the result, which PyTorch exports as a ScatterND of the whole tensor."""
    return export(SelectiveScan(), {"x": normal(2, 11, 6)}, {"x": [0, 1]})


def filter_as_scan():
    """Scan with two states, an input scanned along axis 1, and outputs in both directions."""
    return parse(
        """main (float[3] mean, float[3] spread, float[3, T] seen) => (float[3] m, float[3] s, float[T, 3] means, float[3, T] gains) {
          noise = Constant <value = float {0.3}> ()
          m, s, means, gains = Scan <num_scan_inputs = 1, scan_input_axes = [1], scan_output_axes = [0, 1],
            scan_output_directions = [0, 1],
            body = step (float[3] m0, float[3] s0, float[3] z) => (float[3] m1, float[3] s1, float[3] shown, float[3] gain) {
              prior = Add(s0, noise)  total = Add(prior, noise)  gain = Div(prior, total)
              miss = Sub(z, m0)  move = Mul(gain, miss)  m1 = Add(m0, move)  s1 = Mul(gain, noise)  shown = Identity(m1)
            }> (mean, spread, seen)
        }""",
        {"mean": normal(3), "spread": np.ones(3, np.float32), "seen": normal(3, 8)},
    )


def ragged_sequence_map():
    """Pieces of different lengths are centred one by one, and one is erased."""
    return parse(
        """main (float[N, 2] rows, int64[K] lengths) => (float[M, 2] joined, int64 count) {
          pieces = SplitToSequence(rows, lengths)
          centred = SequenceMap <body = centre (float[L, 2] piece) => (float[L, 2] moved) {
            axes = Constant <value_ints = [0]> ()  mean = ReduceMean(piece, axes)  moved = Sub(piece, mean)
          }> (pieces)
          place = Constant <value_int = -2> ()
          fewer = SequenceErase(centred, place)
          joined = ConcatFromSequence <axis = 0> (fewer)
          count = SequenceLength(fewer)
        }""",
        {"rows": normal(10, 2), "lengths": np.array([3, 1, 2, 4])},
    )


def fails_reading_past_a_sequence():
    """SequenceAt with a position that only the data puts out of range."""
    return parse(
        """main (float[N, 2] rows, int64 place) => (float[1, 2] row) {
          pieces = SplitToSequence(rows)  row = SequenceAt(pieces, place)
        }""",
        {"rows": normal(4, 2), "place": np.array(4)},
    )


def record_draws(group):
    for family, draw in DRAWS.items():
        for seed in range(100, 110):
            node = draw(Dice(seed))
            if node.tolerance > Node.tolerance:
                continue
            try:
                record(group / f"{family}_{seed}", node.op, *make_model(node))
            except (errors.NotImplemented, errors.Fail, errors.InvalidArgument, errors.RuntimeException) as error:
                print(f"{family}_{seed} is left out: {error}")


if __name__ == "__main__":
    programs, ops = CASES / "recorded/onnx", CASES / "recorded/onnx_ops"
    for group in programs, ops:
        shutil.rmtree(group, ignore_errors=True)
    record_draws(ops)
    for program in (
        packed_bidirectional_tagger,
        streaming_denoiser,
        decoder_with_growing_cache,
        transducer_greedy_search,
        viterbi_with_backtrace,
        selective_state_space_scan,
        filter_as_scan,
        ragged_sequence_map,
        fails_reading_past_a_sequence,
    ):
        torch.manual_seed(0)
        record(programs / program.__name__, program.__doc__, *program())
