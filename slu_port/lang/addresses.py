"""Patterns for e-mail addresses and URLs, to be compiled with `regex.V1`.

An address ends where a script without spaces begins, as in `请发到ana@example.com谢谢`.
A part of a URL may be in such a script from its start, as in `https://ja.wikipedia.org/wiki/東京`.
"""

from slu_port.lang.tokens import UNSPACED

_UNSPACED = rf"{UNSPACED}\p{{Hangul}}"  # Korean joins its particles to the word before
WORD_CHARACTER = rf"[\w--[{_UNSPACED}]]"
NAME_PART = rf"[{WORD_CHARACTER}-]++"
"""What stands between the dots of a host's or a file's name."""
_IN_URL = rf"[^\s<>\"()\[\]`*，。、！？（）「」{_UNSPACED}]"
_UNSPACED_PART = rf"(?<=[/=#]|www\.)[\w&&[{_UNSPACED}]]++"
URL_TAIL = rf"(?:{_IN_URL}|{_UNSPACED_PART}|\({_IN_URL}*+\))+(?<![.,;:!?'’”»…])"
URL = rf"(?<!{WORD_CHARACTER})(?i:[a-z]{{2,10}}://|www\.|mailto:|tel:(?=[+\d])){URL_TAIL}"
_IN_MAILBOX = rf"[{WORD_CHARACTER}.%+-]"
EMAIL = rf"(?<!{_IN_MAILBOX}){_IN_MAILBOX}++@{NAME_PART}(?:\.{NAME_PART})*+"
