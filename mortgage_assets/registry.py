"""One list for each interface, found in the folders of its package."""

import importlib
import pkgutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any, Generic, Protocol, TypeVar


class Named(Protocol):
    @property
    def name(self) -> str: ...


Member = TypeVar("Member", bound=Named)
Value = TypeVar("Value")
_DERIVED: list[Any] = []


def derived(function: Callable[[], Value]) -> Callable[[], Value]:
    """Cache something that follows from the registries, until one of them changes."""
    cached = cache(function)
    _DERIVED.append(cached)
    return cached


def _forget_derived() -> None:
    for cached in _DERIVED:
        cached.cache_clear()


class Registry(Mapping[str, Member], Generic[Member]):
    """The members that a package's folders declare, by name.

    Args:
        package: Each of its folders is imported on first use, so a folder's `__init__` imports nothing heavy.
        attribute: The name under which a folder lists its members.
    """

    def __init__(self, package: str, attribute: str) -> None:
        self._package, self._attribute = package, attribute
        self._added: list[Member] = []
        self._members = derived(self._discover)

    def _discover(self) -> dict[str, Member]:
        members: list[Member] = []
        for folder in pkgutil.iter_modules(importlib.import_module(self._package).__path__):
            if folder.ispkg:
                members += getattr(importlib.import_module(f"{self._package}.{folder.name}"), self._attribute, ())
        return {member.name: member for member in [*members, *self._added]}

    @contextmanager
    def including(self, member: Member) -> Iterator[None]:
        """Add a member that is defined outside the package, for the length of a `with` block."""
        self._added.append(member)
        _forget_derived()
        try:
            yield
        finally:
            self._added.remove(member)
            _forget_derived()

    def __getitem__(self, name: str) -> Member:
        return self._members()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._members())

    def __len__(self) -> int:
        return len(self._members())
