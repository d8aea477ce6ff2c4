"""Byte and text streams over plain, gzipped or archived files, and translation of read errors."""

import codecs
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Buffer, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path, PurePath
from typing import IO, cast, override

from desktop_app.files.archives import find_parent_archive, get_member_size, open_member
from desktop_app.files.os_errors import describe_os_error
from desktop_app.model.core import limits
from desktop_app.model.core.errors import InputError, make_option_placeholder
from desktop_app.model.core.progress import check_cancellation

_BLOCK_BYTES = 1 << 20
_MAX_CHARACTER_BYTES = 4
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))
# The encodings in which Windows, Excel and mail programs save text. With all of its candidates,
# chardet takes a few Western accents for a rare Mac, DOS or ISO code page.
_DETECTED_ENCODINGS = (
    *("ascii", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp874", "koi8-r", "mac-roman"),
    *("cp932", "euc-jp", "gb18030", "big5", "cp949"),
)


def get_suffix(path: Path) -> str:
    """Return the lower-case suffix of `path`, ignoring a final ".gz"."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def wrap_read_errors(path: PurePath) -> Iterator[None]:
    """Re-raise input, decoding, gzip and OS errors as an `InputError` that names `path`."""
    try:
        try:
            yield
        except UnicodeError as error:
            raise InputError(
                f"the text is damaged or mixes encodings. If it has one, give {make_option_placeholder('encoding')}."
            ) from error
        except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile) as error:
            raise InputError("the packed file is damaged or cut short.") from error
    except InputError as error:
        error.set_file_name(path.name)
        raise
    except OSError as error:
        input_error = InputError(describe_os_error(error))
        input_error.set_file_name(str(path))
        raise input_error from error


def reject_pipe(path: Path) -> None:
    """Raise `InputError` if `path` is a pipe or other special file, which cannot be read twice."""
    if path.exists() and not path.is_file() and not path.is_dir():
        raise InputError("this is a pipe, but it has to be read twice. Save it to a file first.")


def get_container_path(path: Path) -> Path:
    """Return the file on disk that holds `path`: its zip archive, or `path` itself."""
    return find_parent_archive(path) or path


def get_file_size(path: Path) -> int:
    """Return the size of `path` in bytes. For an archive member, that is its uncompressed size."""
    archive_path = find_parent_archive(path)
    return get_member_size(archive_path, path) if archive_path else path.stat().st_size


def open_bytes(path: Path) -> IO[bytes]:
    """Open a file or archive member for binary reading, decompressing it if its suffix is ".gz"."""
    archive_path = find_parent_archive(path)
    if path.suffix.lower() == ".gz":
        return cast("IO[bytes]", gzip.open(open_member(archive_path, path) if archive_path else path))
    return open_member(archive_path, path) if archive_path else path.open("rb")


def open_utf8(path: Path, encoding: str = "") -> IO[bytes]:
    """Open the text file `path` as a stream of valid UTF-8, in which every line end is a line feed.

    `encoding` applies only if the file is not UTF-8, so that one option serves files of both kinds.
    If it is empty, the encoding is detected.
    """
    return io.BufferedReader(_Utf8Transcoder(open_bytes(path), encoding))


def open_text(path: Path, encoding: str = "") -> io.TextIOWrapper:
    """Open `path` as text. `encoding` is as for `open_utf8`."""
    return io.TextIOWrapper(open_utf8(path, encoding), "utf-8")


class _Utf8Transcoder(io.RawIOBase):
    """Converts `source` to UTF-8 with line feeds, and detects its encoding at the first block that is not ASCII.

    Detection is lazy so that a reader can enforce its limits without a scan of the whole file.
    """

    def __init__(self, source: IO[bytes], encoding: str) -> None:
        self._source = source
        self._encoding = encoding
        self._decoder: codecs.IncrementalDecoder | None = None
        self._pending = io.BytesIO()
        self._follows_carriage_return = False

    @override
    def readable(self) -> bool:
        return True

    @override
    def readinto(self, buffer: Buffer, /) -> int:
        while not (byte_count := self._pending.readinto(buffer)):
            check_cancellation()
            block = self._source.read(_BLOCK_BYTES)
            self._pending = io.BytesIO(self._translate_line_ends(self._convert_block(block)))
            if not block:
                return self._pending.readinto(buffer)
        return byte_count

    def _convert_block(self, block: bytes) -> bytes:
        if self._decoder is None:
            if block.isascii() and b"\0" not in block:
                return block
            # The block may end inside a character, which would mislead the detection.
            block += self._source.readline(_BLOCK_BYTES)
            self._decoder = codecs.getincrementaldecoder(_detect_encoding(block, self._encoding))()
        return self._decoder.decode(block, final=not block).encode()

    def _translate_line_ends(self, block: bytes) -> bytes:
        """Replace CR LF and CR with LF. A CR LF pair may span two blocks."""
        if not block:
            return block
        if self._follows_carriage_return:
            block = block.removeprefix(b"\n")
        self._follows_carriage_return = block.endswith(b"\r")
        return block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block

    @override
    def close(self) -> None:
        self._source.close()
        super().close()


@lru_cache(maxsize=2)
def _detect_encoding(block: bytes, specified_encoding: str) -> str:
    """Use only the lines of `block` that are not ASCII, since the others fit any encoding."""
    import chardet

    if b"\0" not in block:
        block = b"\n".join(line for line in block.splitlines() if not line.isascii())
    candidates = ["utf-8", "utf-8-sig", *([specified_encoding] if specified_encoding else _DETECTED_ENCODINGS)]
    try:
        encoding = chardet.detect(
            block, prefer_superset=True, include_encodings=candidates, no_match_encoding=specified_encoding or "cp1252"
        )["encoding"]
    except ValueError as error:
        raise InputError(
            f"“{specified_encoding}” is not a known {make_option_placeholder('encoding')}, such as cp1252."
        ) from error
    if encoding is None:
        raise InputError("this is not a text file.")
    return encoding


def count_characters(text: bytes) -> int:
    """Return the number of characters that start in the UTF-8 `text`."""
    return len(text if text.isascii() else text.translate(None, _CONTINUATION_BYTES))


def read_line(stream: IO[bytes], prefix_length: int = 0) -> bytes:
    """Read to the end of a line of UTF-8, of which `prefix_length` characters have been read already."""
    limit = limits.LINE_LENGTH
    line = stream.readline(limit.maximum + 1)
    if prefix_length + len(line) > limit.maximum:
        limit.check_count(prefix_length + count_characters(line))
        if not line.endswith(b"\n"):
            line += stream.readline(_MAX_CHARACTER_BYTES * limit.maximum)
            limit.check_count(prefix_length + count_characters(line))
    return line


def iter_markup_lines(path: Path, encoding: str = "") -> Iterator[str]:
    """Yield the lines of a line-based graph file, within the limits on its size and row length."""
    check_markup_size(path)
    with open_utf8(path, encoding) as stream:
        while line := read_line(stream):
            yield line.decode()


def count_markup_nodes(path: Path, node_pattern: bytes) -> int:
    """Count matches of `node_pattern`, to enforce the node limit before the file is parsed.

    The result is a lower bound: a match that spans two blocks is missed.
    """
    node_count = 0
    for block in _iter_markup_blocks(path):
        node_count += len(re.findall(node_pattern, block))
        limits.NODES.check_count(node_count)
    return node_count


def read_markup(path: Path, encoding: str = "") -> str:
    """Return the whole text of a file that cannot be streamed, after checking its size."""
    check_markup_size(path)
    with open_text(path, encoding) as stream:
        return stream.read()


def check_markup_size(path: Path) -> None:
    """Raise `InputError` if the file, compressed or decompressed, exceeds `limits.MARKUP_BYTES`."""
    for _ in _iter_markup_blocks(path):
        check_cancellation()


def _iter_markup_blocks(path: Path) -> Iterator[bytes]:
    """Yield the decompressed file in blocks, enforcing `limits.MARKUP_BYTES`."""
    limits.MARKUP_BYTES.check_count(get_file_size(path))
    with open_bytes(path) as stream:
        while block := stream.read(_BLOCK_BYTES):
            limits.MARKUP_BYTES.check_count(stream.tell())
            yield block
