"""Optional libraries, and the command that adds each."""

import shlex
import sys
from importlib.util import find_spec

from slu_port.core.errors import MissingDependencyError

_PIP = shlex.join([sys.executable, "-m", "pip", "install"])  # a bare pip may be another Python's
_SPECIAL_REMEDIES = {
    "kenlm": f"use Python 3.11 or 3.12 with a C++ compiler, and run: {_PIP} kenlm",
    "pynini": "run: conda install -c conda-forge pynini",
}


def installed(*modules: str) -> bool:
    """Whether all of these top-level modules can be imported."""
    return all(find_spec(module) is not None for module in modules)


def extra_remedy(extra: str) -> str:
    """How to add an extra's libraries to this environment, wherever slu_port itself came from."""
    from importlib.metadata import requires

    lines = [line for line in requires("slu-port") or () if line.endswith(f'; extra == "{extra}"')]
    libraries = shlex.join(line.partition(";")[0] for line in lines)
    return f"add the {extra} extra with: {_PIP} {libraries}"


def require(*modules: str, purpose: str, extra: str | None = None) -> None:
    """Call this before a late import, so that a missing library names its remedy."""
    for module in modules:
        if not installed(module):
            remedy = _SPECIAL_REMEDIES.get(module) or extra_remedy(str(extra))
            raise MissingDependencyError(
                f"{purpose} needs {module}, which is not installed; {remedy}"
            )
