"""Writes a definition from the installed apache-beam package to standard output."""

# Beam finds nullable fields only in the older spelling.
# ruff: noqa: UP045

import importlib.metadata
import sys
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Optional


def coder_vectors() -> bytes:
    """The text of standard_coders.yaml."""
    package = importlib.metadata.distribution("apache-beam")
    return package.locate_file("apache_beam/portability/api/standard_coders.yaml").read_bytes()


def descriptors() -> bytes:
    """A serialized FileDescriptorSet of all of Beam's protos."""
    # Imported here because it takes seconds, and the vectors do not need it.
    from apache_beam.portability import api
    from google.protobuf import descriptor_pb2

    files = descriptor_pb2.FileDescriptorSet()
    for name, module in sorted(vars(api).items()):
        if name.endswith("_pb2"):
            module.DESCRIPTOR.CopyToProto(files.file.add())
    return files.SerializeToString()


def example_row(schema_hex: str) -> bytes:
    """A row with every type of field, encoded under the given schema, which must be its own."""
    import numpy as np
    from apache_beam.coders import RowCoder
    from apache_beam.portability.api import schema_pb2
    from apache_beam.typehints import schemas
    from apache_beam.utils.timestamp import Timestamp

    class Place(NamedTuple):
        city: str
        floor: Optional[np.int32]

    class Order(NamedTuple):
        paid: bool
        tiny: np.int8
        small: np.int16
        medium: np.int32
        large: np.int64
        ratio: np.float32
        price: np.float64
        blob: bytes
        note: Optional[str]
        time: Timestamp
        place: Place
        stops: Sequence[Optional[Place]]
        stock: Mapping[str, Optional[np.int64]]

    def without_ids(schema: schema_pb2.Schema) -> list[str]:
        return [line for line in str(schema).splitlines() if not line.strip().startswith("id:")]

    schemas.LogicalType.register_logical_type(schemas.MillisInstant)
    given = schema_pb2.Schema.FromString(bytes.fromhex(schema_hex))
    own = schemas.typing_to_runner_api(Order).row_type.schema
    if without_ids(given) != without_ids(own):
        sys.exit(f"the schema is\n{given}\nbut Python's is\n{own}")

    # Python's coder cannot write a negative int8.
    numbers = (True, 2, -300, -70_000, -(2**40), 1.5, -0.25)
    places = (Place("Oslo", 3), [None, Place("Rome", None)])
    row = Order(*numbers, b"\xff", None, Timestamp(micros=-5000), *places, {"a": 1, "b": None})
    return RowCoder(given).encode(row)


if __name__ == "__main__":
    definitions = {each.__name__: each for each in (coder_vectors, descriptors, example_row)}
    sys.stdout.buffer.write(definitions[sys.argv[1]](*sys.argv[2:]))
