"""Language codes, as users type them."""

from slu_port.core.errors import SettingsError


def language_tag(code: str) -> str:
    """The standard BCP 47 form of a code: `spa` gives `es`, and `pt_br` gives `pt-BR`."""
    import langcodes

    if not langcodes.tag_is_valid(code):
        raise SettingsError(f"{code!r} is not a language code; use one such as fr, es or pt-BR")
    return langcodes.standardize_tag(code)


def base_language(code: str) -> str:
    """A code's language without its region or script: `es-ES` gives `es`."""
    return language_tag(code).partition("-")[0]
