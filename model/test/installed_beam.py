"""Writes a definition from the installed apache-beam package to standard output."""

import importlib.metadata
import sys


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


if __name__ == "__main__":
    definitions = {"coder_vectors": coder_vectors, "descriptors": descriptors}
    sys.stdout.buffer.write(definitions[sys.argv[1]]())
