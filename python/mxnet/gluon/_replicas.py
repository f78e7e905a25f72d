"""What keeps the ranks' `Trainer`s in step when their store is distributed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from .. import autograd, distributed
from .. import ndarray as nd
from ..base import MXNetError
from ..context import cpu
from ..ndarray import NDArray
from ..ndarray._dtypes import BY_CODE, dtype_name
from ._parameter import Parameter
from ._parameter_dict import ParameterDict

_HOST = cpu()
_NOT_UPDATED = -1  # In place of the code of a dtype.


class _Description(NamedTuple):
    name: str
    form: str | None  # None until it has values.


def _describe(param: Parameter) -> _Description:
    if param._data is None:
        return _Description(param.name, None)
    storage = "" if param._stype == "default" else f" {param._stype}"
    dtype = dtype_name(values_of(param).dtype)
    return _Description(param.name, f"{dtype}{storage} of shape {param.shape}")


def _disagreement(first: _Description | None, other: _Description | None, rank: int) -> MXNetError:
    def told(one: _Description | None) -> str:
        if one is None:
            return "no further parameter"
        return f"parameter {one.name!r} " + (f"as {one.form}" if one.form else "without values")

    return MXNetError(
        f"the ranks disagree: rank 0 has {told(first)}, but rank {rank} has {told(other)}"
    )


def values_of(param: Parameter) -> NDArray:
    """The array that has all of a parameter's values."""
    return param._copies()[0] if param._table is None else param._table


class Replicas:
    """Pairs this rank's parameters with rank 0's. Making one is a collective, as are its methods.

    A list's go by position. A dict's go by name if all ranks use the same names, and otherwise by
    the order of their declaration, since automatic prefixes count every block that a process made.
    """

    def __init__(self, given: Any, ordered: Sequence[Parameter]) -> None:
        is_dict = isinstance(given, ParameterDict | Mapping)
        declared = list(dict.fromkeys(given.values())) if is_dict else list(ordered)
        places = {param: place for place, param in enumerate(declared)}
        gathered = distributed.all_gather_object(
            ([param.name for param in declared], [places[param] for param in ordered]),
            "making a Trainer",
        )
        names, order = gathered[0]
        by_name = {param.name: param for param in declared}
        are_unique = len(set(names)) == len(names)
        if is_dict and are_unique and all(sorted(n) == sorted(names) for n, _ in gathered):
            declared = [by_name[name] for name in names]
        # Now, so that the first gradients too are those of rank 0's weights.
        self._share(self._check_alike(declared, allows_missing=True))

        # Rank 0's numbering, which keys the store and the saved states.
        self.params = [declared[place] for place in order]
        indices = {param: index for index, param in enumerate(self.params)}
        self.declared = [(indices[param], param) for param in declared]
        self._all_fresh = nd.ones(len(declared) or 1, _HOST, "int32")
        # Of the last step that the ranks agreed on, and what one more of the same would have.
        self._batch_size: float | None = None
        self._expected: list[float] | None = None

    @staticmethod
    def _check_alike(params: Sequence[Parameter], allows_missing: bool) -> list[Parameter]:
        """Returns those that have values on every rank."""
        gathered = distributed.all_gather_object(list(map(_describe, params)), "sharing parameters")
        for rank, descriptions in enumerate(gathered):
            for first, other in zip_longest(gathered[0], descriptions):
                if first is None or other is None:
                    raise _disagreement(first, other, rank)
                if first.form != other.form and not (
                    allows_missing and None in (first.form, other.form)
                ):
                    raise _disagreement(first, other, rank)
        rows = zip(params, *gathered, strict=True)
        return [param for param, *row in rows if all(one.form for one in row)]

    @staticmethod
    def _share(params: Sequence[Parameter]) -> None:
        distributed.broadcast([values_of(param) for param in params])
        with autograd.pause():
            for param in params:
                first, *others = param._copies()
                for other in others if param._table is None else ():
                    first.copyto(other)

    def enter(self, store: Any, params: set[Parameter]) -> None:
        """Gives these parameters rank 0's values, and their keys. That fixes the wire's order."""
        self._check_alike([param for _, param in self.declared], allows_missing=False)
        new = {index: param for index, param in self.declared if param in params}
        store.broadcast(
            list(new),
            [values_of(param) for param in new.values()],
            [param._copies() if param._table is None else [] for param in new.values()],
        )
        for index, param in new.items():
            if param._table is not None:
                param._table = store._value_of(index)
            else:
                store._follow(index, values_of(param))  # Frees the store's copy.

    def agree_on_step(
        self, batch_size: float, settings: dict[str, float], due: Mapping[int, Parameter]
    ) -> float:
        """Returns the batch size that all are to divide by: the last, if any rank gives it again,
        and otherwise the largest. So a rank on which nothing has changed need not wait.

        Each makes its own updates, so other differences would part their weights for good. They
        are refused, by the ranks on which something has changed.
        """
        codes = [_NOT_UPDATED] * len(self.params)
        for index, param in due.items():
            codes[index] = param._copies()[0]._dtype_code
        own = [*codes, *settings.values()]
        is_repeated = batch_size == self._batch_size
        bounds = nd.array([is_repeated, batch_size, *own, *(-x for x in own)], _HOST, "float64")
        distributed.all_reduce(bounds, "max", names=["a Trainer's settings"])
        if not is_repeated or own != self._expected:
            is_repeated_anywhere, largest, *rest = bounds.asnumpy().tolist()
            for place, value in enumerate(own):
                for other in (rest[place], -rest[len(own) + place]):
                    if other != value:
                        raise self._difference(list(settings), place, value, other)
            if not is_repeated_anywhere:
                self._batch_size = largest
        self._expected = [*codes, *(settings | {"num_update": settings["num_update"] + 1}).values()]
        assert self._batch_size is not None
        return self._batch_size

    def _difference(self, settings: list[str], place: int, own: float, other: float) -> MXNetError:
        def told(value: float) -> str:
            if place >= len(self.params):
                return f"has {settings[place - len(self.params)]}={value:.16g}"
            name = self.params[place].name
            if value == _NOT_UPDATED:
                return f"does not update parameter {name!r}"
            return f"updates parameter {name!r} as {dtype_name(BY_CODE[int(value)])}"

        rank = distributed.rank()
        return MXNetError(f"the ranks disagree: rank {rank} {told(own)}, but another {told(other)}")

    def agree_on_freshness(self) -> None:
        """Where a gradient is stale here but fresh elsewhere, makes it a fresh one of zeros."""
        flags = [[weight._fresh_grad for weight in param._data or ()] for param in self.params]
        trained = [i for i, param in enumerate(self.params) if param._grad is not None]
        is_complete = all(all(flags[index]) for index in trained)
        own = self._all_fresh if is_complete else nd.array(list(map(any, flags)), _HOST, "int32")
        anywhere = nd.empty(own.shape, _HOST, "int32")
        distributed.all_reduce(own, "max", anywhere, ["which gradients are fresh"])
        if is_complete:  # The answer would change nothing, so this rank need not wait for it.
            return
        is_fresh = anywhere.asnumpy()
        for param in (self.params[index] for index in trained if is_fresh[index]):
            for weight, grad in zip(param._copies(), param.list_grad(), strict=True):
                if not weight._fresh_grad:
                    with autograd.pause():
                        nd.zeros(grad.shape, grad.context, grad.dtype, out=grad)
                    weight._fresh_grad = True
