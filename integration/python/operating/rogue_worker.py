"""A worker that connects properly, and then answers its first bundle with garbage.

Usage: rogue_worker.py KIND --id=WORKER --control_endpoint=HOST:PORT ...
"""

import argparse
import contextlib
import queue
import random
import threading

import grpc

SERVICE = "/org.apache.beam.model.fn_execution.v1.BeamFn"
NOISE = random.Random(1).randbytes(1000)


def field(number: int, content: bytes) -> bytes:
    """A protobuf field of less than 16 KiB. Importing Beam's protos would take seconds."""
    return bytes([number << 3 | 2, len(content) & 0x7F | 0x80, len(content) >> 7]) + content


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("kind", choices=["control", "data", "elements"])
    parser.add_argument("--id")
    parser.add_argument("--provision_endpoint")
    flags, _ = parser.parse_known_args()
    channel = grpc.insecure_channel(flags.provision_endpoint)
    metadata = [("worker_id", flags.id)]

    replies: queue.Queue[bytes] = queue.Queue()
    output: queue.Queue[bytes] = queue.Queue()
    control = channel.stream_stream(f"{SERVICE}Control/Control")
    data = channel.stream_stream(f"{SERVICE}Data/Data")
    inputs = data(iter(output.get, None), metadata=metadata)
    threading.Thread(target=lambda: next(inputs), daemon=True).start()
    for request in control(iter(replies.get, None), metadata=metadata):
        instruction = request[2 : 2 + request[1]]
        if flags.kind == "control":
            replies.put(NOISE)
        elif flags.kind == "data":
            output.put(NOISE)
        else:
            sink = field(1, instruction) + field(2, b"stage0-sink0")
            output.put(field(1, sink + field(3, NOISE)) + field(1, sink + b"\x20\x01"))
            replies.put(field(1, instruction) + b"\xca\x3e\x00")  # The bundle has succeeded.


if __name__ == "__main__":
    with contextlib.suppress(grpc.RpcError):
        main()
    threading.Event().wait()  # The server has to end it.
