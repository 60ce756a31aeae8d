"""``pgm.causal``: what to adjust for, how large an effect is, and what would have been."""

from typing import TYPE_CHECKING, Any

from pgmstudio.api._functions import declared_functions, find_function
from pgmstudio.engine.model.causality import CausalRole

__all__ = ["CausalRole"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        return find_function(globals(), name)

    def __dir__() -> list[str]:
        return sorted({*__all__, *declared_functions(__name__)})
