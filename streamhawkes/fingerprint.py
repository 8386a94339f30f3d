"""What tells one version of a module's code from another."""

import re
import zlib
from functools import cache
from pathlib import Path

_ROOT = Path(__file__).parents[1]
_IMPORT = re.compile(rb"^from (streamhawkes(?:\.\w+)*) import (\([^)]*|.*)", re.MULTILINE)


@cache
def fingerprint(module: str) -> str:
    """A checksum of the sources of one of our modules, and of all ours that it imports, directly or not."""
    reached = [module]
    for name in reached:
        reached += [each for each in _read(name)[1] if each not in reached]
    return f"{zlib.crc32(b''.join(_read(name)[0] for name in reached)):08x}"


@cache
def _read(module: str) -> tuple[bytes, list[str]]:
    """A module's checksum, and the modules that it imports."""
    path = _ROOT.joinpath(*module.split("."))
    source, imported = (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_bytes(), []
    for home, names in _IMPORT.findall(source):
        inner = _members(home.decode()).intersection(re.findall(r"\w+", names.decode()))
        imported += [home.decode(), *(f"{home.decode()}.{name}" for name in sorted(inner))]
    return zlib.crc32(source).to_bytes(4), list(dict.fromkeys(imported))


@cache
def _members(package: str) -> set[str]:
    """The modules in a package, and none for a plain module."""
    return {path.stem for path in _ROOT.joinpath(*package.split(".")).glob("*.py")}
