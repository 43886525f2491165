"""The one secret masker, for streams and texts."""

from __future__ import annotations

import base64
import json
import os
import re
from typing import Iterable, Iterator

SHORTEST_SECRET = 8  # shorter text turns up by chance, and masking it would spoil results
_MASK = b"***"
_PIECE = 12
_NO_WORD = r"[a-z][A-Z].*[A-Z]|\d[A-Za-z]|[A-Za-z]\d.*\d"
_BASE64_WIDTH, _TOKEN_WIDTH = 60, 8
_SPECIAL_TO_BASH = (r'["$`\\]', r"""[ !"$&'()*,;<>?[\\\]^`{|}]|^[#~]""")  # in double quotes, and for `printf %q`
# Armour, headings, and settings whose value is a plain word or a public address.
_FRAME = re.compile(
    r"""-----[A-Z0-9 ]+-----|\[\w+\]|"?(?![\w-]*(?i:pass|secret|key|token"?:))[\w-]+"?:"""
    r"""(?: "?(?:[a-z_.]+|v\d|https://[\w./-]+)"?,?)?"""
)


class _Spelling:
    def __init__(self, text: bytes) -> None:
        self.text = text
        self.longest = len(text)

    def is_in(self, data: bytes) -> bool:
        return self.text in data

    def replace(self, data: bytes, mask: bytes) -> bytes:
        return data.replace(self.text, mask)

    def starts_with(self, data: bytes) -> bool:
        return self.text.startswith(data)


