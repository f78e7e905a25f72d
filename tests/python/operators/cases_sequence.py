import itertools

import numpy as np

from operators.harness import ALL, REALS, REFERENCE, Bad, Case, fixed

WITH_LENGTHS = {"use_sequence_length": True}
BATCH_MAJOR = {**WITH_LENGTHS, "axis": 1}
LENGTHS = fixed([2, 4, 1])


def mask(x, lengths, value=0):
    for i, length in enumerate(lengths.astype(int)):
        x[length:, i] = value
    return x


def reverse(x, lengths):
    for i, length in enumerate(lengths.astype(int)):
        x[:length, i] = x[:length, i][::-1].copy()
    return x


def last(x, lengths):
    return np.stack([x[int(n) - 1, i] if n else x[0, i] * 0 for i, n in enumerate(lengths)])


def spread(x, lengths):
    return (np.arange(1, 5)[:, None] == lengths)[..., None] * x


def batch_major(oracle):
    return lambda x, lengths: oracle(x.swapaxes(0, 1), lengths).swapaxes(0, 1)


def spelled(logs, labels, blank):
    """The CTC loss of one sequence, by trying every path."""
    total = 0
    for path in itertools.product(range(logs.shape[1]), repeat=len(logs)):
        if [k for k, _ in itertools.groupby(path) if k != blank] == labels:
            total += np.exp(logs[range(len(logs)), path].sum())
    return -np.log(total) if total else 0 * logs.sum()


def ctc_of_logs(logs, _):
    return np.array([spelled(logs[:, i], row, 0) for i, row in enumerate(SPELLS)])


def ctc(steps=None, labels=None, blank=0):
    def oracle(x, *_):
        logs = x - np.log(np.exp(x).sum(-1, keepdims=True))
        ends = steps or [len(x)] * len(labels)
        return np.array([spelled(logs[: ends[i], i], row, blank) for i, row in enumerate(labels)])

    return oracle


def ctc_curvature(logs, direction, label):
    """The share of each emission among the paths, times how far `direction` favours its paths."""
    result = np.zeros_like(logs)
    for i, row in enumerate(label):
        paths = itertools.product(range(logs.shape[2]), repeat=len(logs))
        paths = [p for p in paths if [k for k, _ in itertools.groupby(p) if k] == [*row[row > 0]]]
        emits = np.eye(logs.shape[2])[np.array(paths)]
        shares = np.exp((emits * logs[:, i]).sum((1, 2)))
        shares /= shares.sum()
        gains = (emits * direction[:, i]).sum((1, 2))
        result[:, i] = -np.tensordot(shares * (gains - shares @ gains), emits, 1)
    return result


SCORES = (4, 3, 3)
LABEL = fixed([[1, 1, 2], [2, 0, 1], [0, 0, 0]])
SPELLS = [[1, 1, 2], [2], []]
BOTH_LENGTHS = {"use_data_lengths": True, "use_label_lengths": True}

