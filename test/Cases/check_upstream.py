#!/usr/bin/env python3
"""Run programs through --convert-spool-to-std and the stock mlir-opt and mlir-runner, and compare their answers.

    check_upstream.py PROGRAMS ...

Each of PROGRAMS is a folder or an archive of cases or of generated programs, or else an MLIR file whose functions take
no arguments. Where TensorFlow's answer is not recorded, spool-run -O0 gives it. An error must be an abort with the same
code. Spool's tools and the stock ones come from the PATH. Needs only NumPy.
"""

import argparse
import collections
import dataclasses
import json
import os
import re
import shlex
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from check_cases import command, difference, find_cases
from stock_tools import Fault, Outcome, StockTools, get_gist, run_tool

sys.path.append(str(Path(__file__).resolve().parents[1] / "Generated"))
from compare import make_input


class Refusal(Exception):
    """The pass says that it cannot lower the program."""


@dataclasses.dataclass
class Program:
    """A function and its inputs. It has no module if importing it fails, as `wanted` says."""

    module: str | None
    function: str
    inputs: list
    wanted: Outcome


def get_error(done):
    if done.returncode != 1 or not (error := re.search(r"error: (\w+: .*)", done.stderr)):
        raise Fault(f"{done.args[0]} exits with {done.returncode}: {get_gist(done)}")
    return Outcome(abort=error[1])


def run_reference(words, outputs):
    done = run_tool([*words, "-O0"], "")
    return get_error(done) if done.returncode else Outcome([np.load(path) for path in outputs])


def load_case(folder, scratch, dynamic):
    case = json.loads((folder / "case.json").read_text())
    for number, recipe in enumerate(case.get("recipes", [])):
        np.save(folder / f"in{number}.npy", make_input(recipe))
    inputs = [np.load(folder / f"in{number}.npy") for number in range(len(case["inputs"]))]
    outputs = [f"out{number}.npy" for number in range(len(case["outputs"]))]
    words = command("spool-run", folder, case, scratch)
    if "error" in case:
        wanted = Outcome(abort=f"{case['error']}: ")
    elif (folder / outputs[0]).exists():
        wanted = Outcome([np.load(folder / name) for name in outputs])
    else:
        wanted = run_reference(words, [scratch / name for name in outputs])

    flags = [word for word in words if word.startswith("--signature")] + ["--dynamic"] * dynamic
    flags += [f"--input={name}={x.dtype}{list(x.shape)}" for name, x in zip(case["inputs"], inputs, strict=True)]
    done = run_tool(["spool-translate", words[1], *flags, *(f"--output={name}" for name in case["outputs"])], "")
    if done.returncode:
        compare(get_error(done), wanted)
        return Program(None, "", [], wanted)
    # Variables are the last arguments, and their new values the last results.
    inputs += re.findall(r"spool\.variable = (dense<[^>]*>)", done.stdout)
    return Program(done.stdout, re.search(r"func\.func @(\w+)", done.stdout)[1], inputs, wanted)


def load_function(path, function, scratch):
    module = run_tool(["spool-opt", path, f"--symbol-privatize=exclude={function}", "--symbol-dce"], "").stdout
    count = re.search(rf"func\.func @{function}\(\)(.*)", module)[1].count("tensor<")
    outputs = [scratch / f"{number}.npy" for number in range(count)]
    flags = [f"--output=result{number}={output}" for number, output in enumerate(outputs)]
    return Program(module, function, [], run_reference(["spool-run", path, f"--signature={function}", *flags], outputs))


def compare(got, wanted):
    if (got.abort or "").split(":")[0] != (wanted.abort or "").split(":")[0]:
        raise Fault(f"gives {got.abort or 'an answer'}, but should give {wanted.abort or 'an answer'}")
    for number, (output, want) in enumerate(zip(got.outputs[: len(wanted.outputs)], wanted.outputs, strict=True)):
        # The IR's integers have no sign.
        unsigned = want.dtype.kind == "u" and want.itemsize == output.itemsize
        if how := difference(output.view(want.dtype) if unsigned else output, want):
            raise Fault(f"output {number} {how}")


def lower(module, flags):
    done = run_tool(["spool-opt", *flags], module)
    if done.returncode == 1 and "cannot be lowered to upstream dialects" in done.stderr:
        raise Refusal(get_gist(done))
    if done.returncode:
        raise Fault(f"spool-opt exits with {done.returncode}: {get_gist(done)}")
    # Messages may name a file or a node.
    if left := re.search(r"spool.*", re.sub(r'".*"', "", done.stdout)):
        raise Fault(f"this is left: {left[0]}")
    return done.stdout


def find_programs(root, scratch, dynamic):
    """Pairs of a name and a function that loads the program, given a folder for its files."""
    if root.suffix == ".mlir":
        for name in re.findall(r"(?m)^func\.func @(\w+)\(\)", root.read_text()):
            yield f"{root.stem}/{name}", lambda files, name=name: load_function(root, name, files)
        return
    for folder in find_cases(root, scratch):
        yield f"{folder.parent.name}/{folder.name}", lambda files, folder=folder: load_case(folder, files, dynamic)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("programs", nargs="+", type=Path)
    parser.add_argument("--lower", default="--convert-spool-to-std", metavar="FLAGS", help="what spool-opt runs")
    StockTools.add_options(parser)
    parser.add_argument("--dynamic", action="store_true", help="keep the sizes that a model declares unknown")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="run only every Nth program")
    parser.add_argument("--only", default="", metavar="REGEX", help="run only programs whose names match")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    tools = StockTools.from_options(options)

    def check(load):
        try:
            with tempfile.TemporaryDirectory() as files:
                program = load(Path(files))
            if program.module:
                lowered = lower(program.module, shlex.split(options.lower))
                ranks = [output.ndim for output in program.wanted.outputs]
                compare(tools.call(lowered, program.function, program.inputs, ranks), program.wanted)
        except Refusal as refusal:
            return "REFUSED", refusal
        except Fault as fault:
            return "FAIL", fault
        return "PASS", None

    counts = collections.Counter()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:
        found = [each for root in options.programs for each in find_programs(root, scratch, options.dynamic)]
        chosen = [(name, load) for name, load in found if re.search(options.only, name)][:: options.every]
        if not chosen:
            parser.error("no programs there")
        for (name, _), (verdict, why) in zip(chosen, pool.map(check, [load for _, load in chosen]), strict=True):
            counts[verdict] += 1
            if why:
                print(f"{verdict} {name}: {why}", flush=True)
    print(f"{counts['PASS']} passed, {counts['REFUSED']} refused, {counts['FAIL']} failed")
    return 1 if counts["FAIL"] else 0


if __name__ == "__main__":
    sys.exit(main())
