"""One HTML file that shows a network, its evidence and its answers, and loads nothing else."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from itertools import islice, product, zip_longest

from pgmstudio.engine.core.arrays import Floats
from pgmstudio.engine.core.column_format import ColumnFormat
from pgmstudio.engine.core.formatting import counted, number_text, percent
from pgmstudio.engine.core.monitor import UNWATCHED, Monitor
from pgmstudio.engine.formats.svg import colour, shape_element, svg_element, text_element
from pgmstudio.engine.inference.answer import Answer, Density
from pgmstudio.engine.layout.drawing import Box, BoxStyle, Tag
from pgmstudio.engine.layout.groups import group_of, grouped
from pgmstudio.engine.layout.node_size import (
    MOST_ROWS,
    PADDING,
    ROW_HEIGHT,
    STATE_FONT_SCALE,
    TITLE_FONT_SCALE,
    TITLE_HEIGHT,
    label_width,
    shorten,
    value_width,
)
from pgmstudio.engine.layout.projection import is_compact, project
from pgmstudio.engine.model.cpds import Decision, EquationCPD, GaussianCPD, TableCPD, Utility
from pgmstudio.engine.model.cpds.base import as_discrete
from pgmstudio.engine.model.cpds.ordinal import OrdinalCPD
from pgmstudio.engine.model.cpds.per_parent import PerParentCPD
from pgmstudio.engine.model.cpds.tree import TreeCPD
from pgmstudio.engine.model.marks import explain_link, link_symbol
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.node import Node
from pgmstudio.engine.model.potentials import Potential
from pgmstudio.engine.model.variable import Variable

#: A title, a header and rows.
Section = tuple[str, Sequence[str], Iterable[Sequence[object]]]
MOST_TABLE_ROWS = 500
_MOST_ANSWER_ROWS = 100 * MOST_TABLE_ROWS
_BAR_HEIGHT = 9
_SMALL = 'font-size="11"'
_CENTRED = f'{_SMALL} text-anchor="middle"'
_RIGHT = f'{_SMALL} text-anchor="end"'
_STYLE = (
    "body{font:15px/1.5 system-ui,sans-serif;color:#1d2430;max-width:64em;margin:2em auto;"
    "padding:0 1em}"
    "table{border-collapse:collapse;margin-bottom:1em}"
    "td,th{border-bottom:1px solid #d3d8e0;padding:2px 12px;text-align:left}"
    "td.n{text-align:right;font-variant-numeric:tabular-nums}"
    "p{white-space:pre-wrap}"
    "svg{max-width:100%;height:auto}"
)
_SECURITY_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def html_report(
    model: Network,
    answer: Answer | None,
    method: Sequence[str],
    sections: Iterable[Section],
    monitor: Monitor = UNWATCHED,
) -> bytes:
    """Return the page: the picture, the ``sections``, the lines of ``method``, and the tables.

    Every node that is not hidden must have a position. Without an answer there are no tables.
    """
    title = escape(model.name or "Untitled network")
    parts = [
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_SECURITY_POLICY}">',
        f"<title>{title}</title><style>{_STYLE}</style></head>",
        f"<body><h1>{title}</h1><p>{escape(model.description)}</p>",
        _picture(model, answer, monitor),
    ]
    for section in (*sections, *_causal_sections(model)):
        monitor.check()
        parts.append(_table(section, "h2", _MOST_ANSWER_ROWS))
    parts += ["<h2>Method</h2>", *(f"<p>{escape(line)}</p>" for line in method)]
    if answer is not None:
        parts.append("<h2>Tables</h2>")
        for section in _model_sections(model):
            monitor.check()
            parts.append(_table(section, "h3", MOST_TABLE_ROWS))
    parts.append("</body></html>\n")
    return "\n".join(parts).encode(errors="replace")


def _picture(model: Network, answer: Answer | None, monitor: Monitor) -> str:
    drawing = grouped(model, project(model))
    drawing = drawing.with_boxes(tuple(_with_count(model, box) for box in drawing.boxes))
    if not drawing.boxes:
        return ""
    if answer is None:
        return svg_element(drawing, "The network")
    posteriors = dict(answer.posteriors)

    def draw_node(box: Box) -> str:
        monitor.check()
        return _draw_node(model, answer, posteriors, box)

    return svg_element(drawing, "The network", draw_box=draw_node)


def _with_count(model: Network, box: Box) -> Box:
    """Return a folded group's box with a strip that says what it holds, and others as they are."""
    if not (group := group_of(box.name)):
        return box
    names = model.diagram.groups.variables(group)
    text = counted(len(names), "node")
    if findings := len(model.evidence.keys() & names):
        text += f", {counted(findings, 'finding')}"
    return box._replace(tag=Tag(text, box.style._replace(shade=0.1)))


