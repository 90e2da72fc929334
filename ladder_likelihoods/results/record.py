"""Cobaya's record of a run: its input with every default filled in, and the model that it describes."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from ladder_likelihoods.adapter import internals
from ladder_likelihoods.adapter.internals import Info
from ladder_likelihoods.emulator.config import Config
from ladder_likelihoods.emulator.file import load_emulator
from ladder_likelihoods.errors import InputError
from ladder_likelihoods.files import as_input
from ladder_likelihoods.parameters import Names
from ladder_likelihoods.results.root import Root

_COSMOLOGIES = re.compile(r"camb|classy|Background|Emulator", re.IGNORECASE)
_PATH_OPTIONS = (
    "model",
    "data",
    "covariance",
    "supernovae",
    "catalogue",
    "systematics",
    "measurements_file",
    "cov_file",
    "invcov_file",
    "dataset_file",
    "python_path",
)


class _TolerantLoader(yaml.SafeLoader):
    """Reads a record with None for the Python objects that it may name."""


_TolerantLoader.add_multi_constructor("", lambda loader, tag, node: None)


def plain_yaml(path: Path) -> Any:
    return yaml.load(as_input(path).read_text(encoding="utf-8"), _TolerantLoader)


class Record:
    """Relative paths in the options count from where the run was started: here, at `folder`, or above it."""

    def __init__(self, info: Info, folder: Path, model: Any = None):
        self.info, self._folder, self._model = info, folder.absolute(), model

    @classmethod
    def at(cls, root: Root, minimum: bool) -> "Record":
        info = plain_yaml(root.file(".minimize.updated.yaml" if minimum else ".updated.yaml"))
        # Cobaya's own reader also brings back the run's Python functions, if what they need can be imported.
        with suppress(Exception), internals.silence():
            info = internals.saved_record(str(root), "minimize" if minimum else None)
        return cls(info, root.folder)

    @property
    def params(self) -> dict[str, Info]:
        return self.info["params"]

    @cached_property
    def sampled(self) -> list[str]:
        return [name for name, entry in self.params.items() if "prior" in entry]

    @property
    def sampler(self) -> tuple[str, Info]:
        """Its name and options. The name is empty for a chain from `post`."""
        name, options = next(iter((self.info.get("sampler") or {"": None}).items()))
        return name, options or {}

    def blocks(self, kind: str) -> dict[str, Info]:
        """The options of each theory or each likelihood, with their paths found."""
        return {name: self._located(options or {}) for name, options in (self.info.get(kind) or {}).items()}

    def instances(self, component: str) -> list[Info]:
        """The options of each instance of one of our components."""
        blocks = self.blocks("theory") | self.blocks("likelihood")
        pattern = re.compile(rf"ladder_likelihoods.*\.{component}$")
        return [options for name, options in blocks.items() if pattern.match(_class_name(name, options))]

    def options(self, component: str) -> Info | None:
        return next(iter(self.instances(component)), None)

    @property
    def cosmologies(self) -> dict[str, Info]:
        theories = self.blocks("theory").items()
        return {name: options for name, options in theories if _COSMOLOGIES.search(_class_name(name, options))}

    @cached_property
    def emulated(self) -> Config | None:
        """What the run's emulator was built from, if it has one and its file is still there."""
        options = self.options("Emulator")
        with suppress(InputError):
            return load_emulator(options["model"]).config if options else None
        return None

    @cached_property
    def names(self) -> Names:
        built = [{"renames": self.emulated.renames, "extra_args": self.emulated.settings}] if self.emulated else []
        return Names([*self.blocks("theory").values(), *built])

    @cached_property
    def nuisance(self) -> set[str]:
        """The parameters that Cobaya's own likelihoods bring with them."""
        names: set[str] = set()
        for name, options in self.blocks("likelihood").items():
            with suppress(Exception), internals.silence():  # a user's class may not be importable here
                if "external" not in options:
                    cls = internals.component_class(name, "likelihood", options)
                    names |= (
                        set(cls.get_defaults().get("params") or ()) if cls.__module__.startswith("cobaya.") else set()
                    )
        return names

    def model(self) -> Any:
        """The run's own model, or else one built again from the record. InputError if that cannot be done."""
        if self._model is None:
            blocks = {kind: self.blocks(kind) for kind in ("theory", "likelihood")}
            self._model = self.build(blocks | {"params": self.params, "prior": self.info.get("prior") or {}})
        return self._model

    def close(self) -> None:
        if self._model is not None:
            self._model.close()

    @property
    def packages_path(self) -> str | None:
        """The run's packages folder, if that is still there."""
        packages = self._nearby(self.info.get("packages_path") or "")
        return packages if packages and Path(packages).is_dir() else None

    def build(self, blocks: Info) -> Any:
        """A model of these blocks, with the run's packages folder."""
        try:
            with internals.silence():
                extra = {"packages_path": self.packages_path} if self.packages_path else {}
                return internals.build_model(internals.with_defaults(blocks | extra))
        except Exception as error:  # a user's component may raise anything
            raise InputError(" ".join(str(error).split()).rstrip(".") + ".") from None

    def _located(self, value: Any, key: str = "") -> Any:
        if isinstance(value, Mapping):
            keys: dict[Any, Any] = {"source": "data"} if key == "catalogue" else {}
            return {name: self._located(part, str(keys.get(name, name))) for name, part in value.items()}
        if key not in _PATH_OPTIONS:
            return value
        return [self._located(part, key) for part in value] if isinstance(value, list) else self._nearby(value)

    def _nearby(self, value: Any) -> Any:
        """A name with no dot or slash is a shipped one, unless it is a file."""
        if not isinstance(value, str) or not value or Path(value).expanduser().exists():
            return value
        places = (folder / value for folder in (self._folder, *self._folder.parents))
        return next(
            (str(path) for path in places if (path.exists() if re.search("[./]", value) else path.is_file())), value
        )


def _class_name(name: str, options: Info) -> str:
    cls = options.get("external") or options.get("class")
    return f"{cls.__module__}.{cls.__name__}" if isinstance(cls, type) else str(options.get("class") or name)
