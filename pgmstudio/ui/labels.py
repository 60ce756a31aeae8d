"""How lists show a variable, and which variables a typed text stands for."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property, lru_cache

from pgmstudio.engine.core.formatting import natural_key
from pgmstudio.engine.core.memo import remembers_latest
from pgmstudio.engine.model.base import Model
from pgmstudio.ui.typed_names import respelled


def folded(text: str) -> str:
    """Return text without letter case and accents, as it is compared in a search."""
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", text).casefold()
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def best_matches(query: str, texts: Mapping[str, str]) -> list[str]:
    """Return the keys whose text holds every word: exact matches, then those that begin so.

    A text may have several lines, any of which can be the exact match or the beginning.
    """
    words = folded(query).split()
    lines = {key: f"\n{folded(text)}\n" for key, text in texts.items()}
    keys = list(lines)
    for word in words:
        keys = [key for key in keys if word in lines[key]]
    start = "\n" + " ".join(words)
    return sorted(keys, key=lambda key: (f"{start}\n" not in lines[key], start not in lines[key]))


class Labels(dict[str, str]):
    """The text that stands for each name in a list. No two are the same. It is never changed.

    A label is the title, as on the canvas, or the name if there is none. A title that could be
    taken for another variable is followed by the name.
    """

    def __init__(self, titles: Iterable[tuple[str, str]] = ()) -> None:
        """``titles`` has each name with its title, or with ""."""
        self._titles = {name: " ".join(title.split()) or name for name, title in titles}
        uses = Counter(self._titles.values())
        super().__init__(self._titles)
        taken = {*self._titles, *uses}
        for name, title in self._titles.items():
            if title != name and (uses[title] > 1 or title in self._titles):
                label = f"{title} ({name})"
                self[name] = name if label in taken else label
                taken.add(label)

    @classmethod
    def plain(cls, names: Iterable[str]) -> "Labels":
        """Return the labels of names without titles. Labels are returned as they are."""
        return names if isinstance(names, cls) else cls((name, "") for name in names)

    def __missing__(self, name: str) -> str:
        return name

    def only(self, names: Iterable[str]) -> "Labels":
        """Return the same labels for just these names, in their order."""
        return Labels((name, self[name]) for name in names)

    def of(self, names: Iterable[str]) -> tuple[str, ...]:
        """Return the label of each name."""
        return tuple(self[name] for name in names)

    def in_full(self, name: str) -> str:
        """Return the title with the name after it, for where there is room for both."""
        label = self[name]
        return label if label == name or label.endswith(f" ({name})") else f"{label} ({name})"

    @cached_property
    def in_order(self) -> list[str]:
        """The names, in the natural order of their labels."""
        return sorted(self, key=lambda name: natural_key(folded(self[name])))

    @cached_property
    def _names(self) -> dict[str, str]:
        names = {self.in_full(name): name for name in self}
        return names | {label: name for name, label in self.items()}

    @cached_property
    def _searched(self) -> dict[str, str]:
        return {name: folded(f"{self[name]}\n{name}") for name in self}

    def name_of(self, text: str) -> str:
        """Return the name that a text is, or is the label of. Other text is returned as it is."""
        return text if text in self else self._names.get(text, text)

    def typed(self, text: str) -> str:
        """Return the same as :meth:`name_of`, for text that may be in the wrong letter case."""
        name = self.name_of(text)
        return name if name in self else self.name_of(respelled(text, {*self, *self.values()}))

    def matching(self, query: str) -> list[str]:
        """Return the names whose title or name holds every word, the best match first."""
        return best_matches(query, self._searched)


def labels_of(model: Model | None) -> Labels:
    """Return the labels of a model's variables, in the model's order."""
    return Labels() if model is None else _labels_of_model(model)


@remembers_latest
def _labels_of_model(model: Model) -> Labels:
    variables = model.variables
    names = tuple(variable.name for variable in variables)
    return _labels(names, tuple(variable.title for variable in variables))


# Every panel asks after every edit, and most edits change no name or title.
@lru_cache(maxsize=4)
def _labels(names: tuple[str, ...], titles: tuple[str, ...]) -> Labels:
    return Labels(zip(names, titles, strict=True))
