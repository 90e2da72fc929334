"""A run's data as independent pieces, and which of them another run has too."""

from collections.abc import Hashable
from typing import Any, NamedTuple

from ladder_likelihoods.arrays import checksum
from ladder_likelihoods.components.checks.double_counting import footprints_of
from ladder_likelihoods.components.likelihoods.base import GaussianLikelihood
from ladder_likelihoods.components.likelihoods.supernovae import Supernovae
from ladder_likelihoods.components.theories.ladder_distances import LadderDistances
from ladder_likelihoods.parameters import CURVE_MODE
from ladder_likelihoods.results.posterior import Posterior

# These options do not change a likelihood's value at given distances, or else its checksum sees that they do.
_IMMATERIAL = {"speed", "version", "params", "input_params", "output_params", "path", "independent_of", "source"}
_SELECTING = {"data", "columns", "z_min", "z_max", "exclude"}
# A Gaussian prior on one of these is most likely a summary of a likelihood of those types.
_SUMMARISES = {"Mb": ["Mb"], "H0": ["Mb", "H0"], "rdrag": ["CMB"]}


class Piece(NamedTuple):
    """A likelihood, the curve's supernovae, or a prior that is a measurement. Equal `key`s mean the same data."""

    name: str
    key: Hashable
    component: Any = None
    parameters: tuple[str, ...] = ()  # those whose Gaussian priors it is
    column: str = ""  # of its -2 ln L, or of an external prior's -ln p
    kinds: frozenset[str] = frozenset()

    @property
    def is_gaussian(self) -> bool:
        return bool(self.parameters) or isinstance(self.component, GaussianLikelihood)


def pieces_of(posterior: Posterior) -> list[Piece]:
    record = posterior.record
    model, options = record.model(), record.blocks("likelihood")
    pieces = [_likelihood(name, like, options[name]) for name, like in model.likelihood.items() if name != "one"]
    modes = tuple(filter(CURVE_MODE.fullmatch, record.sampled))
    for theory in model.theory.values():
        if isinstance(theory, LadderDistances):
            pieces.append(Piece("the curve", ("curve", theory.subsample.curve.checksum), theory, modes))
    for name, pdf in zip(record.sampled, model.prior.pdf, strict=True):
        if pdf.dist.name == "norm" and name not in modes:
            standard = record.names.standard(name)
            kinds = frozenset(_SUMMARISES.get(standard, ()))
            pieces.append(Piece(f"the prior on {name}", (standard, pdf.mean(), pdf.std()), None, (name,), "", kinds))
    for name, function in (record.info.get("prior") or {}).items():
        # One that only cuts, such as w0 + wa < 0, belongs to the model.
        if (column := f"minuslogprior__{name}") in posterior.varied:
            pieces.append(Piece(f"the prior {name}", ("prior", repr(function)), column=column))
    return pieces


def _likelihood(name: str, like: Any, options: dict[str, Any]) -> Piece:
    key: Hashable
    if isinstance(like, GaussianLikelihood):
        key = like.content.checksum, checksum(like.gaussian.target.astype("float32"))
    else:
        ignored = _IMMATERIAL | (_SELECTING if options.get("checksum") else set())
        key = type(like).__qualname__, repr(sorted((key, options[key]) for key in options.keys() - ignored))
    return Piece(name.removeprefix("ladder_likelihoods."), key, like, (), f"chi2__{name}", frozenset(like.type_list))


def have_same_data(one: Posterior, other: Posterior) -> bool:
    """A Gaussian prior on a parameter that the other run does not vary belongs to the model."""

    def keys(posterior: Posterior, beside: Posterior) -> set[Hashable]:
        pieces = pieces_of(posterior)
        return {_data_of(piece) for piece in pieces if piece.component or piece.column or _varies(beside, piece)}

    return keys(one, other) == keys(other, one)


def _data_of(piece: Piece) -> Hashable:
    """Offsets change the form in which supernovae are compressed, but they belong to the model."""
    if isinstance(like := piece.component, Supernovae):
        return like.content.checksum, checksum(like.subsample.curve.trained_z), like.use_abs_mag
    return piece.key


def _varies(posterior: Posterior, prior: Piece) -> bool:
    (name,) = prior.parameters
    return bool(posterior.column(name) or posterior.record.names.among(posterior.record.sampled, name))


def may_overlap(one: Piece, other: Piece) -> bool:
    """Whether two pieces that are not the same may still rest on some of the same measurements."""
    if one.component is None and other.component is None:
        return False
    first, second = (footprints_of(piece.component) if piece.component else [] for piece in (one, other))
    if first and second:
        return any(mine.overlap(theirs) or theirs.overlap(mine) for mine in first for theirs in second)
    return one.name == other.name or bool(one.kinds & other.kinds)
