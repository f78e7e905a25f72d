"""One executor for each device, each of which runs its part of a batch."""

from __future__ import annotations

import logging
from collections.abc import Mapping, MutableMapping, Sequence
from itertools import accumulate, pairwise
from typing import Any

from .. import ndarray as nd
from ..base import MXNetError
from ..context import Context, cpu
from ..executor import Executor
from ..io import DataDesc
from ..io._protocol import Descriptions, as_descs
from ..ndarray import NDArray
from ..ndarray._sparse_tables import as_parameter
from ..symbol import Symbol
from ..symbol._binding import GradReq
from ._sharding import _split_input_slice, join, mean, resized, shard

__all__ = ["DataParallelExecutorGroup"]


def _prepare_group2ctxs(group2ctxs: Any, ctx_len: int) -> list[Any]:
    """The `group2ctx` of each executor."""
    if group2ctxs is None:
        return [None] * ctx_len
    if isinstance(group2ctxs, list):
        if len(group2ctxs) != ctx_len:
            raise AssertionError(f"group2ctxs has {len(group2ctxs)} dicts for {ctx_len} contexts")
        return group2ctxs
    if not isinstance(group2ctxs, Mapping):
        raise AssertionError(f"group2ctxs is {group2ctxs!r}; expected a dict or a list of dicts")
    placements: list[dict[str, Context]] = [{} for _ in range(ctx_len)]
    for group, given in group2ctxs.items():
        contexts = [given] if isinstance(given, Context) else given
        if len(contexts) not in (1, ctx_len):
            raise AssertionError(
                f"group2ctxs has {len(contexts)} contexts for {group!r}; expected 1 or {ctx_len}"
            )
        for index, placement in enumerate(placements):
            placement[group] = contexts[index % len(contexts)]
    return placements


def _load(name: str, source: Any, target: NDArray) -> None:
    if tuple(source.shape) != target.shape:
        raise MXNetError(f"{name} has shape {source.shape}; it was bound with {target.shape}")
    if source is not target:
        target[:] = source


