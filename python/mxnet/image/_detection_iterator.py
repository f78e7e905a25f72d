"""Batches of images with their objects' boxes."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .. import _files
from ..io import DataDesc
from ..ndarray import NDArray
from ._box_augmenters import Label, Labelled
from ._iterator import ImageIter
from ._recipes import CreateDetAugmenter, statistics

_BOX_WIDTH = 5  # A class and four sides.
_NO_OBJECT = -1


class ImageDetIter(ImageIter):
    """As `ImageIter`, with a row of labels for each object, and `CreateDetAugmenter`'s keywords.

    A stored label is the length of its header, the length of a row, the rest of the header, and
    then the rows: class, left, top, right, bottom and anything else. Sides are shares of the image.
    A batch has as many rows as the fullest image needs, and those left over are -1.
    """

    def __init__(
        self,
        batch_size: int,
        data_shape: Sequence[int],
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
        label_name: str = "label",
        last_batch_handle: str = "pad",
        **kwargs: Any,
    ) -> None:
        super().__init__(
            batch_size,
            data_shape,
            path_imgrec=path_imgrec,
            path_imglist=path_imglist,
            path_root=path_root,
            path_imgidx=path_imgidx,
            shuffle=shuffle,
            part_index=part_index,
            num_parts=num_parts,
            aug_list=aug_list,
            imglist=imglist,
            data_name=data_name,
            label_name=label_name,
            last_batch_handle=last_batch_handle,
            **kwargs,
        )
        self._set_label_shape(self._estimate_label_shape())

    def _default_augmenters(self, options: dict[str, Any]) -> Sequence[Any]:
        return CreateDetAugmenter(self.data_shape, **options)

    def _set_label_shape(self, shape: Sequence[int]) -> None:
        self.label_shape = tuple(shape)
        self.provide_label = [DataDesc(self.provide_label[0][0], (self.batch_size, *shape))]

    def _estimate_label_shape(self) -> tuple[int, int]:
        most_rows, width = 0, None
        self.reset()
        while True:
            try:
                stored, _ = self.next_sample()
            except StopIteration:
                break
            try:
                rows, row_width = self._parse_label(stored).shape
            except RuntimeError as error:
                self._reject(error)
                continue
            if width not in (None, row_width):
                raise ValueError(
                    f"{self._place()}: its objects have {row_width} labels each, and others {width}"
                )
            most_rows, width = max(most_rows, rows), row_width
        self.reset()
        return most_rows, width or _BOX_WIDTH

    def _parse_label(self, label: Any) -> Label:
        """The rows of a stored label, without those whose boxes are empty."""
        values = np.ravel(label.asnumpy() if isinstance(label, NDArray) else label)
        if values.size < 2 + _BOX_WIDTH:
            raise RuntimeError(
                f"the label has {values.size} values, too few for a header and a box"
            )
        header, width = values[:2].tolist()
        if (
            not (2 <= header < values.size and width >= _BOX_WIDTH)
            or (values.size - header) % width
        ):
            raise RuntimeError(
                f"the label's {values.size} values are not a header of {header:g} "
                f"and rows of {width:g}"
            )
        rows = values[int(header) :].reshape(-1, int(width))
        rows = rows[(rows[:, 3] > rows[:, 1]) & (rows[:, 4] > rows[:, 2])]
        if len(rows) == 0:
            raise RuntimeError("the label has no box with an area")
        return rows

    def _augment(self, image: NDArray, label: Any) -> Labelled:
        return self.augmentation_transform(image, label)

    def augmentation_transform(self, data: NDArray, label: Label) -> Labelled:  # type: ignore[override]
        """Applies the augmenters to one image and its label."""
        for step in self.auglist:
            data, label = step(data, label)
        return data, label

    def _stack_labels(self, labels: list[Any]) -> Any:
        stacked = np.full(self.provide_label[0][1], _NO_OBJECT, np.float32)
        for rows, label in zip(stacked, labels, strict=True):
            rows[: len(label)] = label
        return stacked

    def check_label_shape(self, label_shape: Sequence[int]) -> None:
        """Refuses a shape, (objects, labels for each), that cannot hold every image's label."""
        rows, width = self.label_shape
        if len(label_shape) != 2 or label_shape[0] < rows or label_shape[1] != width:
            raise ValueError(f"label_shape is {label_shape}; expected ({rows} or more, {width})")

    def reshape(
        self, data_shape: Sequence[int] | None = None, label_shape: Sequence[int] | None = None
    ) -> None:
        """Changes the shapes of one example. The augmenters must give the new `data_shape`."""
        if data_shape is not None:
            self.check_data_shape(data_shape)
            self.data_shape = tuple(data_shape)
            self.provide_data = [DataDesc(self.provide_data[0][0], (self.batch_size, *data_shape))]
        if label_shape is not None:
            self.check_label_shape(label_shape)
            self._set_label_shape(label_shape)

    def sync_label_shape(self, it: "ImageDetIter", verbose: bool = False) -> "ImageDetIter":
        """Gives this iterator and `it` the larger of their label shapes, and returns `it`."""
        if not isinstance(it, ImageDetIter):
            raise TypeError(f"expected an ImageDetIter; got a {type(it).__name__}")
        shape = (max(self.label_shape[0], it.label_shape[0]), self.label_shape[1])
        it.reshape(label_shape=shape)
        self.reshape(label_shape=shape)
        if verbose:
            logging.info("Both iterators' labels have the shape %s", shape)
        return it

    def draw_next(
        self,
        color: Sequence[float] | None = None,
        thickness: int = 2,
        mean: Any = None,
        std: Any = None,
        clip: bool = True,
        waitKey: int | None = None,
        window_name: str = "draw_next",
        id2labels: Any = None,
    ) -> Iterator[Label]:
        """Yields the remaining images, augmented and with their boxes drawn, as uint8 in BGR order.

        `mean` and `std` undo a normalisation. Boxes have random colours, unless `color` is given.
        Showing a window (`waitKey`) and writing names (`id2labels`) are refused.
        """
        if waitKey is not None or id2labels is not None:
            raise NotImplementedError("draw_next cannot open a window or write text")
        mean, std = statistics(mean, std)
        while True:
            try:
                image, label = self._next_example()
            except StopIteration:
                return
            pixels = image.asnumpy().transpose(1, 2, 0).astype(np.float32)
            pixels = pixels * (1 if std is None else std) + (0 if mean is None else mean)
            pixels = np.clip(pixels, 0, 255) if clip else pixels
            pixels = np.ascontiguousarray(pixels[..., ::-1], np.uint8)
            for box in label[label[:, 1] >= 0, 1:5]:
                _draw_box(
                    pixels, box, np.random.rand(3) * 255 if color is None else color, thickness
                )
            yield pixels


def _draw_box(pixels: Label, box: Label, color: Any, thickness: int) -> None:
    height, width, _ = pixels.shape
    left, top, right, bottom = (box * (width, height, width, height)).astype(int)
    y, x = np.ogrid[:height, :width]
    # How far each pixel lies outside the box: negative within it.
    outside = np.maximum(np.maximum(left - x, x - right), np.maximum(top - y, y - bottom))
    is_filled = thickness < 0  # As in OpenCV.
    pixels[outside <= 0 if is_filled else abs(outside) <= thickness // 2] = color
