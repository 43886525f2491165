"""Reading, replacing and removing files."""

from __future__ import annotations

import contextlib
import errno
import os
import re
import stat
from typing import Iterator

_BLOCK = 1 << 20
_OCTAL = re.compile(r"\\([0-7]{3})")


def read_text(path: str) -> str:
    """Empty if it cannot be read."""
    try:
        with open(path, "rb", buffering=0) as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""


def list_names(folder: str) -> list[str]:
    """Empty if it cannot be read."""
    try:
        return os.listdir(folder)
    except OSError:
        return []


def write_all(descriptor: int, data: bytes) -> None:
    while data:
        data = data[os.write(descriptor, data) :]


def write_text(path: str, text: str, flags: int = os.O_TRUNC, mode: int = 0o666) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | flags, mode)
    try:
        write_all(descriptor, os.fsencode(text))
    finally:
        os.close(descriptor)


def replace_text(path: str, text: str, mode: int = 0o666) -> None:
    """No reader meets half of it."""
    draft = f"{path}.{os.urandom(4).hex()}"
    write_text(draft, text, mode=mode)
    os.replace(draft, path)


def touch(path: str) -> None:
    """Cleaning goes by the last use. The file may be missing, or another user's."""
    with contextlib.suppress(OSError):
        os.utime(path)


def mounts_below(folder: str | os.PathLike[str]) -> set[str]:
    """Relative to the folder. Device numbers would not show a bind mount of the same file system."""
    top = os.path.realpath(folder).rstrip("/") + "/"
    points = (line.split(" ")[4] for line in read_text("/proc/self/mountinfo").split("\n")[:-1])
    plain = (_OCTAL.sub(lambda code: chr(int(code[1], 8)), point) for point in points)
    return {point[len(top) :] for point in plain if point.startswith(top) and point != top}


def walk(folder: str, *, skip_unreadable: bool = False) -> Iterator[tuple[str, os.stat_result]]:
    """Each path below the folder, sorted, a folder before its content. It follows no link, and leaves out mounts."""

    def enter(prefix: str) -> Iterator[tuple[str, os.stat_result]]:
        try:
            return iter(_list(f"{folder}/{prefix}", prefix))
        except OSError:
            if skip_unreadable:
                return iter(())
            raise

    top = list(enter(""))
    unfinished, mounts = [iter(top)], mounts_below(folder) if top else set()
    while unfinished:
        for entry in unfinished[-1]:
            if entry[0] not in mounts:
                yield entry
                if stat.S_ISDIR(entry[1].st_mode):
                    unfinished.append(enter(f"{entry[0]}/"))
                    break
        else:
            unfinished.pop()


def _list(folder: str, prefix: str) -> list[tuple[str, os.stat_result]]:
    descriptor, found = os.open(folder, os.O_RDONLY | os.O_DIRECTORY), []
    try:
        for name in sorted(os.listdir(descriptor)):
            try:  # noqa: SIM105  (`suppress` would cost as much as the call)
                found.append((prefix + name, os.lstat(name, dir_fd=descriptor)))
            except FileNotFoundError:  # noqa: PERF203
                pass
    finally:
        os.close(descriptor)
    return found


def read_blocks(path: str) -> Iterator[tuple[int, bytes]]:
    """Each with its offset. The holes of a sparse file are passed over."""
    descriptor, offset = os.open(path, os.O_RDONLY), 0
    try:
        while block := os.pread(descriptor, _BLOCK, offset):
            yield offset, block
            offset += len(block)
            if len(block) == _BLOCK and block[-1] == 0:
                offset = _next_data(descriptor, offset)
    finally:
        os.close(descriptor)


def _next_data(descriptor: int, offset: int) -> int:
    try:
        return os.lseek(descriptor, offset, os.SEEK_DATA) // _BLOCK * _BLOCK
    except OSError as error:
        return os.fstat(descriptor).st_size if error.errno == errno.ENXIO else offset


def remove(path: str) -> None:
    """Removes a file or a tree, with its read-only folders. It follows no link and enters no mount.

    What cannot go stays, the rest goes, and the first failure is raised.
    """
    failures: list[OSError] = []
    _remove(path, None, path, failures)
    if failures:
        raise failures[0]


def _remove(name: str, parent: int | None, path: str, failures: list[OSError]) -> None:
    try:
        about = os.lstat(name, dir_fd=parent)
        if not stat.S_ISDIR(about.st_mode):
            os.unlink(name, dir_fd=parent)
        elif not _remove_if_empty(name, parent):
            if about.st_mode & stat.S_IRWXU != stat.S_IRWXU:
                os.chmod(name, about.st_mode | stat.S_IRWXU, dir_fd=parent)
            folder = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
            try:
                for inner in os.listdir(folder):
                    _remove(inner, folder, f"{path}/{inner}", failures)
            finally:
                os.close(folder)
            os.rmdir(name, dir_fd=parent)
    except FileNotFoundError:
        pass
    except RecursionError:
        failures.append(OSError(errno.ELOOP, "its folders are nested too deeply", path[:200]))
    except OSError as error:
        why = "something is mounted there" if error.errno == errno.EBUSY else error.strerror
        failures.append(OSError(error.errno, why, path))


def _remove_if_empty(name: str, parent: int | None) -> bool:
    """A mount point raises EBUSY here."""
    try:
        os.rmdir(name, dir_fd=parent)
    except OSError as error:
        if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
            raise
        return False
    return True


@contextlib.contextmanager
def needing_locks(folder: str | os.PathLike[str], setting: str) -> Iterator[None]:
    """Explains the failure of a lock on Lustre mounted `noflock`, or on NFS without its lock daemon."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
            raise
        why = f"this file system has no file locks (choose another with {setting}, or have it mounted with flock)"
        raise OSError(error.errno, why, os.fspath(folder)) from None


def is_disk_full(folder: str) -> bool:
    try:
        return os.statvfs(folder).f_bavail < 16
    except OSError:
        return False


def describe_error(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    import traceback

    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{error!r} at {os.path.basename(place.filename)}:{place.lineno}"
