"""Print functions with long chains of updates: chains.py COUNT. Each gives the sums of its last tensors."""

import sys

COUNT = int(sys.argv[1])
TYPE = f"tensor<{COUNT}xi32>"


def insert(name, number):
    """Sets element `number` to one more than the one before it."""
    old = f"%{name}{number}"
    return f"""
    %{name}_at{number} = arith.constant {number} : index
    %{name}_row{number} = tensor.extract_slice {old}[{max(number - 1, 0)}] [1] [1] : {TYPE} to tensor<1xi32>
    %{name}_new{number} = arith.addi %{name}_row{number}, %one : tensor<1xi32>
    %{name}_set{number} = tensor.insert_slice %{name}_new{number} into {old}[{number}] [1] [1]
      : tensor<1xi32> into {TYPE}"""


def chain(name, start, in_branches=False):
    """Ends with `%{name}{COUNT}`."""
    text = f"%{name}0 = tensor.cast {start} : {TYPE} to {TYPE}"
    for number in range(COUNT):
        update, new = insert(name, number), f"%{name}_set{number}"
        if in_branches:
            arms = f"{{ {update}\n scf.yield {new} : {TYPE} }} else {{ scf.yield %{name}{number} : {TYPE} }}"
            text += f"\n%{name}{number + 1} = scf.if %yes -> {TYPE} {arms}"
        else:
            text += f"{update}\n%{name}{number + 1} = tensor.cast {new} : {TYPE} to {TYPE}"
    return text


def function(name, body, *results):
    sums = "".join(
        f"\n%sum{i} = linalg.reduce {{ arith.addi }} ins({x} : {TYPE}) outs(%zero : tensor<i32>) dimensions = [0]"
        for i, x in enumerate(results)
    )
    types = ", ".join(["tensor<i32>"] * len(results))
    # The variables keep what they hold from being folded.
    print(f"""func.func @{name}(%input: {TYPE} {{spool.variable = dense<0> : {TYPE}}},
      %flag: tensor<i1> {{spool.variable = dense<true> : tensor<i1>}})
      -> ({types}, tensor<i1> {{spool.variable = 1}}) {{
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %one = arith.constant dense<1> : tensor<1xi32>
    %zero = arith.constant dense<0> : tensor<i32>
    %yes = tensor.extract %flag[] : tensor<i1>
    %toggled = arith.xori %flag, %flag : tensor<i1>
    {body} {sums}
    return {", ".join(f"%sum{i}" for i in range(len(results)))}, %toggled : {types}, tensor<i1>\n}}""")


def loop(body):
    header = f"%r = scf.for %i = %c0 to %c3 step %c1 iter_args(%x = %input) -> {TYPE}"
    return f"{header} {{ {body}\n scf.yield %a{COUNT} : {TYPE} }}"


function("straight", chain("a", "%input"), f"%a{COUNT}", "%a20", "%input")
function("in_loop", loop(chain("a", "%x")), "%r")
function(
    "in_while",
    f"""%r:2 = scf.while (%x = %input, %i = %c0) : ({TYPE}, index) -> ({TYPE}, index) {{
      %last = tensor.extract %x[%c0] : {TYPE}
      %count = arith.index_cast %last : i32 to index
      %more = arith.cmpi slt, %count, %c3 : index
      scf.condition(%more) %x, %i : {TYPE}, index
    }} do {{
    ^bb0(%x: {TYPE}, %i: index):
      {chain("a", "%x")}
      scf.yield %a{COUNT}, %i : {TYPE}, index
    }}""",
    "%r#0",
)
function("through_branches", loop(chain("a", "%x", in_branches=True)), "%r", "%input")
function(
    "old_version_reused",
    f"""{chain("a", "%input")}
    %other = linalg.generic {{indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}}
      outs(%a3 : {TYPE}) {{
    ^bb0(%unused: i32):
      %index = linalg.index 0 : index
      %item = arith.index_cast %index : index to i32
      linalg.yield %item : i32
    }} -> {TYPE}""",
    f"%a{COUNT}",
    "%other",
)
