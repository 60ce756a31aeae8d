"""Recognising labels that lie on a scale, such as ``low, medium, high`` or ``<18, 18-64, 65+``.

Each rule gives every label a place, or gives up. Labels are a scale if one rule gives them all
different places.
"""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from pgmstudio.engine.core.formatting import natural_key
from pgmstudio.engine.data.cells import in_natural_order

#: Two labels are in order either way round, so a scale has more.
_FEWEST_STEPS = 3
_MOST_LABELS = 40
_LONGEST_LABEL = 80
#: The numbers of a rating lie between these.
_LOWEST_RATING = -5
_HIGHEST_RATING = 10

_Place = tuple[float, float]

#: Words from least to most. ``very`` lowers those before the bar, and raises those after it.
_LADDERS = (
    "no, none, zero, nil, absent, negligible, trace, minimal, lowest, low, lo, lower, little, few, "
    "tiny, smallest, xx small, x small, small, weak, minor, slight, light, mild, below average, "
    "below normal, lower middle | normal, some, medium, med, mid, middle, average, intermediate, "
    "moderate, moderately severe, upper middle, above average, above normal, elevated, high, hi, "
    "higher, upper, large, x large, xx large, big, many, much, a lot, strong, heavy, major, "
    "serious, severe, huge, highest, largest, vhigh, profound, extreme, urgent, critical",
    "worst, terrible, awful, unacceptable, bad, poor, below average | fair, ok, okay, neutral, "
    "acceptable, average, medium, satisfactory, above average, good, great, excellent, "
    "outstanding, best",
    "never, none, almost never, hardly ever, rarely, seldom, infrequently | occasionally, "
    "sometimes, about half the time, regularly, often, frequently, usually, most of the time, "
    "almost always, always, all the time",
    "never | yearly, annually, once a year, a few times a year, quarterly, less than monthly, "
    "less than once a month, monthly, once a month, a few times a month, several times a month, "
    "less than once a week, weekly, once a week, twice a week, a few times a week, "
    "several times a week, most days, daily, every day, once a day, several times a day, hourly",
    "not at all | several days, more than half the days, nearly every day",
    "none of the time, a little of the time | some of the time, most of the time, all of the time",
    "xxxs, xxs, xs, s | m, l, xl, xxl, 2xl, xxxl, 3xl, 4xl",
    "l | m, h",
    "too little, too few, too low | too much, too many, too high",
    "freezing, cold, cool | mild, warm, hot",
    "easy | normal, medium, moderate, hard, difficult",
    "slow, short | normal, medium, average, fast, long, tall",
    "infant, child, teen, teenager, young | adult, middle aged, old, senior, elderly",
    "underweight | normal, healthy, overweight, obese",
    "none, novice, beginner, basic, junior | mid, intermediate, competent, proficient, advanced, "
    "senior, expert",
    "none, primary, elementary, less than high school, secondary, high school | some college, "
    "associate, tertiary, college, bachelor, bachelors, graduate, master, masters, postgraduate, "
    "doctorate, phd",
    "bronze | silver, gold, platinum",
    "first, 1st | second, 2nd, third, 3rd, fourth, 4th, fifth, 5th",
)
#: Opposites that are not made with a prefix such as ``un``.
_OPPOSITES = {
    "worse": "better",
    "less": "more",
    "decreased": "increased",
    "negative": "positive",
    "oppose": "support",
    "false": "true",
    "no": "yes",
    "not": "yes",
    "sad": "happy",
}
#: How far a word before another takes it from the middle. The plain word has 1.
_STRENGTHS = {
    **dict.fromkeys(("slightly", "a little", "a little bit", "a bit", "mildly"), 0.2),
    **dict.fromkeys(("somewhat", "partly", "partially", "tend to", "probably"), 0.4),
    **dict.fromkeys(("moderately", "fairly", "rather", "a moderate amount"), 0.6),
    **dict.fromkeys(("quite", "quite a bit", "mostly", "pretty"), 0.8),
    **dict.fromkeys(("very", "strongly", "highly", "much", "very much", "a lot", "extra"), 2),
    "far": 2,
    "a great deal": 3,
    **dict.fromkeys(("extremely", "completely", "totally", "definitely", "very strongly"), 3),
    **dict.fromkeys(("not very", "not so", "not too", "not really"), -0.5),
    "not": -1,
    "not at all": -3,
    "none at all": -3,
}
_MODIFIER = "|".join(sorted(_STRENGTHS, key=len, reverse=True))
_MODIFIED = re.compile(rf"({_MODIFIER})(?: (.+))?|(.+?) ({_MODIFIER})")
_NEGATIONS = ("dis", "un", "in", "im", "ir")
_MIDDLE = re.compile(
    r"neutral|undecided|neither\b.*|.+ nor .+|(about )?(the )?same|no change|unchanged|maybe|mixed"
    r"|might or might not|(about|just) right"
)
#: Answers that a questionnaire offers beside its scale.
_OFF_SCALE = re.compile(
    r"(i )?(dont|do not) know|not sure|unsure|unknown|other|no (opinion|answer)|refused"
    r"|not applicable|n/a|prefer not to (say|answer)"
)
_ROMAN = ("0", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x")
_NUMBERED = re.compile(r"\(?([-+]?\d\d?)(?:[-–—=.:)_ ]+(\D+))?|(\D+?) ?\(([-+]?\d\d?)\)")

_NUMBER = re.compile(r"((?<![\w%])(?<![\d%k] )-)?(?<!\w)(\d+(?:[.,' ]\d+)*)(k\b)?")
_BELOW = re.compile(r"<=?|≤|\b(under|below|less|fewer|younger|up to|at most)\b")
_ABOVE = re.compile(r">=?|≥|\+|\b(over|above|more|greater|older|higher|plus|up|at least)\b")
_BETWEEN = re.compile(r"[-–—;]|\b(to|and)\b")
_FILLER = re.compile(r"\b(than|or|and|between|from|old|of age)\b|[&\[\]()]")
_DAYS = {"minute": 1 / 1440, "hour": 1 / 24, "day": 1, "week": 7, "month": 30, "year": 360}


class Scale(NamedTuple):
    """Labels that have an order."""

    #: From least to most.
    steps: tuple[str, ...]
    #: Those that have no place among the steps, such as ``Don't know``.
    others: tuple[str, ...]


def find_scale(labels: Sequence[str]) -> Scale | None:
    """Return the scale that these different labels lie on, or ``None``.

    >>> find_scale(["Agree", "Disagree", "Strongly agree"]).steps
    ('Disagree', 'Agree', 'Strongly agree')
    """
    if not _FEWEST_STEPS <= len(labels) <= _MOST_LABELS or max(map(len, labels)) > _LONGEST_LABEL:
        return None
    return _find_scale(tuple(sorted(labels, key=natural_key)))


def in_scale_order(labels: Sequence[str]) -> tuple[str, ...]:
    """Sort different labels along their scale, or in their natural order if they have none."""
    scale = find_scale(labels)
    return scale.steps + scale.others if scale else tuple(in_natural_order(labels))


def is_off_scale(label: str) -> bool:
    """Return whether a label stands in place of an answer, as ``unknown`` and ``refused`` do."""
    return bool(_OFF_SCALE.fullmatch(_plain(label)))


def is_rating(numbers: Iterable[float]) -> bool:
    """Return whether the numbers are a short run of whole ones, of which few are skipped."""
    values = sorted(set(numbers))
    if len(values) < _FEWEST_STEPS or any(value % 1 for value in values):
        return False
    span = values[-1] - values[0] + 1
    is_short = values[0] >= _LOWEST_RATING and values[-1] <= _HIGHEST_RATING and span <= 11
    return is_short and span - len(values) <= max(1, len(values) // 3)


# The columns of a wide table mostly have the same labels.
@lru_cache(maxsize=256)
def _find_scale(labels: tuple[str, ...]) -> Scale | None:
    others = tuple(label for label in labels if is_off_scale(label))
    steps = [label for label in labels if label not in others]
    if len(steps) < _FEWEST_STEPS:
        return None
    for places in _placings(steps):
        if places and len(set(places)) == len(steps):
            ordered = sorted(zip(places, steps, strict=True))
            return Scale(tuple(label for _, label in ordered), others)
    return None


def _placings(labels: list[str]) -> Iterator[list[_Place] | None]:
    """Yield the labels' places by each rule in turn."""
    if all(any(map(str.isdigit, label)) or _plain(label) in ("none", "never") for label in labels):
        yield _by_range(labels, ".")
        yield _by_range(labels, ",")
        yield _by_number(labels)
    if set("".join(labels)) in ({"*"}, {"★"}, {"⭐"}, {"$"}, {"€"}, {"£"}, {"+"}):
        yield [(len(label), 0) for label in labels]
    phrases = [_plain(label) for label in labels]
    # A word that all share, as in "low risk" and "high risk", says nothing about the order.
    for wording in dict.fromkeys([tuple(phrases), _without_shared_words(phrases)]):
        for ladder in _ladders():
            yield _on_ladder(wording, ladder)
        yield _by_degree(wording)
        if set(wording) <= set(_ROMAN) and "ii" in wording:
            yield [(_ROMAN.index(numeral), 0) for numeral in wording]


def _plain(label: str) -> str:
    """Return a label as words in lower case, so that ``VeryLow`` and ``very_low`` are alike."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|[-_,.]", " ", label)
    return " ".join(re.sub("['’]", "", spaced).casefold().split())


def _without_shared_words(phrases: list[str]) -> tuple[str, ...]:
    split = [phrase.split() for phrase in phrases]
    shared = set(split[0]).intersection(*split)
    return tuple(" ".join(word for word in words if word not in shared) for words in split)


def _split_modifier(phrase: str) -> tuple[float, str]:
    """Return the strength of a phrase's modifier, and the rest of the phrase."""
    match = _MODIFIED.fullmatch(phrase)
    if match is None:
        return 1, phrase
    return _STRENGTHS[match[1] or match[4]], match[2] or match[3] or ""


@lru_cache
def _ladders() -> list[dict[str, int]]:
    """Return each ladder's words with their positions, which are negative before the bar."""
    ladders = []
    for text in _LADDERS:
        before_bar, after_bar = text.split(" | ")
        low = before_bar.split(", ")
        high = after_bar.split(", ")
        ladders.append({word: position for position, word in enumerate(low + high, -len(low))})
    return ladders


def _on_ladder(phrases: Sequence[str], ladder: dict[str, int]) -> list[_Place] | None:
    """Place phrases such as ``very low``, ``low`` and ``medium``."""
    places: list[_Place] = []
    for phrase in phrases:
        strength, word = (1.0, phrase) if phrase in ladder else _split_modifier(phrase)
        if word in ladder and strength > 0:
            places.append((ladder[word], strength if ladder[word] >= 0 else -strength))
        elif _MIDDLE.fullmatch(phrase):
            places.append((-0.5, 0))
        else:
            return None
    return places


def _by_degree(phrases: Sequence[str]) -> list[_Place] | None:
    """Place degrees of any one quality and of its opposite, such as ``somewhat unlikely``."""
    parts = [(0, "") if _MIDDLE.fullmatch(text) else _split_modifier(text) for text in phrases]
    words = {word for _, word in parts if word}
    quality = min((_OPPOSITES.get(word, word) for word in words), key=len, default="")
    places: list[_Place] = []
    for strength, word in parts:
        if word in ("", quality):
            places.append((strength, 0))
        elif _OPPOSITES.get(word) == quality or word.removesuffix(quality) in _NEGATIONS:
            places.append((-strength, 0))
        else:
            return None
    return places


def _by_number(labels: list[str]) -> list[_Place] | None:
    """Place labels such as ``1 - poor``. A code book's ``1 - red`` has no order."""
    numbers = []
    wordings = []
    for label in labels:
        match = _NUMBERED.fullmatch(label)
        if match is None:
            return None
        numbers.append(int(match[1] or match[4]))
        wordings.append(_plain(match[2] or match[3] or ""))
    # Often only the ends of a rating have words.
    graded = [wording for wording in wordings if not wording or _is_graded(wording)]
    if is_rating(numbers) and any(wordings) and 2 * len(graded) > len(labels):
        return [(number, 0) for number in numbers]
    return None


def _is_graded(phrase: str) -> bool:
    """Return whether a phrase has a word that could be a step of some scale."""
    if _MODIFIED.fullmatch(phrase) or _MIDDLE.fullmatch(phrase):
        return True
    words = {phrase, *phrase.split()}
    is_on_ladder = any(words & ladder.keys() for ladder in _ladders())
    return is_on_ladder or bool(words & {"agree", "disagree", "star", "stars"})


def _by_range(labels: list[str], decimal_mark: str) -> list[_Place] | None:
    """Place ranges of numbers that have one unit, or units of time, and do not overlap."""
    try:
        ranges = [_parse_range(label, decimal_mark) for label in labels]
    except ValueError:
        return None
    units = {unit for _, _, unit in ranges if unit}
    if len(units) > 1 and not units <= _DAYS.keys():
        return None
    places = []
    for low, high, unit in ranges:
        days = _DAYS[unit] if len(units) > 1 and unit else 1
        places.append((low * days, high * days))
    overlap = any(below[1] > above[0] for below, above in pairwise(sorted(places)))
    has_range = any(low < high for low, high in places)
    return places if has_range and not overlap else None


def _parse_range(label: str, decimal_mark: str) -> tuple[float, float, str]:
    """Return a range's ends, and the words beside them. Anything else is a ValueError."""
    text = re.sub("[$€£¥]", "", label.casefold()).replace("_", " ").replace("−", "-")
    if text in ("none", "never"):
        return -math.inf, -math.inf, ""
    # Intervals as R and pandas write them, in which a comma is no part of a number.
    if interval := re.fullmatch(r"(?=.*(?:[\[\]]|inf))[\[(]([^,]+),([^,]+)[\])]", text):
        low, high = map(float, interval.groups())
        rest = ""
    else:
        ends = [_parse_number(match, decimal_mark) for match in _NUMBER.finditer(text)]
        rest = _NUMBER.sub(" ", text)
        if len(ends) == 2 and _BETWEEN.search(rest):
            low, high = ends
            # The k of "5-10k" belongs to both ends.
            if re.search(r"\dk\b", text) and 1000 * low <= high and text.count("k") == 1:
                low *= 1000
        else:
            (end,) = ends
            low = -math.inf if _BELOW.search(rest) else end
            high = math.inf if low == end and _ABOVE.search(rest) else end
    for marks in (_BELOW, _ABOVE, _BETWEEN, _FILLER):
        rest = marks.sub(" ", rest)
    words = list(dict.fromkeys(word.removesuffix("s") for word in rest.split()))
    # Each end has its own unit in "6 months to 1 year".
    if len(words) == 2 and set(words) <= _DAYS.keys():
        first_unit = words.pop(0)
        low = low * _DAYS[first_unit] / _DAYS[words[0]]
    if not low <= high:
        raise ValueError(label)
    return low, high, " ".join(words)


def _parse_number(match: re.Match[str], decimal_mark: str) -> float:
    sign, digits, thousands = match.groups()
    ungrouped = re.sub(rf"[^\d{decimal_mark}](?=\d{{3}}(?!\d))", "", digits)
    number = float(ungrouped.replace(",", "."))
    return number * (-1 if sign else 1) * (1000 if thousands else 1)
