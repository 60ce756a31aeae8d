"""Named groups of nodes, which nest and can be folded into one box. They change no number."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from pgmstudio.engine.core.errors import unknown_name

#: The most groups that may lie one inside another.
MAX_GROUP_DEPTH = 20


@dataclass(frozen=True)
class Group:
    """One group. It has no position, because it is drawn wherever its members are."""

    #: The variables that are directly in it, without those of the groups inside it.
    members: tuple[str, ...] = ()
    #: The group that it lies in, or "".
    parent: str = ""
    folded: bool = False
    colour: str = ""
    description: str = ""


class Groups(Mapping[str, Group]):
    """A diagram's groups by name. They form a forest, and a variable is directly in at most one.

    Where a group's name is expected or returned, "" stands for the diagram itself.
    """

    def __init__(self, groups: Mapping[str, Group] | None = None) -> None:
        self._groups = dict(groups or {})

    @classmethod
    def of(cls, groups: Mapping[str, Group], owners: Mapping[str, str]) -> "Groups":
        """Return those of the groups that ``{variable: group}`` gives members, with these."""
        members: dict[str, list[str]] = {name: [] for name in ("", *groups)}
        for member, name in owners.items():
            members[name].append(member)
        filled = {name: replace(groups[name], members=tuple(members[name])) for name in groups}
        return cls(filled).without_empty()

    def __getitem__(self, name: str) -> Group:
        return self._groups[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._groups)

    def __len__(self) -> int:
        return len(self._groups)

    def __repr__(self) -> str:
        return f"Groups({self._groups})"

    def named(self, name: str) -> Group:
        """Return the group of this name, or raise if there is none."""
        if name not in self._groups:
            raise unknown_name("There is no group", name, self._groups)
        return self._groups[name]

    @cached_property
    def owners(self) -> dict[str, str]:
        """The group that each grouped variable is directly in."""
        return {member: name for name, group in self.items() for member in group.members}

    @cached_property
    def children(self) -> dict[str, list[str]]:
        """The groups that lie directly in each group."""
        children: dict[str, list[str]] = {name: [] for name in ("", *self)}
        for name, group in self.items():
            children[group.parent].append(name)
        return children

    def path(self, name: str) -> list[str]:
        """Return the groups from the outermost down to this one."""
        path = []
        while name:
            path.append(name)
            name = self[name].parent
        return path[::-1]

    def around(self, variable: str) -> list[str]:
        """Return the groups that hold a variable, from the outermost to the innermost."""
        return self.path(self.owners.get(variable, ""))

    def inside(self, name: str = "") -> list[str]:
        """Return the groups at any depth inside this one, each before those that it holds."""
        return [inner for child in self.children[name] for inner in (child, *self.inside(child))]

    def own_variables(self, name: str, variables: Iterable[str]) -> list[str]:
        """Return those directly in a group. For "", those of ``variables`` that are in none."""
        if name:
            return list(self[name].members)
        return [variable for variable in variables if variable not in self.owners]

    def variables(self, name: str) -> list[str]:
        """Return the variables at any depth inside a group."""
        members = list(self.named(name).members)
        return members + [member for inner in self.inside(name) for member in self[inner].members]

    def folded_into(self, name: str) -> str:
        """Return the outermost folded group among this one and those around it, or ""."""
        return next((outer for outer in self.path(name) if self[outer].folded), "")

    @cached_property
    def folded_away(self) -> dict[str, str]:
        """For each variable in a folded group, the group whose box stands for it."""
        boxes = {name: self.folded_into(name) for name in self}
        return {member: boxes[name] for member, name in self.owners.items() if boxes[name]}

    def changed(self, names: Iterable[str], **fields: object) -> "Groups":
        """Return the groups with some fields of :class:`Group` set in those that are named."""
        changes = {name: replace(self.named(name), **fields) for name in names}  # type: ignore[arg-type]
        return Groups({**self, **changes})

    def with_members(self, new_names: Mapping[str, str]) -> "Groups":
        """Rename the members, and drop those that are not keys. Groups may be left empty."""
        groups = {}
        for name, group in self.items():
            members = tuple(new_names[member] for member in group.members if member in new_names)
            groups[name] = replace(group, members=members)
        return Groups(groups)

    def repeated(self, rename: Callable[[str, int], str], steps: int) -> "Groups":
        """Return a copy of the groups for each step from 1, with groups and members renamed."""
        if not self:
            return self
        copies: dict[str, Group] = {}
        for step in range(1, steps + 1):
            groups = self.with_members({member: rename(member, step) for member in self.owners})
            copies.update(groups.renamed({name: rename(name, step) for name in self}))
        return Groups(copies)

    def renamed(self, new_names: Mapping[str, str]) -> "Groups":
        """Rename the groups. One that is not a key is dissolved into the group around it."""

        def heir(name: str) -> str:
            kept = [outer for outer in self.path(name) if outer in new_names]
            return new_names[kept[-1]] if kept else ""

        members: dict[str, list[str]] = {name: [] for name in ("", *new_names.values())}
        for name, group in self.items():
            members[heir(name)] += group.members
        return Groups(
            {
                new: replace(self[old], members=tuple(members[new]), parent=heir(self[old].parent))
                for old, new in new_names.items()
            }
        )

    def without_empty(self) -> "Groups":
        """Drop the groups that hold no variable at any depth."""
        used = {outer for name in self if self[name].members for outer in self.path(name)}
        return Groups({name: group for name, group in self.items() if name in used})
