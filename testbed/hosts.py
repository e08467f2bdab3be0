"""What the two hosts run: a server, and the clients of two small applications and of a scan."""

import contextlib
import json
import random
import socket
import sys
import threading
import time
from collections.abc import Callable

BULK_PORT, CHAT_PORT = 5001, 5002


def serve(address: str) -> None:
    def send_bulk(connection: socket.socket) -> None:
        with connection, contextlib.suppress(OSError):
            connection.recv(100)
            while True:
                connection.sendall(bytes(16_000))
                time.sleep(0.002)

    def answer_chats(chat: socket.socket) -> None:
        chat.setsockopt(socket.IPPROTO_IP, socket.IP_RECVTOS, 1)
        while True:
            message, ancillary, _, client = chat.recvmsg(1000, 100)
            chat.sendto(bytes([ancillary[0][2][0] >> 2]) + message, client)

    chat = socket.socket(type=socket.SOCK_DGRAM)
    chat.bind((address, CHAT_PORT))
    threading.Thread(target=answer_chats, args=[chat], daemon=True).start()
    listener = socket.create_server((address, BULK_PORT))
    print("serving", flush=True)
    while True:
        threading.Thread(target=send_bulk, args=[listener.accept()[0]], daemon=True).start()


def bulk(address: str, seconds: float) -> list[float]:
    """Downloads, and gives the megabits of each second."""
    megabits, start = [0.0] * (int(seconds) + 1), time.monotonic()
    with socket.create_connection((address, BULK_PORT), 3) as connection:
        connection.sendall(b"please")
        connection.settimeout(0.1)
        while (passed := time.monotonic() - start) < seconds:
            with contextlib.suppress(TimeoutError):
                megabits[int(passed)] += len(connection.recv(1 << 20)) * 8e-6
    return megabits[: int(seconds)]


def chat(address: str, seconds: float) -> list[int | None]:
    """Gives the DSCP that each message arrived with, or None if no answer came."""
    marks: list[int | None] = []
    end = time.monotonic() + seconds
    with socket.socket(type=socket.SOCK_DGRAM) as client:
        client.settimeout(0.3)
        while time.monotonic() < end:
            client.sendto(bytes(random.randint(20, 90)), (address, CHAT_PORT))
            try:
                marks.append(client.recv(1000)[0])
            except TimeoutError:
                marks.append(None)
            time.sleep(0.03)
    return marks


def samples(address: str, count: float) -> None:
    """Flows of both applications, short and long, a few at a time."""
    for number in range(int(count)):
        for client in (bulk, chat):
            threading.Thread(target=client, args=[address, 0.1 * 2 ** (number % 6)]).start()
        time.sleep(0.15)


def large_datagrams(address: str, count: float) -> None:
    """Of three fragments each, to a port where nothing listens."""
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    with socket.socket(family, socket.SOCK_DGRAM) as client:
        for _ in range(int(count)):
            client.sendto(bytes(3500), (address, 9))
            time.sleep(0.01)


def scan(address: str, ports: float) -> None:
    for port in range(1, int(ports) + 1):
        with socket.socket() as probe:
            probe.settimeout(0.3)
            probe.connect_ex((address, port))


if __name__ == "__main__":
    clients: list[Callable[[str, float], object]] = [bulk, chat, samples, large_datagrams, scan]
    if sys.argv[1] == "serve":
        serve(sys.argv[2])
    chosen = next(client for client in clients if client.__name__ == sys.argv[1])
    print(json.dumps(chosen(sys.argv[2], float(sys.argv[3]))))
