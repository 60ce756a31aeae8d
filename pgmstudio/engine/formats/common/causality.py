"""The comment that keeps roles, two-headed arcs and marks, lest an effect look identified."""

import msgspec

from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.formats.common.records import damaged_record, read_record, record_text
from pgmstudio.engine.model.causality import Causality, CausalRole, Ends, Mark
from pgmstudio.engine.model.edits.causality import set_causality
from pgmstudio.engine.model.network import Network

_COMMENT_MARK = "PGMStudio-causes:"


class _Causes(msgspec.Struct, omit_defaults=True):
    """A variable's role, and the links of which it is the first end."""

    role: CausalRole | None = None
    siblings: list[str] = []
    #: By the other end: the two marks, and the confidence as text.
    marks: dict[str, tuple[Mark, Mark, str]] = {}


def record_causality(model: Network) -> str:
    """Return a comment that holds ``model.causality``, or "" if that is empty."""
    record = {name: _Causes(role) for name, role in model.causality.roles.items()}
    for a, b in model.causality.hidden_causes:
        record.setdefault(a, _Causes()).siblings.append(b)
    for (a, b), ends in model.causality.marks.items():
        confidence = "" if ends.confidence is None else str(ends.confidence)
        record.setdefault(a, _Causes()).marks[b] = (ends.from_mark, ends.to_mark, confidence)
    return record_text(_COMMENT_MARK, record)


def restore_causality(model: Network, text: str) -> Network:
    """Give the network what the file's comment records. One that no longer fits is refused."""
    record: dict[str, _Causes] = read_record(text, _COMMENT_MARK, _Causes)
    if not record:
        return model
    roles = {name: causes.role for name, causes in record.items() if causes.role}
    hidden_causes = tuple((a, b) for a, causes in record.items() for b in causes.siblings)
    try:
        marks = {
            (a, b): Ends(from_mark, to_mark, float(confidence) if confidence else None)
            for a, causes in record.items()
            for b, (from_mark, to_mark, confidence) in causes.marks.items()
        }
        return set_causality(model, Causality(roles, hidden_causes, marks))
    except (StudioError, ValueError):
        raise damaged_record(_COMMENT_MARK) from None
