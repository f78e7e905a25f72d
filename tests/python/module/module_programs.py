"""Source that the tests of modules run on both sides."""

import textwrap
import types

from side_by_side import assert_agrees, run_here

COMMON = """
import logging, re, warnings
S = mx.sym
TWO = [mx.cpu(0), mx.cpu(1)]
np.random.seed(1)

class Seeded(mx.init.Initializer):
    def _init_weight(self, name, array):
        array[:] = uniform(*array.shape)

def classifier():
    hidden = S.FullyConnected(S.var("data"), num_hidden=6, no_bias=True, name="fc1")
    hidden = S.tanh(S.BatchNorm(hidden, fix_gamma=False, name="bn"))
    return S.SoftmaxOutput(S.FullyConnected(hidden, num_hidden=3, name="fc2"), name="softmax")

class Settled(mx.io.NDArrayIter):
    # In MXNet a read of BatchNorm's statistics can overtake the backward pass that moves them.
    def next(self):
        nd.waitall()
        return super().next()

def examples(count=22, batch_size=8, **options):
    return Settled(random.rand(count, 4), random.randint(0, 3, count), batch_size, **options)

def values(arrays):
    if isinstance(arrays, dict):
        return {name: arrays[name].asnumpy() for name in sorted(arrays)}
    if isinstance(arrays, (list, tuple)):
        return [values(each) for each in arrays]
    return arrays.asnumpy()

def sentence_model(length, name=None):
    words = S.Embedding(S.var("data"), input_dim=9, output_dim=4, name="embed")
    scores = S.FullyConnected(S.sum(words, axis=1) / length, num_hidden=3, name=name)
    return S.SoftmaxOutput(scores, name="softmax"), ["data"], ["softmax_label"]

class Sentences(mx.io.DataIter):
    default_bucket_key = 5

    def __init__(self, lengths=(3, 5, 2, 3, 5)):
        super().__init__(4)
        self.provide_data = [("data", (4, 5))]
        self.provide_label = [("softmax_label", (4,))]
        self.batches = [
            mx.io.DataBatch(
                [nd.array(random.randint(0, 9, (4, n)))], [nd.array(random.randint(0, 3, 4))], 0,
                bucket_key=n, provide_data=[("data", (4, n))], provide_label=self.provide_label)
            for n in lengths
        ]
        self.reset()

    def reset(self):
        self.rest = iter(self.batches)

    def next(self):
        return next(self.rest)

class Log(logging.Handler):
    '''The root logger's lines, without timings and with numbers cut to three decimals.'''
    def __enter__(self):
        self.lines, self.before = [], logging.root.level
        logging.root.addHandler(self)
        logging.root.setLevel(logging.INFO)
        return self.lines

    def __exit__(self, *error):
        logging.root.removeHandler(self)
        logging.root.setLevel(self.before)

    def emit(self, record):
        line = re.sub(r"(cost=|Speed: )[\\d.]+", r"\\1", record.getMessage())
        self.lines.append(re.sub(r"(\\.\\d{3})\\d+", r"\\1", line))
"""


def agree(reference, source, tolerance=1e-4, **values):
    assert_agrees(reference, with_common(source), tolerance, **values)


def with_common(source):
    return COMMON + textwrap.dedent(source)


def helpers():
    """The names that COMMON defines, for tests that run only here."""
    return types.SimpleNamespace(**run_here(COMMON + "result = globals()"))
