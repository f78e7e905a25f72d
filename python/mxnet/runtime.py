"""Which optional parts this build has."""

from typing import NamedTuple

from . import _core


class Feature(NamedTuple):
    """An optional part, and whether this build has it."""

    name: str
    enabled: bool

    def __repr__(self) -> str:
        return f"{'✔' if self.enabled else '✖'} {self.name}"


def feature_list() -> list[Feature]:
    """Every optional part that MXNet names, present or not."""
    return [Feature(name, enabled) for name, enabled in _core.features()]


class Features(dict[str, Feature]):
    """The features by name. oneDNN goes by its earlier name, MKLDNN."""

    def __init__(self) -> None:
        super().__init__((feature.name, feature) for feature in feature_list())

    def __repr__(self) -> str:
        return repr(list(self.values()))

    def is_enabled(self, feature_name: str) -> bool:
        """Whether this build has the feature. Letter case does not matter."""
        feature = self.get(feature_name.upper())
        if feature is None:
            raise RuntimeError(f"there is no feature {feature_name!r}; expected one of {[*self]}")
        return feature.enabled
