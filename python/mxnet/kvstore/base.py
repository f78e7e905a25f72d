"""The interface that `gluon.Trainer` needs of a store, and the factory of stores."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, TypeVar

from .. import _core, registry
from ..base import MXNetError
from ._values import Arrays, Keys, group_by_key, sum_of

if TYPE_CHECKING:
    import builtins

    from ..optimizer import Optimizer

__all__ = ["KVStoreBase", "create"]

_Class = TypeVar("_Class", bound=type)


class KVStoreBase:
    """The base of stores. A subclass defines `broadcast`, `pushpull` and `is_capable`.

    One that can run an optimizer also defines `set_optimizer` and the two methods for its states.
    """

    OPTIMIZER = "optimizer"
    kv_registry: ClassVar[dict[str, builtins.type]] = {}

    @staticmethod
    def register(klass: _Class) -> _Class:
        """A decorator that lets `create` find a class by its name, in any letter case."""
        if not isinstance(klass, type):
            raise AssertionError(f"only classes can be registered, got {klass!r}")
        registry._enter(KVStoreBase.kv_registry, "store", klass.__name__, klass)
        return klass

    def _undefined(self, member: str) -> NoReturn:
        raise NotImplementedError(f"{type(self).__name__} does not define {member}")

    def broadcast(self, key: Keys, value: Arrays, out: Arrays, priority: int = 0) -> None:
        """Copies the first worker's `value` into `out` on every worker."""
        self._undefined("broadcast")

    def pushpull(
        self, key: Keys, value: Arrays, out: Arrays | None = None, priority: int = 0
    ) -> None:
        """Sums `value` over devices and workers, and writes the result to `out`, or to `value`."""
        self._undefined("pushpull")

    def is_capable(self, capability: str) -> bool:
        """Whether the store has a capability. The only one is `KVStoreBase.OPTIMIZER`."""
        self._undefined("is_capable")

    def set_optimizer(self, optimizer: Optimizer) -> None:
        """Makes the store treat what is pushed as gradients, and update its values from them."""
        self._undefined("set_optimizer")

    def save_optimizer_states(self, fname: Any, dump_optimizer: bool = False) -> None:
        """Saves the optimizer's states; with `dump_optimizer`, the optimizer as well."""
        self._undefined("save_optimizer_states")

    def load_optimizer_states(self, fname: Any) -> None:
        """Restores what `save_optimizer_states` saved."""
        self._undefined("load_optimizer_states")

    @property
    def type(self) -> str:
        """The name of this kind of store."""
        return self._undefined("type")

    @property
    def rank(self) -> int:
        """This worker's number, from 0."""
        return self._undefined("rank")

    @property
    def num_workers(self) -> int:
        """The number of workers."""
        return self._undefined("num_workers")


def _check_capability(capability: str) -> None:
    if capability.lower() != KVStoreBase.OPTIMIZER:
        raise ValueError(f"the only capability is {KVStoreBase.OPTIMIZER!r}, got {capability!r}")


@KVStoreBase.register
class TestStore(KVStoreBase):
    """The smallest store that a `Trainer` can use: it keeps nothing, and runs no optimizer."""

    __test__ = False  # The name would attract pytest.

    def broadcast(self, key: Keys, value: Arrays, out: Arrays, priority: int = 0) -> None:
        self.pushpull(key, value, out, priority)

    def pushpull(
        self, key: Keys, value: Arrays, out: Arrays | None = None, priority: int = 0
    ) -> None:
        targets = group_by_key(key, value if out is None else out)
        for one_key, arrays in group_by_key(key, value).items():
            total = sum_of(arrays)
            for target in targets[one_key]:
                if target is not total:
                    total.copyto(target)

    @staticmethod
    def is_capable(capability: str) -> bool:
        _check_capability(capability)
        return False

    @property
    def type(self) -> str:
        return "teststore"

    @property
    def rank(self) -> int:
        return 0

    @property
    def num_workers(self) -> int:
        return 1


def create(name: str = "local") -> Any:
    """Creates a store: a registered class by its name, or a `KVStore`.

    The names of the latter start with 'local', which updates on the CPU, or with 'device' or
    'nccl', which update on a GPU if the gradients are on one. 'dist_sync' and
    'dist_device_sync' do likewise, and also sum over the ranks of a job. 'dist_async' applies
    each rank's pushes as they come.
    """
    from .kvstore import KVStore

    if not isinstance(name, str):
        raise TypeError(f"the name of a store must be a string, got {name!r}")
    name = name.lower()
    if name in KVStoreBase.kv_registry:
        return KVStoreBase.kv_registry[name]()
    try:
        return KVStore(_core.Store.create(name))
    except MXNetError as error:  # Its message ends with the names that the library knows.
        raise MXNetError(", ".join([str(error), *sorted(KVStoreBase.kv_registry)])) from None
