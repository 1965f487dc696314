"""Telling whether a file holds a secret.

`is_free_of_secrets` lets a file be copied, so it passes only what it knows. `seems_secret` goes by
the look of a password and can miss one, so it never decides that a file belongs to a project.
"""

import re

import yaml

from slu_port.formats.yaml_nodes import Node, top_fields

_WORDS = r"pass(w(or)?d|phrase)?|pwd|secret|(?<!oov_)token|(api|access|private).?key|authorization"
_IN_ADDRESS = re.compile(r"://[^\s/:@]*:[^\s/@${]+@")
_ASSIGNED = rf"""(?i)({_WORDS})(_key)?["'\]]*[ \t]*[:=][ \t]*"""
_IN_CODE = re.compile(_ASSIGNED + r"""["'][^\s"'$<{]""")
_IN_SETTINGS = re.compile(_ASSIGNED + r"""["']?(?!null|true|false)[^\s"'$<{\[]""")

_VARIABLE = r"\$\{\w+\}"
_NAME = rf"([\w.-]|{_VARIABLE})*"
# A token may be any part of a path, so only the paths of Rasa's own servers pass.
_ADDRESS = (
    rf"([\w+]+://({_NAME}:{_VARIABLE}@)?)?{_NAME}(:(\d{{1,5}}|{_VARIABLE}))?"
    rf"(/(webhook|nlg|\d{{1,2}}|{_VARIABLE}))*/?"
)
_ANYWHERE = rf"({_VARIABLE}|(?i:true|false|null)|\d{{1,3}}(\.\d+)?)?"
_PLAIN_SETTINGS = dict.fromkeys(("url", "host", "endpoint"), _ADDRESS) | dict.fromkeys(
    (
        *("type", "dialect", "port", "db", "login_db", "username", "auth_source", "key_prefix"),
        *("use_ssl", "record_exp", "queue", "queues", "topic", "client_id", "security_protocol"),
        *("wait_time_between_pulls", "enable_selective_domain", "actions_module", "service_name"),
        *("id", "provider", "model", "name", "recipe", "assistant_id", "language", "locale"),
        *("analyzer", "dimensions"),
    ),
    _NAME,
)


def is_free_of_secrets(text: str, place: str) -> bool:
    """Whether each of Rasa's settings in a file is a variable, or of a kind that is no secret."""
    is_plain = all(_is_plain(node, key) for key, node in top_fields(text, place).items())
    return is_plain and not seems_secret(place, text)  # a small number may be a password


def _is_plain(node: Node, key: str) -> bool:
    if isinstance(node.node, yaml.MappingNode):
        return all(_is_plain(value, key) for key, value in node.fields().items())
    if isinstance(node.node, yaml.SequenceNode):
        return all(_is_plain(item, key) for item in node.items())
    allowed = _PLAIN_SETTINGS.get(key, _ANYWHERE)
    return re.fullmatch(allowed, node.text()) is not None


def seems_secret(name: str, text: str) -> bool:
    """Whether a password or a key seems to be written out in a file."""
    assigned = _IN_CODE if name.endswith(".py") else _IN_SETTINGS
    return bool(_IN_ADDRESS.search(text) or assigned.search(text))
