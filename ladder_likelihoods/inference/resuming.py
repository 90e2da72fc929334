"""The rule for saved work, as it applies to the chains that a run is about to continue."""

from collections.abc import Iterator
from contextlib import contextmanager

from ladder_likelihoods.adapter.inputs import Info, changed_keys
from ladder_likelihoods.adapter.model import ModelView
from ladder_likelihoods.errors import Outdated
from ladder_likelihoods.files import protecting_inputs
from ladder_likelihoods.inference.findings import Findings, checks_of_run
from ladder_likelihoods.inference.reproduction import require_reproduced
from ladder_likelihoods.run_files import Root, read_chain


def require_same_input(saved: Info, updated: Info) -> None:
    """Raise Outdated, with the keys, if the record of a run and a new input may describe different posteriors."""
    if keys := changed_keys(saved, updated):
        listed = ", ".join(key.removesuffix(".checksum") for key in keys[:5])
        what = (
            "Under the same input, a model or a data file" if all(".checksum" in key for key in keys) else "The input"
        )
        raise Outdated(f"{what} has changed since these chains were made, in {listed}.")


@protecting_inputs()  # so that the chains, which the run goes on to write, do not stay among its inputs
def require_same_model(model: ModelView, root: Root) -> None:
    """Raise Outdated, with the cause, unless the model reproduces the chains at this root."""
    tables, findings = list(map(read_chain, root.chains())), Findings.of_checkpoint(root.checkpoint())
    if checks := checks_of_run(tables, model.sampled, findings):
        require_reproduced(model, checks)


@contextmanager
def refusing_to_resume(root: Root | None) -> Iterator[None]:
    """Adds what to do to an Outdated, once."""
    try:
        yield
    except Outdated as error:
        raise Outdated(
            f"{error.cause} So {root} cannot be continued. Undo the change, and repeat any --set; or start anew with "
            "--force or -o.",
            error.cause,
        ) from None
