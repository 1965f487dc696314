"""Telling whether a file holds a secret.

`is_free_of_secrets` lets a file be copied, so it passes only what it knows. `seems_secret` goes by
the look of a password and can miss one, so it never decides that a file belongs to a project.
"""

import re
from collections.abc import Mapping

import yaml

from slu_port.formats.yaml_nodes import Node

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
_FLAG = rf"({_VARIABLE}|(?i:true|false|null))?"
_ANY_OTHER = "*"
_IN_ENDPOINTS = {_ANY_OTHER: _FLAG} | dict.fromkeys(("url", "host", "endpoint"), _ADDRESS)
_IN_ENDPOINTS |= dict.fromkeys(
    (
        *("type", "dialect", "port", "db", "login_db", "username", "auth_source", "key_prefix"),
        *("use_ssl", "record_exp", "queue", "queues", "topic", "client_id", "security_protocol"),
        *("wait_time_between_pulls", "enable_selective_domain", "actions_module", "service_name"),
        *("id", "provider", "model"),
    ),
    _NAME,
)
_IN_CONFIGS = _IN_ENDPOINTS | {_ANY_OTHER: rf"{_FLAG}|\d{{1,3}}(\.\d+)?"}
_IN_CONFIGS |= dict.fromkeys(
    ("name", "recipe", "assistant_id", "language", "locale", "analyzer", "dimensions"), _NAME
)


def is_free_of_secrets(
    node: Node, key: str = "", allowed: Mapping[str, str] = _IN_ENDPOINTS
) -> bool:
    """Whether each of Rasa's endpoint settings is a variable, or of a kind that is never secret."""
    if isinstance(node.node, yaml.MappingNode):
        return all(is_free_of_secrets(value, key, allowed) for key, value in node.fields().items())
    if isinstance(node.node, yaml.SequenceNode):
        return all(is_free_of_secrets(item, key, allowed) for item in node.items())
    return re.fullmatch(allowed.get(key, allowed[_ANY_OTHER]), node.text()) is not None


def is_plain_config(sections: Mapping[str, Node]) -> bool:
    """The same for a config, which is copied in any case and is full of small numbers."""
    return all(is_free_of_secrets(node, key, _IN_CONFIGS) for key, node in sections.items())


def seems_secret(name: str, text: str) -> bool:
    """Whether a password or a key seems to be written out in a file."""
    assigned = _IN_CODE if name.endswith(".py") else _IN_SETTINGS
    return bool(_IN_ADDRESS.search(text) or assigned.search(text))
