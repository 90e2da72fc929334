"""What is wrong: the exception that bad input raises, and the problems that a finished run may have."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Something that the user gave is wrong. The message names the cause and the fix."""


class DoubleCounting(InputError):
    """Two parts of a run hold the same measurements."""


class HasOutliers(InputError):
    """Some rows of a table are far from a smooth fit through the others."""


class Outdated(InputError):
    """Saved work was made with another input, or with code or data that have changed since.

    `cause` is the message without its advice, for a caller that has other advice to give.
    """

    def __init__(self, message: str, cause: str = ""):
        super().__init__(message)
        self.cause = cause or message


class Problem(str):
    """A sentence, with advice, that gives one reason not to quote a result.

    Attributes:
        code: Its kind, such as 'not_converged', for a program to test.
        mark: The same in a few words, for a figure.
    """

    code: str
    mark: str

    def __new__(cls, code: str, sentence: str, mark: str = "") -> "Problem":
        problem = super().__new__(cls, sentence)
        problem.code, problem.mark = code, mark or code.replace("_", " ")
        return problem

    def __reduce__(self) -> tuple[type, tuple[str, str, str]]:
        return Problem, (self.code, str(self), self.mark)

    def reworded(self, sentence: str) -> "Problem":
        """The same problem, with its code, in other words."""
        return Problem(self.code, sentence, self.mark)


def one_line(error: BaseException) -> str:
    """An exception's message as one line. Any but an InputError is led by its type, as in `KeyError: 'H0'`."""
    text = " ".join(str(error).split())
    return text if isinstance(error, InputError) else f"{type(error).__name__}: {text}"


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
