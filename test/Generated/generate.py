"""Make a whole program from a seed, and record what TensorFlow answers."""

import json
import shutil
import sys
import traceback
from pathlib import Path

import numpy as np
import tensorflow as tf
from compare import difference, make_input
from loops import statement
from scope import Program, Scope

sys.path.append(str(Path(__file__).resolve().parents[1] / "Cases" / "make"))
from casefile import find_failures, plain_config

v1 = tf.compat.v1
MOST_GRADIENTS = 6
# It would complain of each version of an array that a program leaves unused.
tf.get_logger().setLevel("CRITICAL")
# A traceback must show whether TensorFlow or the generator raised.
tf.debugging.disable_traceback_filtering()


class UnusableError(Exception):
    """TensorFlow will not build the program, or it has no one right outcome to compare with."""


def may_start_lookup(op):
    """Whether `op` is outside every loop, and looks up an array's gradient or enters a gradient's loop.

    A gradient also adds ops to the forward loops, which must not wait for their own results.
    """
    context = op._get_control_flow_context()
    if op.type == "Enter" and op.get_attr("frame_name").startswith(b"gradients"):
        context = context.outer_context
    elif not op.type.startswith("TensorArrayGrad"):
        return False
    return context is None or context.GetWhileContext() is None


def differentiate(program, draw, results):
    terms = [lambda x: x, tf.square, lambda x: tf.sin(3 * x)]
    chosen = [x for i, x in enumerate(results) if x is results[-1] or draw.chance(f"uses{i}", 0.6)]
    loss = tf.add_n([tf.reduce_sum(draw.pick(f"term{i}", terms)(x)) for i, x in enumerate(chosen)])
    inputs = [x for i, x in enumerate(program.floats) if draw.chance(f"by{i}", 0.85)]
    num_forward = len(program.graph.get_operations())
    pairs = zip(inputs, tf.gradients(loss, inputs) if inputs else [], strict=True)
    pairs = [(x, gradient) for x, gradient in pairs if gradient is not None][-MOST_GRADIENTS:]
    # Looking up an array's gradient stops it from growing, and nothing else would make that wait for the last write.
    if program.has_loose_growth:
        for op in filter(may_start_lookup, program.graph.get_operations()[num_forward:]):
            op._add_control_inputs([result.op for result in results])
    found = [tf.convert_to_tensor(gradient) for _, gradient in pairs]
    for (x, _), gradient in zip(pairs, found, strict=True):
        program.gradient_names[gradient.name] = f"grad({loss.name},{x.name})"
    return found


def build(draw, dtype=None):
    program = Program(draw, dtype)
    # What Spool calls each of TensorFlow's gradients.
    program.gradient_names = {}
    (v1.disable_control_flow_v2 if program.tf1 else v1.enable_control_flow_v2)()
    with program.graph.as_default():
        scope, results = Scope(program), []
        for part in draw.some("before", 1, 0.3):
            results += statement(scope, part)
        results += statement(
            scope, draw / "main", draw.weigh("main", {"loop": 8, "guarded": 0.5, "container": program.is_small})
        )
        for part in draw.some("after", 1, 0.35):
            results += statement(scope, part)
        gradients = []
        if draw.chance("gradient", 0.65) or draw.derives:
            gradients = differentiate(program, draw / "gradient", results)
            if draw.chance("another gradient", 0.12):
                gradients += differentiate(program, draw / "another", results)
            elif gradients and not program.tf1 and draw.chance("second order", 0.15):
                gradients += differentiate(program, draw / "second", gradients)
        every = results + gradients
        outputs = [x for i, x in enumerate(every) if x is every[-1] or draw.chance(f"fetch{i}", 0.8)]
        return program, [tf.identity(x, f"out{i}").name for i, x in enumerate(outputs)]


def jiggle(value, direction):
    """Moves each float by a few roundings, one way or the opposite."""
    if value.dtype.kind != "f":
        return value
    change = np.random.RandomState(0).choice([-16, 16], value.shape) * np.finfo(value.dtype).eps
    return np.asarray(value * (1 + direction * change), value.dtype)


