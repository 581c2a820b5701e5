"""Relays one Unix socket to another, and holds back each request for so many seconds."""

import socket
import sys
import threading
import time
from contextlib import suppress


def relay(source: socket.socket, target: socket.socket, delay: float) -> None:
    with suppress(OSError):
        while data := source.recv(1 << 16):
            time.sleep(delay)
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)


if __name__ == "__main__":
    listener = socket.create_server(sys.argv[1], family=socket.AF_UNIX)
    print("READY", flush=True)
    while True:
        client, _ = listener.accept()
        server = socket.socket(socket.AF_UNIX)
        server.connect(sys.argv[2])
        threading.Thread(target=relay, args=(client, server, float(sys.argv[3]))).start()
        threading.Thread(target=relay, args=(server, client, 0)).start()
