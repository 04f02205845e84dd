"""A text file as pieces of UTF-8 that each end with a whole record."""

import bz2
import codecs
import gzip
import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self

import numpy as np

from eigenlens.errors import InputError

# A million columns of 17-digit numbers need 25 MB.
MAX_LINE_BYTES = 64 * 2**20
# The first accent of one real file came after 129 KB.
_ENCODING_SAMPLE = 4 * 2**20
# The flags for so many bytes stay in the cache until they are counted.
_CACHED_BYTES = 2**19
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_COMPRESSIONS: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh91AY": bz2, b"\xfd7zXZ": lzma}


@dataclass(frozen=True)
class TextFile:
    """A text file, perhaps compressed, and its encoding."""

    path: Path
    name: str
    encoding: str

    @classmethod
    def open(cls, path: Path, name: str, encoding: str | None) -> Self:
        if encoding is None:
            from charset_normalizer import from_bytes

            with _unpacked(path, name) as (stream, _):
                sample = stream.read(_ENCODING_SAMPLE)
            if len(sample) == _ENCODING_SAMPLE:
                # Cut at a line end, and at an even length for the sake of UTF-16.
                sample = sample[: (max(sample.rfind(b"\n"), sample.rfind(b"\r")) + 1) // 2 * 2]
            # By default it rejects text that looks unlike prose, as a table with "°C" in it does.
            match = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=100).best()
            if match is None:
                raise not_text(name, "UTF-8, UTF-16 or Windows-1252")
            encoding = match.encoding
        try:
            "".encode(encoding)
            return cls(path, name, codecs.lookup(encoding).name)
        except LookupError:
            raise InputError(
                f'--encoding "{encoding}" is not known.\nTry utf-8, utf-16, cp1252 or shift_jis.'
            ) from None

    def pieces(self, size: int) -> Iterator[tuple[bytes, float]]:
        """Yield pieces of about `size` bytes and the share read so far, which is 1 only at last."""
        decoder = codecs.getincrementaldecoder(self.encoding)()
        total, rest = self.path.stat().st_size, b""
        with _unpacked(self.path, self.name) as (stream, raw):
            while data := _read_lines(stream, max(size, len(rest)), packed=stream is not raw):
                last = not stream.peek(1)
                if self.encoding != "utf-8":
                    with self.decoding():
                        data = decoder.decode(data, final=last).encode()
                data = rest + data
                end = len(data) if last else last_record_end(data, len(data))
                rest = data[end:]
                if len(data) > MAX_LINE_BYTES and _longest_line(data) > MAX_LINE_BYTES:
                    raise InputError(
                        f"{self.name} has a line longer than the limit of "
                        f"{MAX_LINE_BYTES >> 20} MB.\nCheck that it is a table, or save it as .npy."
                    )
                if end:
                    yield data[:end], 1.0 if last else min(raw.tell() / total, 0.999)

    @contextmanager
    def decoding(self) -> Iterator[None]:
        """Turn a failure to decode into an error that names the option."""
        try:
            yield
        except UnicodeError as error:
            raise not_text(self.name, self.encoding) from error


def count_byte(data: bytes | memoryview, byte: str) -> int:
    """Like `bytes.count`, but other threads run meanwhile."""
    chars = np.frombuffer(data, np.uint8)
    parts = (chars[at : at + _CACHED_BYTES] for at in range(0, len(chars), _CACHED_BYTES))
    return sum(int(np.count_nonzero(part == ord(byte))) for part in parts)


def last_record_end(data: bytes, stop: int) -> int:
    """Return the offset after the last line end before `stop` and outside quotes, or else 0."""

    def line_start(at: int) -> int:
        # A CR just before `at` may be half of a CRLF.
        newline = data.rfind(b"\n", 0, at)
        return max(newline, data.rfind(b"\r", newline + 1, max(at - 1, 0))) + 1

    end = last = line_start(stop)
    if b'"' in data:
        quotes = count_byte(memoryview(data)[:end], '"')
        while quotes % 2:
            before = line_start(data.rfind(b'"', 0, end) + 1)
            quotes, end = quotes - data.count(b'"', before, end), before
    # A quote that never closes is an inch mark, or an error that the parser will report.
    return end or last


def _read_lines(stream: IO[bytes], size: int, packed: bool) -> bytes:
    """Read on to a line end nearby. That mostly ends a record, so the piece need not be cut."""
    if packed:
        return stream.read(size) + stream.readline(size // 8)
    # Looking ahead spares the copy that joining two reads would make.
    start = stream.tell()
    stream.seek(start + size)
    size += len(stream.readline(size // 8))
    stream.seek(start)
    return stream.read(size)


def _longest_line(data: bytes) -> int:
    return max(map(len, data.splitlines()))


@contextmanager
def _unpacked(path: Path, name: str) -> Iterator[tuple[Any, IO[bytes]]]:
    """Yield the content of a file, and the file itself, whose position tells the progress."""
    with path.open("rb") as raw:
        start = raw.peek(8)
        codec = next((c for magic, c in _COMPRESSIONS.items() if start.startswith(magic)), None)
        try:
            yield codec.open(raw) if codec else raw, raw
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            raise InputError(f"{name} is damaged: {error}.\nCopy or download it again.") from error


def not_text(name: str, encoding: str) -> InputError:
    """Return the error for bytes that are not text."""
    return InputError(
        f"{name} is not text in {encoding}.\n"
        "If it is a table, name its encoding with --encoding, such as utf-16-le or shift_jis."
    )
