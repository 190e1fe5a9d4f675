"""Flow matching: learn a generative model of a table, an array, images or text.

>>> model = flowfm.fit(frame)  # pandas, polars, Arrow, NumPy or a path
>>> model.sample(1000, given={"city": "Lyon"})
>>> model.fill(frame)
"""

import importlib

from flowfm._native import VERSION

__version__: str = VERSION
__all__ = [
    "Comparison",
    "Evaluation",
    "Model",
    "adapters",
    "compare_training",
    "fit",
    "load",
    "optimal_transport",
]

# Type checkers know this name, and importing `typing` for it would slow the command's start.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from flowfm._model import Model, adapters, compare_training, fit, load
    from flowfm._results import Comparison, Evaluation
    from flowfm._transport import optimal_transport
else:
    # The `fm` command starts through this file, and should not wait for NumPy.
    def __getattr__(name: str) -> object:
        if name == "sklearn":
            return importlib.import_module("flowfm.sklearn")
        if name not in __all__:
            raise AttributeError(f"module 'flowfm' has no attribute '{name}'")
        module = "_transport" if name == "optimal_transport" else "_model"
        globals()[name] = getattr(importlib.import_module(f"flowfm.{module}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
