"""The input of one cell of a grid, which must be what each of its labels says."""

from collections.abc import Iterator, Mapping
from typing import Any

from ladder_likelihoods.adapter.inputs import KINDS, Info, copy_of, find_class
from ladder_likelihoods.comparisons.grid_file import Cell
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.runs.inputs import full_name, key_path, make_change, read_input

Key = tuple[str, ...]
_ABSENT = object()
_STARTING_POINTS = ("ref", "proposal")  # which a new prior or value removes


class CellInput:
    """The base run, with the changes of each axis made in turn. InputError if one would silently undo anything."""

    def __init__(self, cell: Cell):
        info = copy_of(cell.base)
        self._settings: list[tuple[str, Key, Any]] = []  # an axis, a key that it sets, and the value
        for axis, changes in cell.changes.items():
            paths = []
            for key, value in changes.items():
                paths.append(path := tuple(key_path(info, key)))
                before = _at(info, path)
                make_change(info, key, copy_of(value))
                self.require_labels_hold(info, f"the axis {axis}")
                _require_nothing_dropped(path, before, info, axis)
            self._settings += [(axis, *leaf) for path in paths for leaf in _leaves(path, _at(info, path))]
        self.info = read_input(info)[1]

    def require_labels_hold(self, info: Info, culprit: str) -> None:
        """Refuse an input in which something that an axis has set no longer holds."""
        for axis, key, value in self._settings:
            now = _at(info, key)
            holds = now is not _ABSENT if value == {} else now is value or repr(now) == repr(value)
            if not holds:
                raise InputError(
                    f"The axis {axis} sets {_dotted(key)}, and {culprit} undoes that, so the row would not be what its "
                    "label says. Set each option in one place, by its own dotted key."
                )


def _require_nothing_dropped(path: Key, before: Any, info: Info, axis: str) -> None:
    """A block takes the place of the one that was there, which is seldom meant if that had more in it."""
    after = _at(info, path)
    if not (isinstance(before, Mapping) and isinstance(after, Mapping)):
        return
    dropped = [name for name in before if name not in after and full_name(name) not in after]
    if len(path) == 2 and path[0] in KINDS:
        cls = find_class(path[1], path[0], before)
        defaults = cls.get_defaults() if cls and dropped else {}
        dropped = [name for name in dropped if repr(before[name]) not in (repr(defaults.get(name)), "None")]
    elif len(path) > 1 or path[0] == "sampler":  # a parameter, a prior or a sampler is one thing
        return
    if dropped and after:
        kept, lost = _dotted((*path, next(iter(after)))), _dotted((*path, dropped[0]))
        raise InputError(
            f"The axis {axis} gives all of {_dotted(path)}, which would drop {lost}. To keep that, use dotted keys, "
            f"such as {kept}. To drop it, first set {lost} to null."
        )


def _at(info: Any, key: Key) -> Any:
    for part in key:
        if not isinstance(info, Mapping) or part not in info:
            return _ABSENT
        info = info[part]
    return info


def _leaves(key: Key, value: Any) -> Iterator[tuple[Key, Any]]:
    """Each value in a block, under its whole key. {} stands for a component or block that need only be there."""
    if key[0] == "params" and key[-1] in _STARTING_POINTS and len(key) == 3:
        return
    if isinstance(value, Mapping) and value:
        for name, part in value.items():
            yield from _leaves((*key, name), part)
    else:
        yield key, {} if value is None and len(key) == 2 else value if value is _ABSENT else copy_of(value)


def _dotted(key: Key) -> str:
    return ".".join(map(str, key)).replace("ladder_likelihoods.", "")
