"""The one exception that bad input raises."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Something that the user gave is wrong. The message names the cause and the fix."""


def unknown(kind: str, name: object, known: Iterable[str], otherwise: str = "") -> InputError:
    """The error for a name that is not among the `known` ones."""
    choices = list(dict.fromkeys(known))
    by_folded = {choice.lower(): choice for choice in choices}
    close = get_close_matches(str(name).lower(), by_folded, n=1)
    guess = f" Did you mean '{by_folded[close[0]]}'?" if close else ""
    listed = ", ".join(choices[:40]) + (", ..." if len(choices) > 40 else "")
    return InputError(f"Unknown {kind} '{name}'.{guess} Choose from: {listed}{otherwise}.")


def require_choice(kind: str, name: object, known: Iterable[str]) -> None:
    """Refuse a name that is not among the `known` ones."""
    choices = list(known)
    if name not in choices:
        raise unknown(kind, name, choices)
