"""A slow link, as ssh's ProxyCommand: `python link.py PORT` joins its input and output to that port on loopback."""

import os
import queue
import socket
import sys
import threading
import time
from pathlib import Path

ROUND_TRIP = 0.040
BYTES_A_SECOND = 100e6 / 8
_WINDOW = 64  # pieces on their way, which is twice what the link holds


def behind_the_link(rig):
    """Puts the lab's `ascend` there, and returns the ssh configuration."""
    proxy = f"ProxyCommand {sys.executable} -IS {Path(__file__)} %p\n"
    config = rig.write("slow_ssh_config", proxy + (rig.lab.folder / "ssh_config").read_text())
    rig.cluster("ascend", ssh_config=str(config))
    return config


def _carry(receive, send, finish):
    pieces = queue.Queue(_WINDOW)

    def deliver():
        for due, piece in iter(pieces.get, None):
            time.sleep(max(0, due - time.monotonic()))
            send(piece)
        finish()

    threading.Thread(target=deliver, daemon=True).start()
    free = 0
    while piece := receive(1 << 16):
        free = max(free, time.monotonic()) + len(piece) / BYTES_A_SECOND
        pieces.put((free + ROUND_TRIP / 2, piece))
    pieces.put(None)


def _write_out(piece):
    sys.stdout.buffer.write(piece)
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    time.sleep(ROUND_TRIP)  # TCP's handshake
    server = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
    server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    ended = threading.Event()
    threading.Thread(target=_carry, args=[server.recv, _write_out, ended.set], daemon=True).start()
    upwards = [lambda size: os.read(0, size), server.sendall, lambda: server.shutdown(socket.SHUT_WR)]
    threading.Thread(target=_carry, args=upwards, daemon=True).start()
    ended.wait()
