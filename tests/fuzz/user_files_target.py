"""The smaller files that Python reads. Each is only parsed: no host is called, and nothing runs."""

import argparse
import io
import json

import numpy as np
from PIL import Image

from mxnet._command import class_names
from mxnet._command.console import Failure
from mxnet._command.launch import config, flags, hosts
from mxnet.contrib.text._vector_files import read_vectors
from mxnet.recordio import _pixels


def _read_launch_config(path):
    parser = argparse.ArgumentParser()
    flags.add_arguments(parser)
    config.fill_in(parser.parse_args([]), str(path))


def _read_class_names(path):
    names = class_names.read_class_names(str(path), 3)
    assert len(names) == 3 and all(isinstance(name, str) for name in names)


def _read_vectors(path):
    try:
        vectors = read_vectors(path, " ", "utf8")
    except (ValueError, AssertionError) as error:  # As MXNet refuses them.
        assert path.name in str(error), error
        raise Failure from None
    assert len({vector.shape for vector in vectors.values()}) == 1


def _read_orientation(path):
    assert _pixels.turn_upright(np.zeros((2, 3)), path.read_bytes()).size == 6


class UserFiles:
    refusals = (Failure,)

    def __init__(self, root):
        self.readers = {
            "hostfile": lambda path: hosts.read_hosts(str(path)),
            "launch.json": _read_launch_config,
            "classes.txt": _read_class_names,
            "vectors.txt": _read_vectors,
            "photo.jpg": _read_orientation,
        }

    def seeds(self):
        yield "hostfile", b"# Two.\nme@one.invalid slots=2 port=22\ntwo.invalid max_slots=4\n"
        keys = {"num_processes": 2, "use_cpu": True, "deepspeed_config": {"zero_stage": 1}}
        yield "launch.json", json.dumps(keys).encode()
        for text in ("a\nb\nc", "1: a\n2: b\n3: c", "id,name\n0,a\n1,b\n2,c", "['a', 'b', 'c']"):
            yield "classes.txt", text.encode()
        yield "classes.txt", json.dumps({"id2label": dict(enumerate("abc"))}).encode()
        yield "vectors.txt", "2 2\na 1 2.5\né -1 1e3\n".encode("utf-16")
        yield "vectors.txt", b"a 1 2.5\nb -1 1e3\n"
        exif = Image.Exif()
        exif[0x0112] = 6
        Image.new("L", (3, 2)).save(photo := io.BytesIO(), "JPEG", exif=exif)
        yield "photo.jpg", photo.getvalue()
