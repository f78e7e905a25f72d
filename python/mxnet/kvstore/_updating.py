"""One step of an optimizer on weights that have a copy on each device."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from .. import distributed
from .. import kvstore as kvs
from ..ndarray import NDArray
from ..ndarray._sparse_tables import as_parameter

# For each parameter, its array on each device. A fixed parameter's gradients are None.
Copies = Sequence[Sequence[Any]]

# MXNet's limit. It decides how optimizer states are keyed, so their files cross only if we agree.
_MAX_SIZE_ON_LOCAL_STORE = 1 << 24


def _type_of(store: Any) -> str:
    try:
        return "" if store is None else store.type
    except NotImplementedError:  # A custom store need not have one.
        return ""


def is_distributed(store: Any) -> bool:
    """Whether it spans processes. As in MXNet, its type says so."""
    return "dist" in _type_of(store)


def is_asynchronous(store: Any) -> bool:
    return is_distributed(store) and "async" in store.type


def samples_in_step(store: Any, batch_size: int) -> int:
    """How many samples' gradients one update sums. Every worker must get the same answer."""
    if not is_distributed(store) or is_asynchronous(store):
        return batch_size
    if isinstance(store, kvs.KVStore):
        return sum(distributed.all_gather_object(batch_size, "a Module's init_optimizer"))
    return batch_size * store.num_workers


def check_compression(compression_params: Mapping[str, Any]) -> None:
    """Refuses bad settings, even where one context will leave nothing to compress."""
    kvs.KVStore("device").set_gradient_compression(compression_params)


def set_compression(store: Any, compression_params: Mapping[str, Any] | None) -> None:
    if not compression_params:
        return
    if store is None:
        check_compression(compression_params)
    elif hasattr(store, "set_gradient_compression"):
        store.set_gradient_compression(compression_params)
    else:
        raise ValueError(f"{type(store).__name__} has no compression; drop compression_params")


def _create_kvstore(
    kvstore: Any, num_device: int, arg_params: Mapping[str, NDArray]
) -> tuple[Any, bool]:
    """The store that sums gradients, or None if none is needed, and whether it also updates."""
    is_local_name = isinstance(kvstore, str) and "dist" not in kvstore.lower()
    if kvstore is None or (is_local_name and num_device == 1):
        return None, False
    store = kvs.create(kvstore) if isinstance(kvstore, str) else kvstore
    if not isinstance(store, kvs.KVStoreBase):
        raise TypeError(f"kvstore is {kvstore!r}; expected a KVStore, its name, or None")
    if kvstore == "local" and any(a.size > _MAX_SIZE_ON_LOCAL_STORE for a in arg_params.values()):
        return store, False
    wanted = bool(int(os.environ.get("MXNET_UPDATE_ON_KVSTORE", "1"))) or is_asynchronous(store)
    return store, wanted and store.is_capable(kvs.KVStoreBase.OPTIMIZER)


def _initialize_kvstore(
    kvstore: Any,
    param_arrays: Copies,
    arg_params: Mapping[str, NDArray],
    param_names: Sequence[str],
    update_on_kvstore: bool,
) -> None:
    """Gives the store each parameter's first value, under its name."""
    if isinstance(kvstore, kvs.KVStore) and is_distributed(kvstore):
        _share_first_values(kvstore, dict(zip(param_names, param_arrays, strict=True)), arg_params)
        return
    for name, weights in zip(param_names, param_arrays, strict=True):
        value = as_parameter(arg_params[name], weights[0].stype)
        is_pulled = update_on_kvstore and weights[0].stype == "default"
        if is_pulled or not isinstance(kvstore, kvs.KVStore):
            kvstore.broadcast(name, value, out=weights)
        else:
            kvstore.init(name, value)


def _share_first_values(
    kvstore: kvs.KVStore, copies: Mapping[str, Sequence[NDArray]], values: Mapping[str, NDArray]
) -> None:
    """Every rank starts from rank 0's weights, wherever they are then updated."""
    names = list(copies)
    kvstore.init(names, [as_parameter(values[name], copies[name][0].stype) for name in names])
    kvstore.pull(names, list(copies.values()), ignore_sparse=False)


def _update_params_on_kvstore(
    param_arrays: Copies, grad_arrays: Copies, kvstore: Any, param_names: Sequence[str]
) -> None:
    """Pushes the gradients to the store's optimizer, and pulls the new weights."""
    rows = zip(param_names, grad_arrays, param_arrays, strict=True)
    trained = [row for row in rows if row[1][0] is not None]
    if not isinstance(kvstore, kvs.KVStore):
        for name, grads, weights in trained:
            kvstore.pushpull(name, grads, out=weights)
        return
    # One call, so that the keys travel together and their updates are fused.
    kvstore.pushpull(
        [name for name, _, _ in trained],
        [grads for _, grads, _ in trained],
        [weights if weights[0].stype == "default" else [] for _, _, weights in trained],
    )
    for name, _, weights in trained:
        if weights[0].stype == "csr":  # Of a row_sparse one, the next batch says what to pull.
            kvstore.pull(name, weights, ignore_sparse=False)


def push_and_pull(
    kvstore: Any, key: Any, values: Sequence[NDArray], out: Sequence[NDArray]
) -> None:
    """As the store's `pushpull`, but into sparse arrays too."""
    if out[0].stype == "default" or not isinstance(kvstore, kvs.KVStore):
        kvstore.pushpull(key, values, out=out)
    else:
        kvstore.push(key, values)
        kvstore.pull(key, out, ignore_sparse=False)


def _update_params(
    param_arrays: Copies,
    grad_arrays: Copies,
    updater: Callable[..., None],
    num_device: int,
    kvstore: Any = None,
    param_names: Sequence[str] | None = None,
) -> None:
    """Sums the gradients through the store, if there is one, and updates each device's copy."""
    if kvstore is not None:
        sum_gradients(kvstore, param_names or (), grad_arrays)
    update_copies(updater, range(len(param_arrays)), param_arrays, grad_arrays, num_device)


def sum_gradients(kvstore: Any, names: Sequence[str], grad_arrays: Copies) -> None:
    rows = zip(names, grad_arrays, strict=True)
    trained: dict[Any, Any] = {name: grads for name, grads in rows if grads[0] is not None}
    if isinstance(kvstore, kvs.KVStore) and is_distributed(kvstore):
        kvstore._sum_in_place(trained)
        return
    for name, grads in trained.items():
        push_and_pull(kvstore, name, grads, grads)


def index_names(names: Sequence[str], num_device: int) -> dict[int, str]:
    """The name behind each index that `update_copies` gives to an updater."""
    return {
        position * num_device + device: name
        for device in range(num_device)
        for position, name in enumerate(names)
    }


def update_copies(
    updater: Callable[..., None],
    positions: Iterable[int],
    param_arrays: Copies,
    grad_arrays: Copies,
    num_device: int,
) -> None:
    trained = [
        job
        for job in zip(positions, grad_arrays, param_arrays, strict=True)
        if job[1][0] is not None
    ]
    for device in range(num_device if trained else 0):
        updater(
            [position * num_device + device for position, _, _ in trained],
            [grads[device] for _, grads, _ in trained],
            [weights[device] for _, _, weights in trained],
        )
