"""Attention products, Fourier transforms, count sketches and Hawkes processes."""

import numpy as np

from operators.harness import REALS, REFERENCE, Bad, Case, fixed, uniform


def attention():
    yield Case("_contrib_div_sqrt_dim", [(2, 3, 5)], {}, lambda x: x / np.sqrt(5))
    for product, shapes, infer in [
        ("selfatt_qk", [(3, 2, 24)], None),
        ("selfatt_valatt", [(3, 2, 24), (4, 3, 3)], [(3, 2, 24), None]),
        ("encdec_qk", [(5, 2, 8), (3, 2, 16)], [(5, 0, 0), (3, 2, 16)]),
        ("encdec_valatt", [(3, 2, 16), (4, 5, 3)], [(3, 2, 16), (0, 5, 0)]),
    ]:
        op = f"_contrib_interleaved_matmul_{product}"
        yield Case(op, shapes, {"heads": 2}, REFERENCE, infer=infer)
        yield Bad(op, shapes, {"heads": 3}, "for 3 heads")
    op = "_contrib_interleaved_matmul_selfatt_valatt"
    yield Bad(op, [(3, 2, 24), (2, 3, 3)], {"heads": 2}, r"expected \(4, 3, 3\)")


def sketches():
    for shape in [(3, 1), (3, 16), (2, 7), (2, 1, 3, 12), (2, 1000)]:
        doubled = (*shape[:-1], 2 * shape[-1])
        yield Case("_contrib_fft", [shape], {}, lambda x: np.fft.fft(x).view(float))
        yield Case(
            "_contrib_ifft",
            [doubled],
            {"compute_size": 2},
            lambda x: np.fft.ifft(x.view(complex), norm="forward").real,
        )
    yield Case("_contrib_fft", [(2, 0)], {}, lambda x: x)
    yield Bad("_contrib_ifft", [(2, 5)], {}, "an even last size")

    places, signs = [[3, 0, 3, 1, 0]], [[1, -1, -1, 1, 1]]
    for shape in [(2, 5), (2, 1, 3, 5)]:
        yield Case(
            "_contrib_count_sketch",
            [shape, places, signs],
            {"out_dim": 4},
            lambda x, h, s: (x * s) @ np.eye(4)[h[0].astype(int)],
            wrt=[0],
            infer=[shape, None, None],
        )
    yield Bad("_contrib_count_sketch", [(2, 5), places, signs], {"out_dim": 3}, "3", deferred=True)
    yield Bad(
        "_contrib_count_sketch", [(2, 4), places, signs], {"out_dim": 4}, r"expected \(1, 4\)"
    )


def hawkes_processes():
    def recurrence(terms, factors):
        for step, factor in enumerate(factors):
            terms[step + 1] += factor * terms[step]
        return terms

    def backwards(terms, factors):
        return recurrence(terms[::-1], factors[::-1])[::-1]

    yield Case("_linear_recurrence", [(5, 3), (4, 3)], {}, recurrence)
    yield Case("_linear_recurrence", [(5, 3), (4, 3)], {"reverse": True}, backwards)

    def inputs(marks, lengths, lags):
        rates = [uniform(shape, 0.2, 1.5) for shape in [(3, 2), (2,), (2,), (3, 2)]]
        return [*rates, lags, fixed(marks, "int32"), lengths, [5, 4.5, 6]]

    op = "_contrib_hawkesll"
    marks = [[0, 1, 1, 0], [1, 1, 0, 0], [0, 0, 1, 1]]
    usual = inputs(marks, [4, 2, 0], uniform((3, 4), 0.1, 1))
    infer = [(3, 2), None, None, None, (3, 4), None, None, None]
    yield Case(op, usual, {}, REFERENCE, grad=REFERENCE, wrt=[0, 1, 2, 3], infer=infer)
    padded = inputs([[1, -7], [0, 99], [5, 5]], [1, 1, 0], [[1, np.nan], [2, np.inf], [-1e9, 0]])
    yield Case(op, padded, {}, REFERENCE, dtypes=REALS, grad=REFERENCE, wrt=[0, 1, 2])
    yield Case(
        op,
        inputs(np.zeros((3, 0)), [0, 0, 0], (3, 0)),
        {},
        lambda base, alpha, beta, state, lags, marks, lengths, end: [
            -(base * end[:, None] + alpha * state * -np.expm1(-beta * end[:, None])).sum(1),
            state * np.exp(-beta * end[:, None]),
        ],
        grad=0,
    )
    yield Bad(op, inputs([[0], [7], [1]], [1, 1, 1], [[1], [1], [1]]), {}, "7", deferred=True)


CASES = [*attention(), *sketches(), *hawkes_processes()]
