"""Work that overlaps with the caller's. Unlike an executor's, it does not hold up the exit after an interrupt."""

import functools
import threading
from collections.abc import Callable, Collection
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")
Item = TypeVar("Item")


def in_background(work: Callable[[], T]) -> Future[T]:
    future: Future[T] = Future()

    def settle() -> None:
        try:
            future.set_result(work())
        except BaseException as error:  # noqa: BLE001 - raised again by `result`
            future.set_exception(error)

    threading.Thread(target=settle, daemon=True).start()
    return future


def in_parallel(work: Callable[[Item], T], items: Collection[Item]) -> list[T]:
    """So that a slow cluster costs its own time once, and no other's."""
    if len(items) == 1:
        return [work(item) for item in items]
    futures = [in_background(functools.partial(work, item)) for item in items]
    return [future.result() for future in futures]
