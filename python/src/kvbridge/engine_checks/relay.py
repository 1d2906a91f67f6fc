"""Stands between decode and prefill, so that a case can act at a known point in the middle of a copy."""

import contextlib
import socket
import threading

from .processes import PATIENCE_SECONDS, require


class Relay:
    """Passes each connection on to a loopback port."""

    def __init__(self, target_port: int) -> None:
        self._target = ("127.0.0.1", target_port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.connections = 0
        self._sockets: list[socket.socket] = []
        self._changed = threading.Condition()
        self._allowance: int | None = None
        threading.Thread(target=self._accept, daemon=True).start()

    def stall_after(self, size: int) -> None:
        """Holds back what the target sends, once `size` more bytes have passed."""
        with self._changed:
            self._allowance = size

    def await_stall(self) -> None:
        with self._changed:
            require(self._changed.wait_for(lambda: self._allowance == 0, PATIENCE_SECONDS), "no copy began")

    def resume(self) -> None:
        with self._changed:
            self._allowance = None
            self._changed.notify_all()

    def cut(self) -> None:
        """Breaks every connection, and drops what was held back."""
        while self._sockets:
            _break(self._sockets.pop())
        self.resume()

    def close(self) -> None:
        _break(self._listener)
        self.cut()

    def _accept(self) -> None:
        with contextlib.suppress(OSError), self._listener:
            while True:
                caller, _ = self._listener.accept()
                self.connections += 1
                threading.Thread(target=self._serve, args=(caller,), daemon=True).start()

    def _serve(self, caller: socket.socket) -> None:
        with contextlib.suppress(OSError), caller, socket.create_connection(self._target) as target:
            for each in (caller, target):
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._sockets.append(each)
            forward = threading.Thread(target=self._pump, args=(caller, target, False), daemon=True)
            forward.start()
            self._pump(target, caller, True)
            forward.join()

    def _pump(self, source: socket.socket, sink: socket.socket, metered: bool) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                while data:
                    size = self._admit(len(data)) if metered else len(data)
                    sink.sendall(data[:size])
                    data = data[size:]
        _break(sink)

    def _admit(self, size: int) -> int:
        with self._changed:
            self._changed.wait_for(lambda: self._allowance != 0)
            if self._allowance is not None:
                size = min(size, self._allowance)
                self._allowance -= size
                self._changed.notify_all()
            return size


def _break(connection: socket.socket) -> None:
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
