"""What all our Cobaya components share: errors at set-up, and a checksum that guards a resumed run."""

from contextlib import AbstractContextManager, suppress
from difflib import get_close_matches
from typing import Any

from cobaya.theory import Theory

from ladder_likelihoods import __version__
from ladder_likelihoods.adapter.inputs import default_packages_path
from ladder_likelihoods.adapter.logs import refusing
from ladder_likelihoods.adapter.model import ModelView
from ladder_likelihoods.components.checks.double_counting import require_independent_data
from ladder_likelihoods.datasets.footprint import Footprint
from ladder_likelihoods.declarations import Declares, Options
from ladder_likelihoods.errors import InputError, Outdated


class Component(Theory, Declares):
    """A component that reads its model or data once, from its options, and that declares what it is.

    Cobaya turns an exception during sampling into a log-likelihood of -inf, and then spins. So everything is
    checked at set-up, inside `_reporting`.
    """

    checksum: str | None
    # Cobaya resumes a chain only with the very options that it was begun with. These are newer than some chains, so
    # a run has them only if it sets them.
    _unless_set: tuple[str, ...] = ()

    @classmethod
    def read(cls, options: Options) -> Any:
        """The model or data that the options name, which has a `checksum`; or None if there is none."""
        raise NotImplementedError

    @classmethod
    def read_unchanged(cls, options: Options) -> Any:
        """As `read`, for options that may have been saved with a run, and then hold the checksum of what it read."""
        content = cls.read(options)
        if content is not None and options.get("checksum") not in (None, content.checksum):
            cause = (
                f"The model or data have changed since this run was made (checksum {content.checksum}, and "
                f"not {options['checksum']})."
            )
            raise Outdated(f"{cause} Restore the file, or start a new run without the `checksum` option.", cause)
        return content

    @classmethod
    def _parameters(cls, options: Options, content: Any) -> dict[str, Any]:
        """The parameters that the component adds to a run."""
        return {}

    @classmethod
    def get_modified_defaults(cls, defaults: dict[str, Any], input_options: Options | None = None) -> dict[str, Any]:
        options = {**defaults, **(input_options or {})}
        misspelt = [str(name) for name in options if name not in defaults]
        for name in set(cls._unless_set) - set(input_options or ()):
            if not get_close_matches(name, misspelt, cutoff=0.8):  # Cobaya suggests only those that it sees
                defaults.pop(name, None)
        # Cobaya would bury an error here inside its own; `initialize` meets it again and reports it plainly.
        with suppress(InputError):
            content = cls.read(options)
            # Cobaya compares options on --resume, but ignores versions.
            if content is not None:
                defaults["checksum"] = content.checksum
            defaults["params"] = {**(defaults.get("params") or {}), **cls._parameters(options, content)}
        return defaults

    def initialize(self) -> None:
        with self._reporting():
            content = self.read_unchanged(vars(self))
            self._parameters(vars(self), content)
            self.content = content
            self._prepare(content)

    def _prepare(self, content: Any) -> None:
        """Compute, from what `read` gave, all that does not change from step to step."""
        raise NotImplementedError

    def initialize_with_provider(self, provider: Any) -> None:
        super().initialize_with_provider(provider)
        model = ModelView.behind(provider)
        with self._reporting():
            if self is next(part.component for part in model.parts if part.is_ours):
                require_independent_data(model)
            self._join(model)

    def _join(self, model: ModelView) -> None:
        """Finish setting up, now that the whole model is known. Cobaya may call this more than once."""

    @property
    def footprint(self) -> Footprint | None:
        """Where the component's data come from. None for a theory that holds no data."""
        return self.content.footprint

    def get_version(self) -> str:
        return __version__

    def _reporting(self) -> AbstractContextManager[None]:
        return refusing(self.log)


def as_list(option: Any) -> list[Any]:
    """An option that takes one value or several."""
    if option is None:
        return []
    return list(option) if isinstance(option, list | tuple) else [option]


def packages_of(options: Options) -> str | None:
    """A run's own packages folder is not known until its components are built."""
    return options.get("packages_path") or default_packages_path()
