"""Serves one runner over standard input and output. It listens on nothing, and ends when its input does."""

from __future__ import annotations

import gc
import os
import signal
import sys
import threading

from rigrun.node import commands, connection, watcher
from rigrun.node.errors import NodeError
from rigrun.node.files import describe_error
from rigrun.node.messages import READY, Call, Reply, decode, resolve
from rigrun.node.tracking import Watch


def serve() -> None:
    output = os.dup(1)
    os.dup2(2, 1)  # so that nothing else can write into the protocol
    connection.use(output)
    signal.signal(signal.SIGHUP, lambda *_: None)
    gc.freeze()  # or a collection in a supervisor would copy every page that it shares with this process
    os.write(output, READY)
    calls: list[threading.Thread] = []
    for line in sys.stdin.buffer:
        message = decode(line) if line.endswith(b"\n") else None  # a dropped connection may cut a line short
        if isinstance(message, Watch):
            watcher.add(message)
        elif isinstance(message, Call):
            calls = [*filter(threading.Thread.is_alive, calls), threading.Thread(target=_answer, args=[message])]
            calls[-1].daemon = True
            calls[-1].start()
        elif message == "goodbye":
            commands.interrupt()
            calls = []
    # Without a goodbye the connection dropped, and what was asked is finished: it may be to cancel jobs.
    connection.closed.set()
    watcher.close()
    for call in calls:
        call.join()


def _answer(call: Call) -> None:
    try:
        reply = Reply(call.number, resolve(call.function)(*call.arguments, **call.keywords))
    except NodeError as error:
        reply = Reply(call.number, error=str(error))
    except Exception as error:  # noqa: BLE001  (the runner must hear of it, or it would wait for ever)
        reply = Reply(call.number, error=describe_error(error))
    connection.send(reply)
