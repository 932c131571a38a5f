"""Writes each fuzzer's first inputs into a folder of its name: make_seeds.py DIRECTORY."""

import shutil
import struct
import sys
from pathlib import Path

from proto_seeds import pipelines, schema

# In the order of kForms in coders_fuzzer.cc.
BYTES, STRING, BOOL, VARINT, DOUBLE, INTERVAL, KV, ITERABLE, NULLABLE, PREFIX = range(10)
STATE_BACKED, SHARDED, GLOBAL, CUSTOM, WINDOWED, WINDOWED_V2, PARAM, TIMER, TIMER_V2 = range(10, 19)
ROW, SCHEMA, UNKNOWN = range(19, 22)

# In the order of kFormats in stored_formats_fuzzer.cc.
COMMIT, METRICS, ROWS, PART, DAMAGE, PAGE, CHUNK, PACKS, WINDOW, SNAPSHOT, BUNDLE = range(11)

TIME = struct.pack(">Q", 2**63 + 1000)
SPAN = TIME + b"\x0a"
PANE = b"\x0f"
ONE, TWO = struct.pack(">I", 1), struct.pack(">I", 2)


def join(*parts: int | bytes) -> bytes:
    """Each number is one byte, which is also its varint."""
    return b"".join(bytes([part]) if isinstance(part, int) else part for part in parts)


def sized(*parts: int | bytes) -> bytes:
    """The parts, after their length as a varint of one or two bytes."""
    body = join(*parts)
    high, low = divmod(len(body), 128)
    return join(low + 128, high, body) if high else join(low, body)


def coder_seeds() -> list[bytes]:
    header = join(TIME, ONE, SPAN, PANE)
    timer = join(sized(b"key"), sized(b"tag"), ONE, SPAN, 0, TIME, TIME)
    in_blocks = join(b"\xff" * 4, 2, 7, 8)
    stop = join(2, sized(2), b"\0\7")
    row = join(6, sized(), 5, b"\x3f\x80\0\0", TWO, 1, stop, 0, ONE, sized(b"k"), 9, TIME, 1)
    typed = join(5, bytes(8), 1, sized(b"ab"), ONE, SPAN, ONE, sized(b"k"), 1, TWO, 3, 4)
    return [
        join(KV, STRING, ITERABLE, NULLABLE, DOUBLE, sized(b"a"), TWO, 0, 1, bytes(8)),
        join(PREFIX, KV, PREFIX, BOOL, BYTES, sized(sized(1), b"rest")),
        join(STATE_BACKED, VARINT, in_blocks, b"\xff" * 9, 1, sized(b"token")),
        join(SHARDED, ITERABLE, VARINT, sized(b"shard"), in_blocks, 0),
        join(WINDOWED, KV, BYTES, VARINT, INTERVAL, header, sized(b"a"), 1),
        join(WINDOWED, BOOL, CUSTOM, PREFIX, UNKNOWN, TIME, ONE, TIME, sized(b"w"), 0x28, 3, 2, 1),
        join(WINDOWED_V2, VARINT, GLOBAL, TIME, ONE, 0x8F, sized(b"\x08\x01"), 1),
        join(PARAM, sized(header), VARINT, INTERVAL, 5),
        join(TIMER, STRING, INTERVAL, timer, PANE),
        join(TIMER_V2, STRING, INTERVAL, timer, 0x90, 1, sized()),
        join(ROW, sized(schema()), row),
        join(SCHEMA, sized(0x0A, sized(schema())), row),
        join(VARINT, typed),
    ]


def stored_seeds() -> list[bytes]:
    block = join(0, 5, 1, 1, 1, 0, 1)  # Of one part, which is the whole of data 0.
    page = join(1, 0, 0)
    piece = join(page, 1, 0, 0, 1, 1, 5, 1)
    delta = join(2, 1, sized(b"key"), 1, sized(b"value"), 1, 2, 3)
    metric = join(sized(b"urn"), sized(b"type"), 1, sized(b"a"), sized(b"b"), sized(7))
    waiting = join(block, 1, 0, sized(SPAN), 5, 5)
    side = join(sized(SPAN), 1, page, 1, sized(b"first"))
    progress = join(1, piece, 1, piece, 9, 1, 1, piece, 1, waiting, 1, side)
    trie = join(8, 2, 0x12, sized(0x12, sized(0x0A, sized(b"a"), 0x12, sized(8, 1))))
    histogram = join(8, 3, 0x12, sized(b"o"), 0x1A, sized(1, 2))
    frame = join(b"\x28\xb5\x2f\xfd", 0x20, 100, b"\x23\x03\0a")  # zstd for 100 times "a".
    pair = join(sized(b"key"), sized(b"value"))
    compact = join(1, TIME, TWO, SPAN, SPAN, PANE, pair, 0, pair)
    books = join(1, block, 0, 1, piece, 1, sized(b"K"), sized(1))
    many_keys = join(*(join(sized(b"key%d" % i), i) for i in range(20)))
    each_record = join(*(join(kind, sized(b"1"), sized(b"2")) for kind in range(5)))
    return [
        join(COMMIT, 1, 42, 1, 3, 1, 0, block, 1, delta, 1, metric, progress),
        join(METRICS, 1, sized(1, 5, 5, 5), sized(2, 3, 1, 2)),
        join(METRICS, 5, sized(ONE, sized(b"a")), sized(ONE, sized(b"b"))),
        join(METRICS, 6, sized(trie), sized(0x1A, sized(b"b"), 0x1A, sized(b"c"))),
        join(METRICS, 7, sized(histogram), sized(histogram)),
        join(ROWS, sized(0, sized(b"part")), sized(1, 0, block)),
        join(ROWS, sized(1, 100, len(frame), bytes(8)), sized(1, 0, block), frame),
        join(PART, 100, frame),
        join(DAMAGE, 3, 1, sized(b"a" * 100), sized(), sized(b"short")),
        join(PAGE, 0, 1, TIME, ONE, PANE, pair, 0, pair),
        join(CHUNK, 1, b"\xff\xffjoist1", 8, TIME, 1, 3, 2, sized(compact)),
        join(PACKS, sized(many_keys), sized(sized(b"a key of over fifteen bytes"), 1, 0, 2)),
        join(WINDOW, 0, 1, 2, 2, 0, 0, TIME * 5, 0, 1, 2, TIME),
        join(SNAPSHOT, 2, sized(books), 1, 0, 1, 4, b"part"),
        join(BUNDLE, b"joist bundle 1\n", each_record),
    ]


def main(directory: Path) -> None:
    seeds = {"coders": coder_seeds(), "plans": pipelines(), "stored_formats": stored_seeds()}
    for name, inputs in seeds.items():
        (directory / name).mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(inputs):
            (directory / name / f"seed{number}").write_bytes(seed)
    files = Path(__file__).parent / "file_readers"
    shutil.copytree(files, directory / files.name, dirs_exist_ok=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
