import subprocess
from pathlib import Path

import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

SCHEMA = Path(__file__).parents[3] / "mindspore/formats/mindir/mindir.proto"


@pytest.fixture(scope="session")
def decode(tmp_path_factory):
    """Parses a file with Python's Protocol Buffers, so that a test can change it."""
    out = tmp_path_factory.mktemp("schema") / "descriptors"
    subprocess.run(["protoc", f"-I{SCHEMA.parent}", f"-o{out}", SCHEMA.name], check=True)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(descriptor_pb2.FileDescriptorSet.FromString(out.read_bytes()).file[0])
    model = message_factory.GetMessageClass(pool.FindMessageTypeByName("primir.mindir_proto.Model"))
    return lambda path: model.FromString(path.read_bytes())