def describe_failure(session, feeds, fetches):
    """The `error` of a case, and its `nodes`. TensorFlow blames no node if it refuses the graph as a whole."""
    nodes, codes = map(set, zip(*find_failures(session, feeds, fetches), strict=True))
    if len(codes) > 1:
        raise UnusableError(f"it may fail with {' or '.join(sorted(codes))}")
    return {"error": codes.pop()} | ({} if None in nodes else {"nodes": sorted(nodes)})


def find_precise(draw, feeds, answers):
    """The positions of the answers that are within a quarter of the tolerance of TensorFlow's own in float64."""
    program, fetches = build(draw, "float64")
    with v1.Session(graph=program.graph, config=plain_config()) as session:
        truths = session.run(fetches, feeds)
    return {
        index
        for index, (answer, truth) in enumerate(zip(answers, truths, strict=True))
        if not difference(np.asarray(truth + 4 * (answer - truth), answer.dtype), np.asarray(truth, answer.dtype))
    }


def record(draw, folder, checks_precision=False):
    """Writes a case. It leaves out results so sensitive that another order of rounding might count as a fault."""
    try:
        program, fetches = build(draw)
    except Exception as refusal:
        # TensorFlow refuses with exceptions of all kinds, assertions too.
        if Path(traceback.extract_tb(refusal.__traceback__)[-1].filename).parent == Path(__file__).parent:
            raise
        raise UnusableError(f"{type(refusal).__name__}: {refusal}") from refusal
    graph = program.graph.as_graph_def()
    feeds = {name: make_input(recipe) for name, recipe in program.recipes.items()}
    about = f"{program.size}, {program.dtype}, TensorFlow {1 if program.tf1 else 2}"
    case = {"about": about, "inputs": list(feeds), "recipes": list(program.recipes.values()), "outputs": fetches}
    case["has_unknown_sizes"] = program.unknown != "nothing"
    config, answers = plain_config(), []
    config.inter_op_parallelism_threads = config.intra_op_parallelism_threads = 1
    with v1.Session(graph=program.graph, config=config) as session:
        try:
            session.run([])
        except tf.errors.InvalidArgumentError as error:
            raise UnusableError(f"TensorFlow has built a graph that it refuses: {error.message}") from error
        try:
            answers = [np.asarray(value) for value in session.run(fetches, feeds)]
            moved = dict(feeds)
            if checks_precision:
                # Constants may cancel exactly, which they no longer do under FMA.
                moved |= {x.name: value for x, value in program.constants if program.graph.is_feedable(x)}
            # A near tie, where the gradient of a maximum jumps, is crossed in only one of two opposite directions.
            nearby = [
                session.run(fetches, {name: jiggle(value, direction) for name, value in moved.items()})
                for direction in ([1, -1] if checks_precision else [1])
            ]
        except tf.errors.OpError:
            case |= describe_failure(session, feeds, fetches)
    if answers:
        stable = [
            index
            for index, answer in enumerate(answers)
            if np.isfinite(answer).all() and not any(difference(np.asarray(other[index]), answer) for other in nearby)
        ]
        if checks_precision and program.dtype == "float32":
            stable = sorted(find_precise(draw, feeds, answers).intersection(stable))
        if not stable:
            raise UnusableError("every result is ill-conditioned")
        case["outputs"], answers = [fetches[i] for i in stable], [answers[i] for i in stable]
    if draw.derives:
        sources = [program.graph.get_tensor_by_name(name).op.inputs[0].name for name in case["outputs"]]
        if "error" in case or program.gradient_names.keys().isdisjoint(sources):
            raise UnusableError("TensorFlow gives no gradient")
        # TensorFlow 2.22 gives one to tanh of float64.
        if b"CustomGradient" in graph.SerializeToString():
            raise UnusableError("a graph does not hold its custom gradients")
        case["outputs"] = list(map(program.gradient_names.get, sources, case["outputs"]))
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    (folder / "graph.pb").write_bytes(graph.SerializeToString(deterministic=True))
    (folder / "case.json").write_text(json.dumps(case) + "\n")
    for index, value in enumerate(answers):
        np.save(folder / f"out{index}.npy", value)
