"""Finding sources, encoders, heads, methods and data sets, each of which is one file."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from importlib import import_module
from pkgutil import iter_modules


class Catalogue[T](Mapping[str, T]):
    """Maps the name of each module in some packages to the one object in its `__all__`.

    Listing the names imports none of the modules, so a name can be checked without torch.
    """

    def __init__(self, *packages: str) -> None:
        self._packages = packages

    @cached_property
    def _modules(self) -> dict[str, str]:
        return {
            module.name: f"{package}.{module.name}"
            for package in self._packages
            for module in iter_modules(import_module(package).__path__)
        }

    def __getitem__(self, name: str) -> T:
        module = import_module(self._modules[name])
        (entry,) = module.__all__
        return getattr(module, entry)

    def __contains__(self, name: object) -> bool:
        return name in self._modules

    def __iter__(self) -> Iterator[str]:
        return iter(self._modules)

    def __len__(self) -> int:
        return len(self._modules)
