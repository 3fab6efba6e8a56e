"""Users' own estimators: a scikit-learn regressor, or a function that makes a PyTorch module."""

from typing import Any, Self

from simeye.estimators.base import Estimator
from simeye.estimators.on_pixels import Regressor


class OwnEstimator(str):
    """Stands wherever an estimator's name does. It exists only in Python, and never in a file."""

    given: Any

    @classmethod
    def of(cls, given: Any) -> Self:
        if isinstance(given, cls):
            return given
        if _is_regressor(given) and isinstance(given, type):
            raise ValueError(f"give a regressor, as in {given.__name__}(), and not its class")
        if hasattr(given, "state_dict") and not isinstance(given, type):
            raise ValueError("give a function that makes a new module, since many are trained")
        if not (_is_regressor(given) or callable(given)):
            raise ValueError(
                "give a name, a scikit-learn regressor, or a function that makes a module"
            )
        own = cls(f"own {getattr(given, '__name__', type(given).__name__).strip('<>')}")
        own.given = given
        return own

    @property
    def kind(self) -> type[Estimator]:
        base: type = Regressor
        if not _is_regressor(self.given):
            from simeye.estimators.own_module import Module as base
        return type(base.__name__, (base,), {"name": str(self), "given": staticmethod(self.given)})


def _is_regressor(given: Any) -> bool:
    return hasattr(given, "fit") and hasattr(given, "predict")
