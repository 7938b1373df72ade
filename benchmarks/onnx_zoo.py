"""The ONNX models that `models.py --onnx` times, each with its dimensions left dynamic."""

from __future__ import annotations

import importlib.util
import os
import subprocess
from collections.abc import Callable
from pathlib import Path

import numpy as np
from model_zoo import THREADS, Model, Start

# Gives a model's outputs in order, for its inputs by name.
Run = Callable[[dict[str, np.ndarray]], list[np.ndarray]]


def open_model(contender: str, path: str) -> Run:
    package = importlib.import_module(contender)
    if contender == "spool":
        model = package.load(path)
        is_many = len(model.outputs) > 1
        return lambda feeds: model(**feeds) if is_many else [model(**feeds)]
    if contender == "openvino":
        settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": THREADS}
        request = package.Core().compile_model(path, "CPU", settings).create_infer_request()
        return lambda feeds: request.infer(feeds).to_tuple()
    options = package.SessionOptions()
    options.intra_op_num_threads = THREADS
    session = package.InferenceSession(path, options)
    return lambda feeds: session.run(None, feeds)


def onnx_model(
    find: Callable[[], str],
    drive: Callable[[Run], np.ndarray],
    tolerance: float = 1e-3,
    peers: tuple[str, ...] = ("onnxruntime", "openvino"),
) -> Model:
    def prepare(contender: str) -> Start:
        path = find()
        importlib.import_module(contender)

        def start() -> Callable[[], object]:
            run = open_model(contender, path)
            return lambda: drive(run)

        return start

    return Model(prepare, peers, tolerance)


def hub(repository: str, file: str) -> Callable[[], str]:
    return lambda: importlib.import_module("huggingface_hub").hf_hub_download(repository, file)


def find_silero() -> str:
    package = importlib.util.find_spec("silero_vad")
    assert package and package.origin
    return str(Path(package.origin).parent / "data/silero_vad.onnx")


CHIRP = (np.sin(np.arange(64_000) ** 1.3 / 200) * np.sin(np.arange(64_000) / 900) ** 2).astype(np.float32)


def listen(run: Run) -> np.ndarray:
    """Four seconds of audio, in chunks of 32 ms, with the state carried by the caller."""
    state, rate, states = np.zeros((2, 1, 128), np.float32), np.array(16_000), []
    for start in range(0, len(CHIRP) - 576, 512):
        speech, state = run({"input": CHIRP[None, start : start + 576], "state": state, "sr": rate})
        states.append(np.append(state, speech))
    return np.stack(states)


def embed(batch: int, length: int) -> Callable[[Run], np.ndarray]:
    ids = np.random.default_rng(0).integers(1000, 20_000, size=(batch, length))
    feeds = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    return lambda run: run(feeds)[0]


def speak(length: int) -> Callable[[Run], np.ndarray]:
    ids = np.random.default_rng(0).integers(14, 39, size=(1, length))
    feeds = {"input": ids, "input_lengths": np.array([length]), "scales": np.array([0, 1, 0], np.float32)}  # No noise.
    return lambda run: run(feeds)[0]


def torch_loop(name: str, steps: int) -> Model:
    """The first contender has it exported, into the folder in which they all run."""
    feeds: dict[str, np.ndarray] = {}

    def find() -> str:
        if not os.path.exists("model.onnx"):
            exporter = Path(__file__).with_name("torch_loops.py")
            subprocess.run([os.environ["PEER_PYTHON"], exporter, name, str(steps), "."], check=True)
        feeds.update(np.load("inputs.npz"))
        return "model.onnx"

    return onnx_model(find, lambda run: run(feeds)[0], peers=("onnxruntime",))


MINILM = "Xenova/all-MiniLM-L6-v2"
PIPER = "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
ONNX_MODELS = {
    "silero_vad": onnx_model(find_silero, listen),
    "piper": onnx_model(hub(*PIPER), speak(80), tolerance=1e-2),
    "minilm": onnx_model(hub(MINILM, "onnx/model.onnx"), embed(4, 48)),
    "minilm_int8": onnx_model(hub(MINILM, "onnx/model_quantized.onnx"), embed(4, 48), tolerance=0.1),
    **{name: torch_loop(name, 500) for name in ("decoder", "transducer", "viterbi", "state_space")},
}