def _draw_node(
    model: Network, answer: Answer, posteriors: Mapping[str, Mapping[str, float]], box: Box
) -> str:
    name = box.name
    width, height = box.size
    style = box.style
    ink = "text"
    if name in model.evidence:
        style = style._replace(fill="observed", shade=1.0)
        ink = "on_observed"
    compact = is_compact(model, name)
    title_height = height if compact else TITLE_HEIGHT
    title = shorten(box.label, (width - 2 * PADDING) / TITLE_FONT_SCALE)
    parts = [
        f"<title>{escape(name)}</title>",
        *_background(style, width, height, title_height),
        text_element(title, PADDING, title_height / 2, f'font-weight="600" fill="{colour(ink)}"'),
    ]
    if compact:
        return "".join(parts)
    variable = model.variable(name)
    posterior = posteriors.get(name)
    if density := answer.densities.get(name):
        parts += _histogram(density, answer.exact, width, height)
    elif posterior and len(posterior) > MOST_ROWS and variable.state_numbers:
        parts += _histogram(Density.of_states(variable, posterior), answer.exact, width, height)
    elif posterior:
        parts += _bars(variable, posterior, answer.exact, width)
    return "".join(parts)


def _histogram(density: Density, exact: bool, width: float, height: float) -> Iterator[str]:
    """Yield a density's outline over its range, with its mean and deviation below."""
    base = height - ROW_HEIGHT - 11
    step = (width - 2 * PADDING) / len(density.outline)
    tops = base - (base - TITLE_HEIGHT - 4) * density.outline
    path = "".join(f"V{top:.1f}h{step:.2f}" for top in tops)
    yield f'<path d="M{PADDING} {base:g}{path}V{base:g}z" fill="{colour("accent")}"/>'
    if density.deviation:
        low, high = density.outline_range
        yield text_element(number_text(low), PADDING, base + 6, 'font-size="9"')
        yield text_element(
            number_text(high), width - PADDING, base + 6, 'font-size="9" text-anchor="end"'
        )
    text = (
        f"{'' if exact else '≈'}{number_text(density.mean)} ± {number_text(density.deviation, 3)}"
    )
    yield text_element(text, width / 2, height - ROW_HEIGHT / 2, _CENTRED)


def _background(style: BoxStyle, width: float, height: float, title_height: float) -> Iterator[str]:
    """Yield a node's shape, which is filled only behind its title."""
    if title_height < height:
        yield shape_element(style._replace(fill="surface", shade=1.0, outline=None), width, height)
        # This squares off the title's lower corners.
        yield (
            f'<rect y="{title_height - style.corner:g}" width="{width:g}" '
            f'height="{style.corner:g}" fill="{colour(style.fill, style.shade)}"/>'
        )
    yield shape_element(style._replace(outline=None), width, title_height)
    yield shape_element(style._replace(fill=""), width, height)


def _bars(
    variable: Variable, posterior: Mapping[str, float], exact: bool, width: float
) -> Iterator[str]:
    """Yield a row for each of the most probable states, in the variable's order."""
    likeliest = sorted(posterior, key=lambda state: -posterior[state])[:MOST_ROWS]
    states = [state for state in posterior if state in likeliest]
    names_width = label_width(variable.shown_states)
    sign = "" if exact else "≈"
    texts = {state: sign + percent(posterior[state], exact) for state in states}
    track_width = width - names_width - value_width(texts.values()) - 2 * PADDING
    for row, state in enumerate(states):
        middle = TITLE_HEIGHT + PADDING / 2 + (row + 0.5) * ROW_HEIGHT
        title = variable.shown_states[variable.positions[state]]
        yield text_element(shorten(title, names_width / STATE_FONT_SCALE), PADDING, middle, _SMALL)
        yield (
            f'<rect x="{PADDING + names_width:.0f}" y="{middle - _BAR_HEIGHT / 2:g}" '
            f'width="{track_width * posterior[state]:.1f}" height="{_BAR_HEIGHT}" '
            f'fill="{colour("accent")}"/>'
        )
        yield text_element(texts[state], width - PADDING, middle, _RIGHT)


