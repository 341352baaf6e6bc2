"""Exports a model of any kind as MindIR, and takes such files apart."""

from google.protobuf import empty_pb2, unknown_fields

from primir import _native
from primir._driver.loading import load

RECORD_VERSION, RECORD = 7000, 7001


def export(model, path, *specs, external_weights=False, progress=None):
    """Gives the messages of the warnings."""
    loaded = load(model, specs)
    if loaded.program:
        loaded.program.made_weights()
    return [message for _, message, _, _ in _native.save_mindir(loaded.checked, path, external_weights, progress)]


def fields(message):
    """The number and the value of each field, for a message of integers and bytes."""
    return [(f.field_number, f.data) for f in unknown_fields.UnknownFieldSet(empty_pb2.Empty.FromString(message))]


def varint(number):
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number // 128)


def encode(pairs):
    return b"".join(
        varint(8 * number) + varint(value)
        if isinstance(value, int)
        else varint(8 * number + 2) + varint(len(value)) + value
        for number, value in pairs
    )


def replace_fields(path, replacements):
    """Gives fields of the model other values, or with None removes them."""
    pairs = [(number, replacements.get(number, value)) for number, value in fields(path.read_bytes())]
    path.write_bytes(encode(pair for pair in pairs if pair[1] is not None))


def remove_record(path):
    """Leaves what MindSpore sees."""
    replace_fields(path, {RECORD_VERSION: None, RECORD: None})
