"""Trains four networks with the book's helpers, on generated data, from the same first weights."""

import contextlib
import io
import re
import zlib

import numpy
from d2l import mxnet as d2l

from mxnet import gluon, init, np, npx
from mxnet.gluon import nn, rnn

npx.set_np()
CPU = npx.cpu()


class Named(init.Initializer):
    """Draws from NumPy, by the parameter's name."""

    def _init_weight(self, name, array):
        bound = (6 / (array.shape[0] + array[0].size)) ** 0.5
        random = numpy.random.RandomState(zlib.crc32(name.encode()))
        array[:] = np.array(random.uniform(-bound, bound, array.shape))


def seeded(net):
    # The helpers initialize a network themselves, but a parameter's own initializer comes first.
    for param in net.collect_params(".*weight").values():
        param.init = Named()
    return net


def printed(helper, *args):
    """What a helper prints, without its charts and speeds."""
    with contextlib.redirect_stdout(io.StringIO()) as text:
        helper(*args)
    d2l.plt.close("all")
    lines = re.sub(r"(, )?[\d.]+ \w+/sec.*|<?Figure.*|\x1b\[2K", "", text.getvalue())
    return [line for line in lines.splitlines() if line.strip()]


def weights(net):
    return {name: param.data().asnumpy() for name, param in net.collect_params().items()}


def stripes(count, batch_size):
    """Noisy images in which the class says which band is bright."""
    labels = numpy.random.randint(4, size=count).astype("int32")
    images = numpy.random.randint(100, size=(count, 28, 28, 1)).astype("uint8")
    for image, label in zip(images, labels, strict=True):
        image[7 * label : 7 * label + 7] += 150
    data = gluon.data.ArrayDataset(np.array(images, dtype="uint8"), labels)
    data = data.transform_first(gluon.data.vision.transforms.ToTensor())
    return gluon.data.DataLoader(data, batch_size, shuffle=True)


def mlp():
    net = nn.Sequential()
    net.add(nn.Dense(32, activation="relu"), nn.Dense(4))
    seeded(net).initialize()
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.05})
    train, test, loss = stripes(256, 32), stripes(64, 32), gluon.loss.SoftmaxCrossEntropyLoss()
    printed(d2l.train_ch3, net, train, test, loss, 3, trainer)
    return {"accuracy": d2l.evaluate_accuracy(net, test), "weights": weights(net)}


def lenet():
    net = nn.Sequential()
    for channels, padding in (6, 2), (16, 0):
        net.add(nn.Conv2D(channels, 5, padding=padding, activation="tanh"), nn.AvgPool2D(2))
    net.add(nn.Dense(120, activation="tanh"), nn.Dense(84, activation="tanh"), nn.Dense(4))
    train, test = stripes(160, 32), stripes(64, 32)
    report = printed(d2l.train_ch6, seeded(net), train, test, 2, 0.1, CPU)
    accuracy = d2l.evaluate_accuracy_gpu(net, test)
    return {"accuracy": accuracy, "report": report, "weights": weights(net)}


def language_model():
    text = "the time traveller travelled in time " * 30
    vocab = d2l.Vocab(list(text))
    corpus = vocab[list(text)]

    class Batches:
        def __iter__(self):
            return d2l.seq_data_iter_sequential(corpus, 8, 20)

    net = seeded(d2l.RNNModel(rnn.GRU(32), len(vocab)))
    report = printed(d2l.train_ch8, net, Batches(), vocab, 1, 30, CPU)
    return {"report": report, "weights": weights(net)}


class Decoder(d2l.AttentionDecoder):
    """One layer, of the library's parts. It keeps the tokens so far, and reads them all again."""

    def __init__(self, vocab_size, width):
        super().__init__()
        self.embed, self.place = nn.Embedding(vocab_size, width), d2l.PositionalEncoding(width, 0)
        self.own = d2l.EncoderBlock(width, 2 * width, 2, 0)
        self.across, self.norm = d2l.MultiHeadAttention(width, 2, 0), d2l.AddNorm(0)
        self.scores = nn.Dense(vocab_size, flatten=False)

    def init_state(self, source, lengths):
        return source, lengths, []

    def forward(self, tokens, state):
        source, lengths, earlier = state
        so_far = np.concatenate([*earlier, tokens.astype("float32")], axis=1)
        visible = np.tile(np.arange(1, so_far.shape[1] + 1), (len(so_far), 1))
        x = self.own(self.place(self.embed(so_far)), visible)
        x = self.norm(x, self.across(x, source, source, lengths))
        return self.scores(x[:, -tokens.shape[1] :]), (source, lengths, [so_far])


def transformer():
    lines = [list(numpy.random.choice(list("abcde"), 1 + i % 4)) for i in range(256)]
    vocab = d2l.Vocab(lines, reserved_tokens=["<pad>", "<bos>", "<eos>"])
    source = d2l.build_array_nmt(lines, vocab, 5)
    encoder = d2l.TransformerEncoder(len(vocab), 32, 64, 2, 1, 0)
    net = seeded(d2l.EncoderDecoder(encoder, Decoder(len(vocab), 32)))
    batches = d2l.load_array((*source, *source), 32)
    report = printed(d2l.train_seq2seq, net, batches, 0.005, 20, vocab, CPU)
    sentences = [" ".join(line) for line in lines[:12]]
    copies = [d2l.predict_seq2seq(net, one, vocab, vocab, 5, CPU)[0] for one in sentences]
    return {"loss": float(report[-1].split()[1]), "sentences": sentences, "copies": copies}