def _causal_sections(model: Network) -> Iterator[Section]:
    causality = model.causality
    if causality.roles:
        yield "Causal roles", ["Variable", "Role"], causality.roles.items()
    if causality.hidden_causes:
        title = "Two-headed arcs (hidden common causes, which the tables do not describe)"
        yield title, ["Between", "And"], causality.hidden_causes
    if causality.marks:
        rows = (
            (f"{a} {link_symbol(ends)} {b}", explain_link(a, b, ends))
            for (a, b), ends in causality.marks.items()
        )
        yield "Marks of the links", ["Link", "Meaning"], rows


def _model_sections(model: Network) -> Iterator[Section]:
    if model.constants:
        yield "Constants", ["Name", "Value"], model.constants.items()
    for name, node in model.nodes.items():
        yield _node_section(node, model.parent_variables(name))
    for potential in model.potentials.values():
        yield _potential_section(model, potential)


def _node_section(node: Node, parents: Sequence[Variable]) -> Section:
    title = f"{node.variable.name} ({node.cpd.title.lower()})"
    if isinstance(node.cpd, Decision):
        row = [", ".join(node.variable.states), ", ".join(node.parents)]
        return title, ["Options", "Known before"], [row]
    if isinstance(node.cpd, EquationCPD):
        return title, ["Equation"], [[node.cpd.text]]
    label_header, labels = _row_labels(node, parents)
    number_header, numbers = _numbers(node, parents)
    rows = ([*label, *row.tolist()] for label, row in zip(labels, numbers, strict=True))
    return title, [*label_header, *number_header], rows


def _row_labels(
    node: Node, parents: Sequence[Variable]
) -> tuple[Sequence[str], Iterable[Sequence[str]]]:
    """Return the header and the rows of the columns that say when each row of a CPD applies."""
    cpd = node.cpd
    if isinstance(cpd, PerParentCPD):
        labels = [[f"{parent.name} = {state}"] for parent in parents for state in parent.states]
        return ["Row"], [*labels, [cpd.base_title]]
    if isinstance(cpd, OrdinalCPD):
        labels = [[f"{parent.name} = {state}"] for parent in parents for state in parent.states]
        for part in ("base", "score"):
            labels += [[f"{part} of {state}"] for state in node.variable.states]
        return ["Row"], labels
    if isinstance(cpd, TreeCPD):
        return ["When"], [[cpd.describe_leaf(parents, row)] for row in range(len(cpd.leaves))]
    discrete = [parent for parent in parents if parent.states]
    return [parent.name for parent in discrete], product(*(parent.states for parent in discrete))


def _numbers(node: Node, parents: Sequence[Variable]) -> tuple[Sequence[str], Floats]:
    """Return the header and the rows of a CPD's parameters."""
    cpd = node.cpd
    states = node.variable.states
    if isinstance(cpd, Utility):
        return ["utility"], cpd.utilities.reshape(-1, 1)
    if isinstance(cpd, GaussianCPD):
        weights = [f"× {parent.name}" for parent in parents if parent.continuous]
        return ["intercept", *weights, "deviation"], cpd.rows
    if isinstance(cpd, OrdinalCPD):
        return ["effect"], cpd.rows
    if isinstance(cpd, PerParentCPD | TreeCPD | TableCPD):
        return states, cpd.rows
    return states, as_discrete(cpd).table().reshape(-1, len(states))


def _potential_section(model: Network, potential: Potential) -> Section:
    assignments = product(*(model.variable(name).states for name in potential.scope))
    cells = zip(assignments, potential.table.values.flat, strict=True)
    rows = ([*states, float(weight)] for states, weight in cells)
    return potential.title, [*potential.scope, "Weight"], rows


def _table(section: Section, heading_tag: str, most_rows: int) -> str:
    title, header, all_rows = section
    rows = list(islice(all_rows, most_rows + 1))
    formats = [
        ColumnFormat.of(value for value in column if isinstance(value, float))
        for column in zip_longest(*rows)
    ]
    lines = [
        f"<{heading_tag}>{escape(title)}</{heading_tag}>",
        "<table><tr>" + "".join(f"<th>{escape(name)}</th>" for name in header) + "</tr>",
        *(f"<tr>{''.join(map(_cell, row, formats))}</tr>" for row in rows[:most_rows]),
        "</table>",
    ]
    if len(rows) > most_rows:
        lines.append(f"<p>Only the first {most_rows:,} rows are shown.</p>")
    return "\n".join(lines)


def _cell(value: object, shared: ColumnFormat) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "<td></td>"
    if isinstance(value, float):
        return f'<td class="n">{shared.text(value)}</td>'
    return f"<td>{escape(str(value))}</td>"
