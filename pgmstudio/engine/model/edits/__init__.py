"""Edits: pure functions that take a network and return a new one.

The network that is passed in never changes, and the parts that an edit does not touch keep their
identity. A refused edit raises ``StudioError``. The kind of network follows its links: adding an
undirected edge to a Bayesian network, for instance, returns a chain graph or a Markov network.
"""

from pgmstudio.engine.model.edits.causality import (
    add_hidden_cause,
    check_hidden_cause,
    remove_hidden_cause,
    set_causal_role,
)
from pgmstudio.engine.model.edits.diagram import (
    move,
    set_colour,
    set_compact,
    set_hidden,
    set_notes,
    set_pixels,
    set_view,
)
from pgmstudio.engine.model.edits.equations import (
    remove_constant,
    rename_constant,
    set_constant,
    set_equation,
)
from pgmstudio.engine.model.edits.evidence import (
    delete_case,
    save_case,
    set_evidence,
    set_finding,
    set_target,
    set_watched,
)
from pgmstudio.engine.model.edits.groups import (
    add_group,
    move_to_group,
    rename_group,
    set_folded,
    set_group_colour,
    set_group_description,
    set_groups,
    ungroup,
)
from pgmstudio.engine.model.edits.interpolation import interpolate_table
from pgmstudio.engine.model.edits.intervals import set_bounds
from pgmstudio.engine.model.edits.reversal import reverse_arc, turn_arc
from pgmstudio.engine.model.edits.roles import (
    add_decision,
    add_utility,
    mark_fault,
    mark_test,
    set_node_kind,
    set_role,
)
from pgmstudio.engine.model.edits.structure import (
    add_arc,
    add_variable,
    check_arc,
    convert_cpd,
    free_name,
    merge_leaves,
    remove_arc,
    remove_variables,
    reorder_parents,
    set_cpd,
    set_parents,
    set_table,
)
from pgmstudio.engine.model.edits.subgraphs import extract, insert
from pgmstudio.engine.model.edits.temporal import (
    add_temporal_arc,
    check_temporal_arc,
    remove_temporal_arc,
    set_timeline,
    set_transition,
)
from pgmstudio.engine.model.edits.undirected import (
    add_edge,
    add_potential,
    check_edge,
    remove_edge,
    remove_potential,
    set_potential,
    set_potential_parents,
)
from pgmstudio.engine.model.edits.variables import (
    rename_variable,
    set_continuous,
    set_description,
    set_details,
    set_state_titles,
    set_states,
    set_title,
    set_values,
)

__all__ = [
    "add_arc",
    "add_decision",
    "add_edge",
    "add_group",
    "add_hidden_cause",
    "add_potential",
    "add_temporal_arc",
    "add_utility",
    "add_variable",
    "check_arc",
    "check_edge",
    "check_hidden_cause",
    "check_temporal_arc",
    "convert_cpd",
    "delete_case",
    "extract",
    "free_name",
    "insert",
    "interpolate_table",
    "mark_fault",
    "mark_test",
    "merge_leaves",
    "move",
    "move_to_group",
    "remove_arc",
    "remove_constant",
    "remove_edge",
    "remove_hidden_cause",
    "remove_potential",
    "remove_temporal_arc",
    "remove_variables",
    "rename_constant",
    "rename_group",
    "rename_variable",
    "reorder_parents",
    "reverse_arc",
    "save_case",
    "set_bounds",
    "set_causal_role",
    "set_colour",
    "set_compact",
    "set_constant",
    "set_continuous",
    "set_cpd",
    "set_description",
    "set_details",
    "set_equation",
    "set_evidence",
    "set_finding",
    "set_folded",
    "set_group_colour",
    "set_group_description",
    "set_groups",
    "set_hidden",
    "set_node_kind",
    "set_notes",
    "set_parents",
    "set_pixels",
    "set_potential",
    "set_potential_parents",
    "set_role",
    "set_state_titles",
    "set_states",
    "set_table",
    "set_target",
    "set_timeline",
    "set_title",
    "set_transition",
    "set_values",
    "set_view",
    "set_watched",
    "turn_arc",
    "ungroup",
]
