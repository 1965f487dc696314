"""Optional libraries, and the command that adds each."""

from importlib.util import find_spec

from slu_port.core.errors import MissingDependencyError

_SPECIAL_REMEDIES = {
    "kenlm": "use Python 3.11 or 3.12 with a C++ compiler, and run: pip install kenlm",
    "pynini": "run: conda install -c conda-forge pynini",
}


def installed(*modules: str) -> bool:
    """Whether all of these top-level modules can be imported."""
    return all(find_spec(module) is not None for module in modules)


def require(*modules: str, purpose: str, extra: str | None = None) -> None:
    """Call this before a late import, so that a missing library names its remedy."""
    for module in modules:
        if not installed(module):
            remedy = _SPECIAL_REMEDIES.get(
                module, f'in the slu_port folder, run: pip install ".[{extra}]"'
            )
            raise MissingDependencyError(
                f"{purpose} needs {module}, which is not installed; {remedy}"
            )


def quiet_transformers() -> None:
    """Its notices and progress bars are meant for developers."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