class _Wrapped(_Spelling):
    """A token or base64, in which a line may end anywhere, if it is at least `width` long."""

    def __init__(self, text: bytes, width: int = _BASE64_WIDTH) -> None:
        super().__init__(text)
        self.longest += 2 * (len(text) // width + 1)
        self._held_from = 4 * (width == _TOKEN_WIDTH)  # or the end of many a whole line would wait for the next
        half = min(len(text), width) // 2
        self._halves = text[:half], text[half : 2 * half]  # one is unbroken, and far quicker to find than the pattern
        self._pattern = rb"(?:\r?\n)?".join(re.escape(bytes([byte])) for byte in text)

    def _may_be_in(self, data: bytes) -> bool:
        return self._halves[0] in data or self._halves[1] in data

    def is_in(self, data: bytes) -> bool:
        return self._may_be_in(data) and bool(re.search(self._pattern, data))

    def replace(self, data: bytes, mask: bytes) -> bytes:
        return re.sub(self._pattern, mask, data) if self._may_be_in(data) else data

    def starts_with(self, data: bytes) -> bool:
        bare = data.translate(None, b"\r\n")
        return self.text.startswith(bare) and (bare == data or len(bare) >= self._held_from)


class _Shortened(_Spelling):
    """What is left of a token before or after "...", as in pytest's assertions. The longest text comes first."""

    def __init__(self, texts: list[bytes]) -> None:
        super().__init__(texts[0])
        self._texts = texts

    def is_in(self, data: bytes) -> bool:
        core = self._texts[-1].strip(b".")
        return core in data and any(text in data for text in self._texts)

    def replace(self, data: bytes, mask: bytes) -> bytes:
        for text in self._texts if self.is_in(data) else ():
            data = data.replace(text, mask)
        return data

    def starts_with(self, data: bytes) -> bool:
        return any(text.startswith(data) for text in self._texts)


class Masker:
    """Masks a stream that comes in pieces. Text that may be the start of a secret waits for the next piece."""

    def __init__(self, secrets: Iterable[str]) -> None:
        whole = {secret.strip() for secret in secrets} - {""}
        plain = {text for secret in whole for text in _quoted(secret)}
        plain |= {os.fsencode(piece) for secret in whole for piece in _pieces(secret)}
        encoded = {text for secret in whole for text in _in_base64(secret)} - plain
        # The longest first, as one secret may hold another.
        shortened = [_Shortened(texts) for secret in whole for texts in _shortened(secret)]
        wrapped = [_Wrapped(secret.encode(), _TOKEN_WIDTH) for secret in whole if _is_token(secret)]
        spellings = [*map(_Spelling, plain), *map(_Wrapped, encoded), *wrapped, *shortened]
        self._spellings = sorted(spellings, key=lambda spelling: (-len(spelling.text), spelling.text))
        self._wide = [secret.encode("utf-16-le", "replace")[:-1] for secret in whole]
        self._compiled = [cut for secret in whole for cut in _as_compiled(secret)]
        self._held = [b""] * len(self._spellings)

    def feed(self, piece: bytes, *, is_last: bool = False, mask: bytes = _MASK) -> bytes:
        for index, spelling in enumerate(self._spellings):
            piece = spelling.replace(self._held[index] + piece, mask)
            cut = len(piece) if is_last else _start_of_unfinished(piece, spelling)
            piece, self._held[index] = piece[:cut], piece[cut:]
        return piece

    def finish(self) -> bytes:
        return self.feed(b"", is_last=True)

    def finds(self, blocks: Iterable[bytes]) -> bool:
        """In UTF-16 too, which a reader of results would decode, and in the pieces that a compiler leaves."""
        overlap, window = 2 * max((spelling.longest for spelling in self._spellings), default=1), b""
        for block in blocks:
            window = window[-overlap:] + block
            if any(spelling.is_in(window) for spelling in self._spellings) or any(it in window for it in self._wide):
                return True
            if b"\0" in window and any(_is_scattered(cut, window) for cut in self._compiled):
                return True
        return False


def _as_compiled(secret: str) -> list[list[bytes]]:
    """Instructions fill a string eight bytes at a time, wherever in it the secret begins."""
    token = secret.encode() if _is_token(secret) else b""
    cuts = ([token[at : at + 8] for at in range(shift, len(token) - 7, 8)] for shift in range(8))
    return [cut for cut in cuts if len(cut) > 1]


def _is_scattered(cut: list[bytes], data: bytes) -> bool:
    return all(piece in data for piece in reversed(cut)) and b"".join(cut) not in data


def _start_of_unfinished(piece: bytes, spelling: _Spelling) -> int:
    at = piece.find(spelling.text[0], max(0, len(piece) - spelling.longest + 1))
    while at >= 0 and not spelling.starts_with(piece[at:]):
        at = piece.find(spelling.text[0], at + 1)
    return at if at >= 0 else len(piece)


def _quoted(secret: str) -> set[bytes]:
    """As XML, JSON, URLs, Python and bash would write it, too. The lines of a longer secret count by themselves."""
    from html import escape

    lines = {secret, *filter(_is_telling, map(str.strip, secret.splitlines()))}
    escaped = {escape(line, quote=False) for line in lines}
    attributes = {text.replace('"', "&quot;") for text in escaped}
    apostrophes = {text.replace("'", entity) for text in attributes for entity in ("&apos;", "&#39;", "&#x27;")}
    others = {json.dumps(line)[1:-1].replace("/", slash) for line in lines for slash in ("/", r"\/")}
    others |= {text for line in lines for text in _in_urls(line)}
    others |= {repr(line)[1:-1] for line in lines} | {line.replace("'", "'\\''") for line in lines}
    others |= {re.sub(special, r"\\\g<0>", line) for line in lines for special in _SPECIAL_TO_BASH}
    others |= {re.sub("[&<>]", lambda it: f"\\u{ord(it[0]):04x}", json.dumps(line)[1:-1]) for line in lines}  # by Go
    return {os.fsencode(text) for text in lines | escaped | attributes | apostrophes | others}


def _pieces(secret: str) -> list[str]:
    """Of a token, which a program may wrap or shorten. Its start is left out, as other tokens share that."""
    pieces = [secret[-2 * _PIECE : -_PIECE], secret[-_PIECE:]] if re.fullmatch(r"[\w+/=.-]{24,}", secret) else []
    return [it for it in pieces if re.search(_NO_WORD, it)]


def _is_token(secret: str) -> bool:
    return bool(re.fullmatch(r"[!-~]{8,256}", secret) and re.search(_NO_WORD, secret))


def _shortened(secret: str) -> list[list[bytes]]:
    """Each end, down to a quarter of it. What other tokens share is shorter."""
    if not _is_token(secret):
        return []
    token, sizes = secret.encode(), range(len(secret) - 1, max(3, len(secret) // 4 - 1), -1)
    return [[token[:size] + b"..." for size in sizes], [b"..." + token[-size:] for size in sizes]]


def _is_telling(line: str) -> bool:
    """Not the frame of a key or of a credentials file, which libraries and other files have too."""
    return len(line) >= SHORTEST_SECRET and not _FRAME.fullmatch(line)


def _in_urls(secret: str) -> Iterator[str]:
    """Encoders differ in what they spare, in the case of their digits, and in how they write a space."""
    from urllib.parse import quote

    for spared in ("", "/", "!'()*", "!$&'()*+,/:;=?@#", "!$&'()*+,:;=@"):
        text = quote(os.fsencode(secret), safe=spared)
        for cased in (text, re.sub("%..", lambda code: code[0].lower(), text)):
            yield from (cased, cased.replace("%20", "+"))


def _in_base64(secret: str) -> Iterator[bytes]:
    """After any text, as in a Basic header: the characters that depend on the secret alone, for each alignment."""
    raw = os.fsencode(secret)
    for lead in range(3):
        text = base64.b64encode(bytes(lead) + raw)[-(-lead * 4 // 3) : (lead + len(raw)) * 4 // 3]
        yield from (text, text.replace(b"+", b"-").replace(b"/", b"_"))


def mask_text(text: str, secrets: Iterable[str]) -> str:
    return os.fsdecode(Masker(secrets).feed(os.fsencode(text), is_last=True))