class DataParallelExecutorGroup:
    """Binds `symbol` on each of `contexts`, which share a batch in the proportions of `workload`.

    `param_arrays`, `grad_arrays`, `aux_arrays`, `state_arrays` and `input_grad_arrays` hold, for
    each name, a list of its arrays by device. `data_arrays` and `label_arrays` pair each array
    with its slice of the batch. With `shared_group`, parameters are that group's own arrays.
    """

    def __init__(
        self,
        symbol: Symbol,
        contexts: Sequence[Context],
        workload: Sequence[float],
        data_shapes: Descriptions,
        label_shapes: Descriptions | None,
        param_names: Sequence[str],
        for_training: bool,
        inputs_need_grad: bool,
        shared_group: DataParallelExecutorGroup | None = None,
        logger: Any = logging,
        fixed_param_names: Sequence[str] | None = None,
        grad_req: GradReq = "write",
        state_names: Sequence[str] | None = None,
        group2ctxs: Any = None,
    ) -> None:
        self.symbol = symbol
        self.contexts = contexts
        self.workload = workload
        self.group2ctxs = _prepare_group2ctxs(group2ctxs, len(contexts))
        self.for_training = for_training
        self.inputs_need_grad = inputs_need_grad
        self.logger = logger
        self.param_names = param_names
        self.fixed_param_names = fixed_param_names or []
        self.state_names = state_names or []
        self.arg_names = symbol.list_arguments()
        self.aux_names = symbol.list_auxiliary_states()
        self.output_names = symbol.list_outputs()
        self.num_outputs = len(self.output_names)
        self.output_layouts = [DataDesc.get_batch_axis(out.attr("__layout__")) for out in symbol]
        data = as_descs(data_shapes)
        self.grad_req = self._grad_reqs(grad_req if for_training else "null", data)
        self.shared_data_arrays: list[dict[str, NDArray]] = (
            shared_group.shared_data_arrays if shared_group else [{} for _ in contexts]
        )
        self.execs: list[Executor] = []
        self._monitors: list[Any] = []
        self.bind_exec(data, label_shapes, shared_group)

    def _grad_reqs(self, grad_req: GradReq, data: list[DataDesc]) -> dict[str, str]:
        if isinstance(grad_req, list | tuple):
            if len(grad_req) != len(self.arg_names):
                raise AssertionError(f"grad_req has {len(grad_req)} entries for {self.arg_names}")
            return dict(zip(self.arg_names, grad_req, strict=True))
        if not isinstance(grad_req, str | Mapping):
            raise ValueError(f"grad_req is {grad_req!r}; expected a string, a list or a dict")
        wanted = set(self.param_names) - set(self.fixed_param_names)
        if self.inputs_need_grad:
            wanted |= {desc.name for desc in data}
        usual, exceptions = (grad_req, {}) if isinstance(grad_req, str) else ("write", grad_req)
        return {name: usual if name in wanted else "null" for name in self.arg_names} | {
            **exceptions
        }

    def decide_slices(self, data_shapes: Descriptions) -> list[int]:
        """Sets `batch_size` and `slices` from the inputs, and returns the batch axis of each."""
        descs = as_descs(data_shapes)
        axes = [DataDesc.get_batch_axis(desc.layout) for desc in descs]
        sizes = {d.name: d.shape[axis] for d, axis in zip(descs, axes, strict=True) if axis >= 0}
        if len(self.contexts) > 1 and len(set(sizes.values())) != 1:
            raise AssertionError(f"inputs need one batch size to be shared out, but have {sizes}")
        batch_size = next(iter(sizes.values()), 1)
        self.slices = _split_input_slice(batch_size, self.workload)
        self.batch_size = batch_size
        return axes

    def bind_exec(
        self,
        data_shapes: Descriptions,
        label_shapes: Descriptions | None,
        shared_group: DataParallelExecutorGroup | None = None,
        reshape: bool = False,
    ) -> None:
        """Makes the executors. With `reshape` they keep the parameters of the present ones."""
        data, labels = as_descs(data_shapes), as_descs(label_shapes)
        before = dict(vars(self))
        try:
            axes = self.decide_slices(data + labels)
            # A label that the graph does not read is there for the metric.
            inputs = [
                p for p in zip(data + labels, axes, strict=True) if p[0].name in self.arg_names
            ]
            execs = [
                self._reshaped(device, inputs)
                if reshape
                else self._bound(device, inputs, shared_group)
                for device in range(len(self.contexts))
            ]
        except BaseException:
            vars(self).update(before)
            raise
        if not reshape:
            self._default_execs = execs
        self._replace_execs(execs)
        self.data_shapes, self.label_shapes = data, labels or None
        self.data_names, self.label_names = [d.name for d in data], [d.name for d in labels]
        self.data_layouts, self.label_layouts = axes[: len(data)], axes[len(data) :]
        self._collect_arrays()

    def _replace_execs(self, execs: list[Executor]) -> None:
        self._drop_activations()
        for monitor in self._monitors:
            monitor.exes[:] = [exe for exe in monitor.exes if exe not in self.execs]
            for executor in execs:
                monitor.install(executor)
        self.execs = execs

    def _drop_activations(self) -> None:
        """Frees what the last forward pass kept for a backward pass."""
        for executor in self.execs:
            executor._bound.drop_activations()

    def _shapes_on(self, device: int, inputs: list[tuple[DataDesc, int]]) -> dict[str, Any]:
        if len(self.contexts) == 1:
            return {desc.name: tuple(desc.shape) for desc, _ in inputs}
        size = self.slices[device].stop - self.slices[device].start
        return {desc.name: resized(desc.shape, axis, size) for desc, axis in inputs}

    def _bound(
        self,
        device: int,
        inputs: list[tuple[DataDesc, int]],
        shared_group: DataParallelExecutorGroup | None,
    ) -> Executor:
        return self.symbol.simple_bind(
            self.contexts[device],
            self.grad_req,
            {desc.name: desc.dtype for desc, _ in inputs},
            group2ctx=self.group2ctxs[device],
            shared_arg_names=self.param_names,
            shared_exec=shared_group.execs[device] if shared_group else None,
            shared_buffer=self.shared_data_arrays[device],
            **self._shapes_on(device, inputs),
        )

    def _reshaped(self, device: int, inputs: list[tuple[DataDesc, int]]) -> Executor:
        # From the first executor, whose arrays may be larger than the present ones.
        first = self._default_execs[device]
        executor = first.reshape(True, True, **self._shapes_on(device, inputs))
        old, new = first.arg_dict | first.aux_dict, executor.arg_dict | executor.aux_dict
        for name in (*self.param_names, *self.aux_names):
            if new[name].shape != old[name].shape:
                raise MXNetError(
                    f"inputs of shapes {self._shapes_on(device, inputs)} would change the "
                    f"parameter {name} from {old[name].shape} to {new[name].shape}"
                )
        return executor

    def _collect_arrays(self) -> None:
        arrays = [executor.arg_dict | executor.aux_dict for executor in self.execs]
        grads = [executor.grad_dict for executor in self.execs]

        def by_device(tables: Sequence[Mapping[str, Any]], names: Sequence[str]) -> list[list[Any]]:
            return [[table[name] for table in tables if name in table] for name in names]

        def with_slices(names: Sequence[str]) -> list[list[tuple[slice, NDArray]]]:
            return [list(zip(self.slices, row, strict=False)) for row in by_device(arrays, names)]

        self.data_arrays = with_slices(self.data_names)
        self.label_arrays = with_slices(self.label_names) or None
        self.param_arrays = by_device(arrays, self.param_names)
        self.param_copies = dict(zip(self.param_names, self.param_arrays, strict=True))
        self.aux_arrays = by_device(arrays, self.aux_names)
        self.state_arrays = by_device(arrays, self.state_names)
        self.grad_arrays: Any = by_device(grads, self.param_names) if self.for_training else None
        self.input_grad_arrays = (
            by_device(grads, self.data_names) if self.inputs_need_grad else None
        )

    def reshape(self, data_shapes: Descriptions, label_shapes: Descriptions | None) -> None:
        """Changes the shapes of the inputs, and keeps the parameters."""
        data, labels = as_descs(data_shapes), as_descs(label_shapes) or None
        if (data, labels) != (self.data_shapes, self.label_shapes):
            self.bind_exec(data, labels, reshape=True)

    def set_params(
        self,
        arg_params: Mapping[str, NDArray],
        aux_params: Mapping[str, NDArray] | None,
        allow_extra: bool = False,
    ) -> None:
        """Copies parameters to every device."""
        stypes = {name: copies[0].stype for name, copies in self.param_copies.items() if copies}
        arg_params = {
            name: as_parameter(values, stypes[name]) if name in stypes else values
            for name, values in arg_params.items()
        }
        for executor in self.execs:
            executor.copy_params_from(arg_params, aux_params, allow_extra)

    def get_params(
        self, arg_params: MutableMapping[str, NDArray], aux_params: MutableMapping[str, NDArray]
    ) -> None:
        """Writes into the two dicts each parameter's mean over the devices."""
        for params, names, arrays in (
            (arg_params, self.param_names, self.param_arrays),
            (aux_params, self.aux_names, self.aux_arrays),
        ):
            for name, copies in zip(names, arrays, strict=True):
                if name not in params:
                    params[name] = nd.empty(
                        copies[0].shape, cpu(), copies[0].dtype, copies[0].stype
                    )
                mean(copies).copyto(params[name])

    def _shard(self, array: Any, axis: int, device: int) -> Any:
        return array if len(self.execs) == 1 else shard(array, axis, self.slices[device])

    def _load_batch(self, data_batch: Any) -> None:
        is_split = isinstance(data_batch, list)
        if is_split and len(data_batch) != len(self.execs):
            raise ValueError(f"got {len(data_batch)} batches for {len(self.execs)} contexts")
        for device in range(len(self.execs)):
            batch = data_batch[device] if is_split else data_batch
            labels = getattr(batch, "label", None) or ()
            for name, source, axis, targets in (
                *zip(
                    self.data_names, batch.data, self.data_layouts, self.data_arrays, strict=False
                ),
                *zip(
                    self.label_names,
                    labels,
                    self.label_layouts,
                    self.label_arrays or (),
                    strict=False,
                ),
            ):
                if targets:
                    part = source if is_split else self._shard(source, axis, device)
                    _load(name, part, targets[device][1])

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        """Runs a batch, or a list with one for each device. The mode defaults to `for_training`."""
        self._load_batch(data_batch)
        for executor in self.execs:
            executor.forward(self.for_training if is_train is None else is_train)

    def backward(self, out_grads: NDArray | Sequence[NDArray] | None = None) -> None:
        """Computes gradients, from those of the joined outputs if they are given."""
        if not self.for_training:
            raise AssertionError("backward needs a module that was bound with for_training=True")
        heads = [out_grads] if isinstance(out_grads, NDArray) else list(out_grads or ())
        if len(heads) > self.num_outputs:
            raise MXNetError(f"got {len(heads)} gradients for {self.num_outputs} outputs")
        shards = [self._shard_like_output(head, index) for index, head in enumerate(heads)]
        for device, executor in enumerate(self.execs):
            executor.backward([parts[device] for parts in shards] or None)

    def _shard_like_output(self, array: NDArray, index: int) -> list[NDArray]:
        axis = self.output_layouts[index]
        if axis < 0 or len(self.execs) == 1:
            return [array] * len(self.execs)
        ends = accumulate(executor.outputs[index].shape[axis] for executor in self.execs)
        return [shard(array, axis, slice(*bounds)) for bounds in pairwise([0, *ends])]

    def get_output_shapes(self) -> list[tuple[str, tuple[int, ...]]]:
        """The name and shape of each output, once the devices' parts are joined."""
        shapes = [
            resized(parts[0].shape, axis, sum(part.shape[axis] for part in parts))
            for parts, axis in zip(self.get_outputs(False), self.output_layouts, strict=True)
        ]
        return list(zip(self.output_names, shapes, strict=True))

    def get_outputs(
        self, merge_multi_context: bool = True, begin: int = 0, end: int | None = None
    ) -> list[Any]:
        """The outputs from `begin` to `end`, each joined, or else as a list by device."""
        chosen = range(self.num_outputs)[begin:end]
        outputs = [[executor.outputs[index] for executor in self.execs] for index in chosen]
        if not merge_multi_context:
            return outputs
        return list(map(join, outputs, self.output_layouts[begin:end]))

    def get_input_grads(self, merge_multi_context: bool = True) -> list[Any]:
        """The gradients of the data, each joined, or else as a list by device."""
        if self.input_grad_arrays is None:
            raise AssertionError("the gradients of the data need inputs_need_grad=True in bind")
        if not merge_multi_context:
            return self.input_grad_arrays
        return list(map(join, self.input_grad_arrays, self.data_layouts))

    def get_states(self, merge_multi_context: bool = True) -> list[Any]:
        """The states, each joined along its first axis, or else as a list by device."""
        if not merge_multi_context:
            return self.state_arrays
        return [join(parts, 0) for parts in self.state_arrays]

    def set_states(self, states: Sequence[Any] | None = None, value: float | None = None) -> None:
        """Sets the states from `states`, in either form of `get_states`, or else to `value`."""
        if (states is None) == (value is None):
            raise AssertionError("give either states or value")
        if states is None:
            for parts in self.state_arrays:
                for part in parts:
                    part[:] = value
            return
        for name, given, parts in zip(self.state_names, states, self.state_arrays, strict=False):
            for device, part in enumerate(parts):
                is_split = isinstance(given, list | tuple)
                _load(name, given[device] if is_split else self._shard(given, 0, device), part)

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool) -> None:
        """Gives the metric each device's outputs and labels; `pre_sliced` ones are by device."""
        for device, executor in enumerate(self.execs):
            given = (labels[device] if pre_sliced else labels) or ()
            names = self.label_names or [f"label{index}" for index in range(len(given))]
            axes = self.label_layouts or [0] * len(given)
            eval_metric.update_dict(
                {
                    name: label if pre_sliced else self._shard(label, axis, device)
                    for name, label, axis in zip(names, given, axes, strict=False)
                },
                dict(zip(self.output_names, executor.outputs, strict=True)),
            )

    def install_monitor(self, mon: Any) -> None:
        """Lets a `Monitor` watch the executors, and those that take their place."""
        self._monitors.append(mon)
        for executor in self.execs:
            mon.install(executor)
