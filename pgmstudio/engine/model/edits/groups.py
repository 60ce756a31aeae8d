"""Gathering nodes into named groups, which nest and fold. A group that loses its last node goes."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from pgmstudio.engine.core.errors import StudioError, TooLargeError, unknown_name
from pgmstudio.engine.model.edits.diagram import checked_colour
from pgmstudio.engine.model.groups import MAX_GROUP_DEPTH, Group, Groups
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.variable import as_names, check_label


def add_group(
    model: Network, name: str, members: Iterable[str] = (), groups: Iterable[str] = ()
) -> Network:
    """Gather variables, and other ``groups``, into a new open group.

    They leave the groups that they were in. The new group lies in the innermost group that held
    them all.
    """
    before = model.diagram.groups
    _check_new_name(before, name)
    members = as_names(members)
    groups = as_names(groups)
    if not members and not groups:
        raise StudioError("A group needs at least one variable.")
    paths = [before.around(member) for member in members]
    paths += [before.path(before.named(inner).parent) for inner in groups]
    shared = [outer for outer in paths[0] if all(outer in path for path in paths)]
    grown = Groups({**before, name: Group(parent=shared[-1] if shared else "")})
    return move_to_group(_with_groups(model, grown), name, members, groups)


def move_to_group(
    model: Network, name: str | None, members: Iterable[str] = (), groups: Iterable[str] = ()
) -> Network:
    """Put variables, and other ``groups``, directly into a group, or into none if it is ``None``.

    A variable or a group that lies in one of ``groups`` stays there, and goes along with it.
    """
    before = model.diagram.groups
    target = name or ""
    moved = set(as_names(groups))
    for inner in moved.union(filter(None, [target])):
        before.named(inner)
    if circular := moved.intersection(before.path(target)):
        raise StudioError(f"The group {min(circular)} cannot lie inside itself.")
    outermost = [inner for inner in moved if moved.isdisjoint(before.path(before[inner].parent))]
    chosen = [model.variable(member).name for member in dict.fromkeys(as_names(members))]
    chosen = [member for member in chosen if moved.isdisjoint(before.around(member))]
    staying = before.owners.keys() - chosen
    after = before.with_members({member: member for member in staying})
    after = after.changed(outermost, parent=target)
    if target:
        after = after.changed([target], members=(*after[target].members, *chosen))
    return set_groups(model, after.without_empty())


def ungroup(model: Network, names: Iterable[str]) -> Network:
    """Dissolve one or more groups. What they held stays, in the group that was around them."""
    groups = model.diagram.groups
    dissolved = as_names(names)
    for name in dissolved:
        groups.named(name)
    kept = groups.keys() - dissolved
    return _renamed(model, {name: name for name in groups if name in kept})


def rename_group(model: Network, name: str, new_name: str) -> Network:
    """Give a group a name that no other group has. A variable may have the same name."""
    groups = model.diagram.groups
    groups.named(name)
    if new_name != name:
        _check_new_name(groups, new_name)
    return _renamed(model, {old: new_name if old == name else old for old in groups})


def set_folded(model: Network, names: Iterable[str], folded: bool) -> Network:
    """Fold each of these groups into one box, or unfold them. No node moves."""
    return _with_groups(model, model.diagram.groups.changed(as_names(names), folded=folded))


def set_group_colour(model: Network, names: Iterable[str], colour: str) -> Network:
    """Colour these groups. ``colour`` is ``#rrggbb``, or empty for the theme's colour."""
    groups = model.diagram.groups.changed(as_names(names), colour=checked_colour(colour))
    return _with_groups(model, groups)


def set_group_description(model: Network, name: str, description: str) -> Network:
    """Set the text that the canvas shows when the pointer rests on a group."""
    return _with_groups(model, model.diagram.groups.changed([name], description=description))


def set_groups(model: Network, groups: Mapping[str, Group]) -> Network:
    """Replace all the groups, after checking that they nest and share no variable."""
    owners: dict[str, str] = {}
    for name, group in groups.items():
        check_label(name, "A group's name")
        checked_colour(group.colour)
        _check_nesting(groups, name)
        for member in group.members:
            if member not in model.nodes:
                raise unknown_name(
                    f"In the group {name}, there is no variable", member, model.nodes
                )
            if member in owners:
                raise StudioError(f"{member} is listed in {owners[member]} and again in {name}.")
            owners[member] = name
    checked = Groups(groups)
    if empty := checked.keys() - checked.without_empty().keys():
        raise StudioError(f"The group {min(empty)} holds no variable.")
    return _with_groups(model, checked)


def _check_nesting(groups: Mapping[str, Group], name: str) -> None:
    outer = name
    for _ in range(MAX_GROUP_DEPTH):
        outer = groups[outer].parent
        if not outer:
            return
        if outer == name:
            raise StudioError(f"The group {name} cannot lie inside itself.")
        if outer not in groups:
            raise unknown_name("There is no group", outer, groups)
    raise TooLargeError(f"Groups may be nested {MAX_GROUP_DEPTH} deep, and {name} would be deeper.")


def _check_new_name(groups: Groups, name: str) -> None:
    check_label(name, "A group's name")
    if name in groups:
        raise StudioError(f"There is already a group called {name}.")


def _renamed(model: Network, new_names: Mapping[str, str]) -> Network:
    return _with_groups(model, model.diagram.groups.renamed(new_names))


def _with_groups(model: Network, groups: Groups) -> Network:
    return replace(model, diagram=replace(model.diagram, groups=groups))
