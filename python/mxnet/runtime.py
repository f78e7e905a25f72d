"""Which optional parts this build has."""

from typing import NamedTuple

from . import _core


class Feature(NamedTuple):
    name: str
    enabled: bool

    def __repr__(self) -> str:
        return f"{'✔' if self.enabled else '✖'} {self.name}"


def feature_list() -> list[Feature]:
    return [Feature(name, enabled) for name, enabled in _core.features()]


class Features(dict[str, Feature]):
    """The features by name. oneDNN goes by its earlier name, MKLDNN."""

    def __init__(self) -> None:
        super().__init__((feature.name, feature) for feature in feature_list())

    def __repr__(self) -> str:
        return repr(list(self.values()))

    def is_enabled(self, feature_name: str) -> bool:
        feature = self.get(feature_name.upper())
        if feature is None:
            raise RuntimeError(f"there is no feature {feature_name!r}; expected one of {[*self]}")
        return feature.enabled
