"""``pgm.causal``: what to adjust for, how large an effect is, and what would have been."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from pgmstudio.api._functions import declared_functions, find_function, python_function
from pgmstudio.engine.causal.designs import NotIdentifiedError
from pgmstudio.engine.causal.effect import Effect
from pgmstudio.methods.effect import EFFECT

__all__ = ["Effect", "NotIdentifiedError", "effect"]

effect: Callable[..., Effect] = python_function(EFFECT)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        return find_function(globals(), name)

    def __dir__() -> list[str]:
        return sorted({*__all__, *declared_functions(__name__)})