CASES = [
    Case("SequenceMask", [(4, 3, 2), LENGTHS], WITH_LENGTHS, mask, dtypes=ALL),
    Case(
        "SequenceMask",
        [(3, 4), fixed([0, 9, 2], "int64")],
        {**BATCH_MAJOR, "value": -7},
        batch_major(lambda x, lengths: mask(x, lengths, -7)),
        infer=[(3, 4), None],
    ),
    Case("SequenceMask", [(4, 3, 2), fixed([1.5, 2.7, 4])], WITH_LENGTHS, REFERENCE),
    Case("_npx_sequence_mask", [(4, 3)], {"value": 1}, lambda x: x),
    Case("SequenceMask", [(0, 3), fixed([0, 0, 0])], WITH_LENGTHS, mask),
    Bad("SequenceMask", [(4,)], error=r"\(4,\); expected at least 2 axes"),
    Bad("SequenceMask", [(4, 3, 2)], {"axis": 2}, "axis is 2; expected 0 or 1"),
    Bad("SequenceMask", [(4, 2), LENGTHS], WITH_LENGTHS, r"sequence_length.*\(3,\).*\(2,\)"),
    Bad("SequenceMask", [(4, 3)], WITH_LENGTHS, "sequence_length is missing"),
    Bad("SequenceMask", [(4, 1), fixed([-1])], WITH_LENGTHS, "holds -1", deferred=True),
    Bad("SequenceMask", [(4, 1), fixed([np.nan])], WITH_LENGTHS, "holds nan", deferred=True),
    Case("SequenceReverse", [(4, 3, 2), LENGTHS], WITH_LENGTHS, reverse, dtypes=ALL),
    Case("SequenceReverse", [(3, 4), fixed([0, 4, 3], "int32")], BATCH_MAJOR, batch_major(reverse)),
    Case("SequenceReverse", [(4, 3, 2)], oracle=REFERENCE),
    Bad("SequenceReverse", [(3, 3), LENGTHS], WITH_LENGTHS, "holds 4.*at most 3", deferred=True),
    Case("SequenceLast", [(4, 3, 2), LENGTHS], WITH_LENGTHS, last, dtypes=ALL),
    Case("SequenceLast", [(4, 3), fixed([0, 4, 3], "uint8")], WITH_LENGTHS, last),
    Case("SequenceLast", [(3, 4, 2), LENGTHS], BATCH_MAJOR, REFERENCE, infer=[(3, 4, 2), None]),
    Case("SequenceLast", [(4, 3, 2)], {"axis": 1}, lambda x: x[:, -1]),
    Bad("SequenceLast", [(3, 3), LENGTHS], WITH_LENGTHS, "holds 4.*at most 3", deferred=True),
    Case("_sequence_last_gradient", [(3, 2), LENGTHS], {**WITH_LENGTHS, "steps": 4}, spread),
    Case("CTCLoss", [SCORES, LABEL], oracle=ctc(labels=SPELLS), infer=[SCORES, (0, 3)]),
    Case(
        "ctc_loss",
        [(12, 3, 5), fixed([[0, 0, 3, 1], [2, -1, -1, -1], [3, 1, -1, -1]], "int32")],
        {"blank_label": "last"},
        REFERENCE,
        grad=REFERENCE,
    ),
    Case(
        "_contrib_CTCLoss",
        [SCORES, LABEL, fixed([3, 2, 0])],
        {"use_data_lengths": True},
        ctc([3, 2, 0], SPELLS),
        label="labels that do not fit",
    ),
    Case(
        "_contrib_ctc_loss",
        [SCORES, fixed([[0, 1], [1, 9], [9, 9]]), fixed([4] * 3), fixed([2, 1, 0], "int64")],
        {**BOTH_LENGTHS, "blank_label": "last"},
        ctc(labels=[[0, 1], [1], []], blank=2),
        infer=[SCORES, (3, 2), None, None],
    ),
    Case("CTCLoss", [SCORES, LABEL, fixed([4, 2, 1]), fixed([2, 1, 0])], BOTH_LENGTHS, REFERENCE),
    Case(
        "CTCLoss",
        [[[[0, -np.inf, 0]], [[0, 0, 0]]], fixed([[1]])],
        oracle=lambda *_: np.log([6]),
        grad=0,
        label="a class that cannot occur",
    ),
    Bad("CTCLoss", [(4, 3), LABEL], error=r"expected \(time, batch, classes\)"),
    Bad("CTCLoss", [(2, 3, 3), LABEL], error="longer than the 2 steps"),
    Bad("CTCLoss", [SCORES, LABEL], error="expected a floating-point", dtype="int32"),
    Bad("CTCLoss", [(4, 1, 3), fixed([[3]])], error="label 3.*from 1 to 2", deferred=True),
    Bad("CTCLoss", [(4, 1, 3), fixed([[2]])], {"blank_label": "last"}, "0 to 1", deferred=True),
    Bad(
        "CTCLoss",
        [SCORES, LABEL, fixed([4, 5, 1]), fixed([2, 1, 0])],
        BOTH_LENGTHS,
        "data_lengths holds 5",
        deferred=True,
    ),
    Case("_CTCLoss_of_logs", [SCORES, LABEL], oracle=ctc_of_logs, dtypes=REALS),
    Case(
        "_CTCLoss_curvature",
        [SCORES, SCORES, fixed([[1, 1], [2, 1], [2, 0]])],
        oracle=ctc_curvature,
        dtypes=REALS,
        grad=0,
    ),
]
