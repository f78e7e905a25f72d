"""Each operator in the table names its inputs and outputs as in MXNet, for checkpoints."""

import importlib
from pathlib import Path

import mxnet as mx
from operators.harness import Case
from reference import here

# The table also has operators and parameters that MXNet lacks. Those are left out of the result.
DESCRIBE = """
result = {}
for key, (op, params) in calls.items():
    function = getattr(mx.sym.op, op, None) or getattr(mx.sym._internal, op, None)
    try:
        with mx.name.NameManager():
            node = function(**params)
    except (TypeError, mx.MXNetError):
        continue
    lists = node.list_arguments(), node.list_auxiliary_states(), node.list_outputs()
    result[key] = (node.attr("op_name"), *lists, node.attr_dict())
"""

# MXNet crashes on a symbol without outputs, and gives several inputs of LAMB's the same name.
UNCOMPARED = ("_backward", "reset_arrays", "_multi_lamb_update", "_multi_mp_lamb_update")


def table_calls():
    for path in sorted((Path(__file__).parents[1] / "operators").glob("cases_*.py")):
        for row in importlib.import_module(f"operators.{path.stem}").CASES:
            if isinstance(row, Case) and not row.op.startswith(UNCOMPARED):
                count_field = mx._core.get_operator(row.op).count_field
                count = {count_field: len(row.inputs)} if count_field else {}
                yield row.op, {**row.params, **count}


def test_operators_make_the_nodes_that_mxnet_does(reference):
    calls = {f"{op}({params})": (op, params) for op, params in table_calls()}
    ours = here(DESCRIBE, calls=calls)
    expected = reference(DESCRIBE, calls=calls)
    assert len(expected) > len(calls) / 2
    assert {key: ours.get(key) for key in expected} == expected
