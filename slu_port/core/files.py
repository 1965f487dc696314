"""Reading text as people save it, and writing so that a failure leaves the old file whole."""

import os
import platform
import re
import secrets
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from slu_port.core.errors import CorpusError, OutputError

StrPath = str | os.PathLike[str]

# What spreadsheets and editors save. Offered all, chardet picks exotic ones for short files.
_ENCODINGS = [
    *("utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp874", "cp932", "cp949"),
    *("gb18030", "big5hkscs", "euc_jis_2004", "koi8-r", "koi8-u", "mac-roman", "mac-cyrillic"),
    *(f"cp{page}" for page in (437, 850, 852, 857, 866, *range(1250, 1258))),
    *(f"iso8859-{part}" for part in (2, 5, 6, 7)),
]
_CLEAR_LEAD = 0.07
"""How far chardet's confidence in a reading must be above its confidence in any other."""
DAMAGED_TEXT = "not text in a known encoding; save it as UTF-8"


def read_bytes(path: StrPath) -> bytes:
    """A user's file, or an error that names it."""
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise CorpusError(f"{path}: {error.strerror}; check the path") from None


def text_encoding(data: bytes) -> str:
    """UTF-8, unless these bytes are not that and chardet is sure of what they are.

    A file in doubt is therefore refused at its first byte that is not UTF-8.
    """
    with suppress(UnicodeError):
        if "\0" not in data.decode():
            return "utf-8-sig"
    import chardet
    from ftfy.badness import is_bad

    if b"\0" not in data:  # only UTF-16 and 32 have zeros; elsewhere, ASCII cells tell nothing
        cells = re.split(rb'[\n\t,;"()]', data)
        data = b" ".join(cell for cell in cells if not cell.isascii()) + b"\n"
    guesses = chardet.detect_all(
        data, ignore_threshold=True, include_encodings=_ENCODINGS, no_match_encoding=None
    )
    floor = guesses[0]["confidence"] - _CLEAR_LEAD
    likely = [guess["encoding"] or "utf-8-sig" for guess in guesses if guess["confidence"] > floor]
    reading, *rivals = {data.decode(encoding, "replace") for encoding in likely}
    # chardet can be sure of a code page for UTF-8 with a stray byte, which then reads as Ã©.
    return likely[0] if floor > 0 and not rivals and not is_bad(reading) else "utf-8-sig"


def decode_text(data: bytes, place: str) -> str:
    """Text in any usual encoding, with every line ending in a plain line feed."""
    try:
        text = data.decode(text_encoding(data), "surrogateescape")
    except UnicodeError:
        raise CorpusError(f"{place}: {DAMAGED_TEXT}") from None
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    check_decoded(text, place)
    return text


def check_decoded(text: str, place: str, first_line: int = 1) -> None:
    """Refuse text in which `surrogateescape` left a byte that its encoding does not have."""
    try:
        text.encode()
        stray = text.find("\0")
    except UnicodeEncodeError as error:
        stray = error.start
    if stray >= 0:
        *lines, before = text[:stray].split("\n")
        which = f"the byte after {before[-20:]!r}" if before else "the line's first byte"
        raise CorpusError(
            f"{place}:{first_line + len(lines)}: {which} is not UTF-8, and no other encoding is "
            "certain; save it as UTF-8 (Excel calls that CSV UTF-8), or if it is UTF-8 already, "
            "type that character again"
        )


def read_text(path: StrPath) -> str:
    """A user's text file; see `decode_text`."""
    return decode_text(read_bytes(path), str(path))


def read_lines(path: StrPath) -> list[str]:
    """A text file's lines. Unlike `str.splitlines`, only a line ending ends a line."""
    text = read_text(path)
    return text.removesuffix("\n").split("\n") if text else []


def check_not_input(out: StrPath, *inputs: object) -> None:
    """Refuse to write over an input, or a file in an input folder. Only paths count as inputs."""
    target = Path(out).resolve()
    paths = [Path(each).resolve() for each in inputs if isinstance(each, str | os.PathLike)]
    if target.exists() and any(map(target.is_relative_to, paths)):
        raise OutputError(f"{out}: this is an input, and would be lost; name another file")


def scratch_beside(path: Path) -> Path:
    """An unused hidden name on the same disk as `path`, so that a rename is atomic.

    The name tells whose it is, so that what a killed process left for `path` is removed here.
    """
    start = f".{zlib.crc32(os.fsencode(f'{platform.node()}/{path.name}')):08x}-"
    for left in path.parent.glob(f"{start}*-*.tmp*"):
        _remove_if_abandoned(left)
    return path.with_name(f"{start}{os.getpid()}-{secrets.token_hex(4)}.tmp{path.suffix}")


def _remove_if_abandoned(scratch: Path) -> None:
    import psutil

    with suppress(OSError, ValueError):
        if not psutil.pid_exists(int(scratch.name.split("-")[1])):
            shutil.rmtree(scratch) if scratch.is_dir() else scratch.unlink()


@contextmanager
def writing(path: StrPath) -> Iterator[None]:
    """Turn a failure to write `path` into a message."""
    try:
        yield
    except OSError as error:
        raise OutputError(
            f"{path}: cannot write: {error.strerror or error}; free space or choose another path"
        ) from None


@contextmanager
def atomic_path(path: StrPath) -> Iterator[Path]:
    """Yield a scratch path to write, which becomes `path` only if the block succeeds."""
    target = Path(path).resolve()
    with writing(path):
        if target.exists() and not target.is_file():
            raise OutputError(f"{path}: this is not a plain file; name a file to write")
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch = scratch_beside(target)
        try:
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            if target.exists():
                scratch.chmod(target.stat().st_mode)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)


def write_file(path: StrPath, content: str | bytes) -> None:
    """Write a whole file atomically; text is written as UTF-8."""
    with atomic_path(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)
