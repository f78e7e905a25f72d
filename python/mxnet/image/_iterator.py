"""Batches of images, decoded and augmented in Python."""

import random
import struct
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core, _files, recordio
from .. import ndarray as nd
from .._kinds import as_current
from ..base import MXNetError
from ..io import DataBatch, DataDesc, DataIter
from ..ndarray import NDArray
from ..ndarray._creation import beside
from . import _reading
from ._recipes import CreateAugmenter

_LABEL_DTYPES = ("float32", "float64", "int32", "int64")
_LAST_BATCH_HANDLES = ("pad", "discard", "roll_over")

Example = tuple[NDArray, Any]  # An image of shape (C, H, W), and its label as a batch holds it.


class ImageIter(DataIter):
    """Batches of float32 images of `data_shape`, (3, H, W), with `label_width` labels for each.

    The images are the records of `path_imgrec`, or files under `path_root` that a list names: the
    file `path_imglist`, or `imglist` with rows `[label, ..., path]`. A list's labels are read as
    `dtype`. For records, an index `path_imgidx` allows `shuffle`, `num_parts`, and a list whose
    labels replace theirs.

    `aug_list` has the augmenters; by default, `CreateAugmenter` makes them from the other keywords.
    `last_batch_handle` says what becomes of a last, short batch: 'pad' fills it from the start,
    'discard' drops it, and 'roll_over' begins the next epoch with it. A damaged image raises an
    error that says where it is; with `skip_damaged=True` it is left out.
    """

    def __init__(
        self,
        batch_size: int,
        data_shape: Sequence[int],
        label_width: int = 1,
        path_imgrec: _files.AnyPath | None = None,
        path_imglist: _files.AnyPath | None = None,
        path_root: _files.AnyPath | None = None,
        path_imgidx: _files.AnyPath | None = None,
        shuffle: bool = False,
        part_index: int = 0,
        num_parts: int = 1,
        aug_list: Sequence[Any] | None = None,
        imglist: Sequence[Sequence[Any]] | None = None,
        data_name: str = "data",
        label_name: str = "softmax_label",
        dtype: str = "float32",
        last_batch_handle: str = "pad",
        **kwargs: Any,
    ) -> None:
        super().__init__(batch_size)
        if min(batch_size, label_width) < 1:
            raise ValueError(
                f"batch_size is {batch_size} and label_width {label_width}; expected at least 1"
            )
        if not 0 <= part_index < num_parts:
            raise ValueError(f"part_index is {part_index}; expected 0 to {num_parts - 1}")
        if np.dtype(dtype).name not in _LABEL_DTYPES:
            raise ValueError(f"dtype is {dtype!r}; expected one of {_LABEL_DTYPES}")
        if last_batch_handle not in _LAST_BATCH_HANDLES:
            raise ValueError(
                f"last_batch_handle is {last_batch_handle!r}; expected one of {_LAST_BATCH_HANDLES}"
            )
        self.check_data_shape(data_shape)
        self.data_shape = tuple(data_shape)
        self.label_width = label_width
        self.shuffle = shuffle
        self.last_batch_handle = last_batch_handle
        self.path_root = path_root
        self.skip_damaged = kwargs.pop("skip_damaged", False)
        label_shape = (batch_size, label_width) if label_width > 1 else (batch_size,)
        self.provide_data = [DataDesc(data_name, (batch_size, *data_shape))]
        self.provide_label = [DataDesc(label_name, label_shape)]
        self.auglist = self._choose_augmenters(aug_list, kwargs)

        self.imgrec: Any = None
        self.imglist: Any = None
        self.seq: list[Any] | None = None
        self.imgidx: list[Any] | None = None
        self._open(path_imgrec, path_imgidx, path_imglist, imglist, dtype)
        if self.seq is not None:
            first, end = (
                len(self.seq) * part // num_parts for part in (part_index, part_index + 1)
            )
            self.seq = self.seq[first:end]
        elif shuffle or num_parts > 1:
            raise ValueError(
                "to shuffle records or share them out, give their index as path_imgidx"
            )
        self.num_image = None if self.seq is None else len(self.seq)
        self._skipped: set[Any] = set()
        self._left_over: list[Example] = []
        self.reset()

    def _default_augmenters(self, options: dict[str, Any]) -> Sequence[Any]:
        return CreateAugmenter(self.data_shape, **options)

    def _choose_augmenters(self, given: Any, options: dict[str, Any]) -> Sequence[Any]:
        if given is None:
            return self._default_augmenters(options)
        if options:
            warnings.warn(
                f"aug_list is given, so these have no effect: {list(options)}", stacklevel=3
            )
        return given

    def _open(self, records: Any, index: Any, list_file: Any, rows: Any, dtype: str) -> None:
        """Sets `imgrec`; `imglist`, from keys to labels and paths; and `seq`, the keys in order."""
        if list_file:
            listed = _core.read_image_list(_files.path_text(list_file))
            self.imglist = {key: (np.array(labels, dtype), path) for key, labels, path, _ in listed}
        elif rows is not None:
            self.imglist = {
                str(number): (np.hstack(row[:-1]).astype(dtype), row[-1])
                for number, row in enumerate(rows, 1)
            }
        if records and index:
            self.imgrec = recordio.MXIndexedRecordIO(index, records, "r")
            self.seq = self.imgidx = list(self.imgrec.keys)
        elif records:
            self.imgrec = recordio.MXRecordIO(records, "r")
            if self.imglist is not None:
                warnings.warn("without path_imgidx, records keep their own labels", stacklevel=3)
        elif self.imglist is not None:
            self.seq = list(self.imglist)
        else:
            raise ValueError("give the images as path_imgrec, path_imglist or imglist")

    @property
    def num_skipped(self) -> int:
        """How many different damaged images have been left out so far."""
        return len(self._skipped)

    def reset(self) -> None:
        """Starts the next epoch."""
        if self.last_batch_handle != "roll_over":
            self._left_over = []
        if self.shuffle and self.seq is not None:
            random.shuffle(self.seq)
        self._rewind()

    def hard_reset(self) -> None:
        """As `reset`, and forgets what was to roll over."""
        self._left_over = []
        self.reset()

    def _rewind(self) -> None:
        self.cur = 0
        self._has_ended = False
        if self.seq is None:
            self.imgrec.reset()

    def next_sample(self) -> tuple[Any, bytes]:
        """The next label, and the bytes of its image. Raises `StopIteration` at the epoch's end."""
        while not self._has_ended and (self.seq is None or self.cur < len(self.seq)):
            self.cur += 1
            sample = self._read_file() if self.imgrec is None else self._read_record()
            if sample is not None:
                return sample
        raise StopIteration

    def _key(self) -> Any:
        """What identifies the sample that was read last."""
        return self.cur if self.seq is None else self.seq[self.cur - 1]

    def _read_file(self) -> tuple[Any, bytes] | None:
        label, path = self.imglist[self._key()]
        try:
            return _as_array(label), self.read_image(path)
        except FileNotFoundError:
            if not self.skip_damaged:
                raise
            self._reject("there is no such file")
            return None

    def _read_record(self) -> tuple[Any, bytes] | None:
        try:
            record = self.imgrec.read() if self.seq is None else self.imgrec.read_idx(self._key())
        except MXNetError:  # It names the file and the record.
            if self.seq is not None:
                self.imgrec.seek(self._key())
            if not (self.skip_damaged and self.imgrec._skip_damaged()):
                raise
            self._skipped.add(self._key())
            return None
        if record is None:
            self._has_ended = True
            return None
        try:
            header, image = recordio.unpack(record)
        except (struct.error, ValueError) as error:
            self._reject(error)
            return None
        if self.imglist is None or self.seq is None:
            return header.label, image
        if self._key() not in self.imglist:
            raise KeyError(f"{self._place()}: the list has no row for it")
        return _as_array(self.imglist[self._key()][0]), image

    def _place(self) -> str:
        if self.imgrec is None:
            return _files.shown(self._path_of(self.imglist[self._key()][1]))
        file = _files.shown(self.imgrec.uri)
        if self.seq is None:
            return f"{file}: record {self.cur}"
        offset = self.imgrec.idx.get(self._key(), 0)
        number = sum(other <= offset for other in self.imgrec.idx.values())
        return f"{file}: record {number}, with the key {self._key()}"

    def _reject(self, cause: Any) -> None:
        """Reports or counts the sample that was read last."""
        if not self.skip_damaged:
            raise MXNetError(
                f"{self._place()}: {_reading.cause_of(cause)}; skip_damaged=True leaves it out"
            ) from None
        self._skipped.add(self._key())

    def _next_example(self) -> Example:
        while True:
            label, file = self.next_sample()
            try:
                image = self.imdecode(file)
                self.check_valid_image([image])
                label = self._parse_label(label)
            except RuntimeError as error:
                self._reject(error)
            else:
                break
        image, label = self._augment(image, label)
        image = self.postprocess_data(image)
        if image.shape != self.data_shape:
            raise ValueError(
                f"{self._place()}: the augmenters give shape {image.shape}; "
                f"expected {self.data_shape}"
            )
        return image, label

    def _parse_label(self, label: Any) -> Any:
        values = np.ravel(label.asnumpy() if isinstance(label, NDArray) else label)
        if values.size not in (1, self.label_width):
            raise ValueError(
                f"{self._place()}: it has {values.size} labels, "
                f"but label_width is {self.label_width}"
            )
        return values

    def _augment(self, image: NDArray, label: Any) -> Example:
        return self.augmentation_transform(image), label

    def _fill(self, examples: list[Example]) -> bool:
        """Adds examples until they make a batch or the epoch ends, and tells if it added any."""
        before = len(examples)
        try:
            while len(examples) < self.batch_size:
                examples.append(self._next_example())
        except StopIteration:
            pass
        return len(examples) > before

    def next(self) -> DataBatch:
        # They stay in the attribute, so that an error costs only the sample that caused it.
        examples = self._left_over
        rolled_over = len(examples) if self.cur == 0 else 0
        self._fill(examples)
        # As in MXNet, a batch that has rolled over counts the new epoch's part as padding.
        pad = self.batch_size - (rolled_over or len(examples))
        if len(examples) < self.batch_size:
            if self.last_batch_handle == "discard":
                examples.clear()
            if not examples or (self.last_batch_handle == "roll_over" and not rolled_over):
                raise StopIteration
            self._pad(examples)
        self._left_over = []
        images = [image.astype(np.float32, copy=False) for image, _ in examples]
        labels = self._stack_labels([label for _, label in examples])
        label = nd.array(labels)  # In the default context, while images are decoded on the CPU.
        data, label = as_current((beside(nd.stack(*images), label), label))
        return DataBatch([data], [label], pad=pad)

    def _pad(self, examples: list[Example]) -> None:
        while len(examples) < self.batch_size:
            self._rewind()
            if not self._fill(examples):
                raise MXNetError("the images are gone, and a batch cannot be filled")
        self._has_ended = True

    def _stack_labels(self, labels: list[Any]) -> Any:
        rows = [np.broadcast_to(label, self.label_width) for label in labels]
        return np.reshape(rows, self.provide_label[0][1])

    def check_data_shape(self, data_shape: Sequence[int]) -> None:
        """Refuses a shape that the iterator cannot give."""
        if len(data_shape) != 3 or data_shape[0] != 3:
            raise ValueError(f"data_shape is {data_shape}; expected (3, height, width)")

    def check_valid_image(self, data: Sequence[NDArray]) -> None:
        """Raises RuntimeError if `data[0]` is not to be used, which counts as damage."""
        if len(data[0].shape) == 0:
            raise RuntimeError("the image has no axes")

    def imdecode(self, s: bytes) -> NDArray:
        """Decodes the bytes of one image."""
        return _reading.imdecode(s)

    def read_image(self, fname: _files.AnyPath) -> bytes:
        """The bytes of a file that the list names."""
        return _files.read_bytes(self._path_of(fname))

    def _path_of(self, name: _files.AnyPath) -> str:
        name = _files.path_text(name)
        is_whole = not self.path_root or _files.is_remote(name)
        return name if is_whole else _files.join(self.path_root or "", name)

    def augmentation_transform(self, data: NDArray) -> NDArray:
        """Applies the augmenters to one image."""
        for step in self.auglist:
            data = step(data)
        return data

    def postprocess_data(self, datum: NDArray) -> NDArray:
        """Moves one image's channels first."""
        return datum.transpose((2, 0, 1))


def _as_array(label: Any) -> NDArray:
    return label if isinstance(label, NDArray) else nd.array(label, dtype=np.asarray(label).dtype)
