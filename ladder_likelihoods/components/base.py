"""What all our Cobaya components share: errors at set-up, and a checksum that guards a resumed run."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from difflib import get_close_matches
from typing import Any

from cobaya.log import LoggedError
from cobaya.theory import Theory

from ladder_likelihoods import __version__
from ladder_likelihoods.adapter.internals import default_packages_path
from ladder_likelihoods.components.checks.double_counting import require_independent_data
from ladder_likelihoods.datasets.dataset import Footprint
from ladder_likelihoods.errors import InputError

Options = Mapping[str, Any]


class Component(Theory):
    """A component that reads its model or data once, from its options.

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
            content = self.read(vars(self))
            self._parameters(vars(self), content)
            # `post` takes a run's options as they were saved, without the defaults.
            if content is not None and vars(self).get("checksum") not in (None, content.checksum):
                raise InputError(
                    f"The model or data have changed since this run was made (checksum {content.checksum}, and "
                    f"not {self.checksum}). Restore the file, or start a new run without the `checksum` option."
                )
            self.content = content
            self._prepare(content)

    def _prepare(self, content: Any) -> None:
        raise NotImplementedError

    def initialize_with_provider(self, provider: Any) -> None:
        super().initialize_with_provider(provider)
        ours = [component for component in provider.model.components if isinstance(component, Component)]
        if self is ours[0]:
            with self._reporting():
                require_independent_data(provider.model)

    @property
    def footprint(self) -> Footprint | None:
        """Where the component's data come from. None for a theory that holds no data."""
        return self.content.footprint

    def get_version(self) -> str:
        return __version__

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise LoggedError(self.log, "%s", error) from None


def as_list(option: Any) -> list[Any]:
    """An option that takes one value or several."""
    if option is None:
        return []
    return list(option) if isinstance(option, list | tuple) else [option]


def packages_of(options: Options) -> str | None:
    """A run's own packages folder is not known until its components are built."""
    return options.get("packages_path") or default_packages_path()
