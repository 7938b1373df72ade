"""Write SavedModels whose checkpoints have the right checksums and the wrong contents, into the current folder."""

import struct
from pathlib import Path

VALUES = struct.pack("4f", 1, 2, 3, 4)
GRAPH = """meta_graphs { saver_def { restore_op_name: "assign" } graph_def {
  node { name: "v" op: "VariableV2" attr { key: "dtype" value { type: DT_FLOAT } } }
  node { name: "key" op: "Const" attr { key: "value" value { tensor { dtype: DT_STRING string_val: "v" } } } }
  node { name: "all" op: "Const" attr { key: "value" value { tensor { dtype: DT_STRING string_val: "" } } } }
  node { name: "restore" op: "RestoreV2" input: ["all", "key", "all"]
         attr { key: "dtypes" value { list { type: DT_FLOAT } } } }
  node { name: "assign" op: "Assign" input: ["v", "restore"] }
} }"""


def checksum(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def number(field, value):
    return varint(field << 3) + varint(value)


def message(field, contents):
    return varint(field << 3 | 2) + varint(len(contents)) + contents


def entry(size, data=VALUES):
    """A vector of `size` floats, stored as `data` at the start of the shard."""
    return number(1, 1) + message(2, message(2, number(1, size))) + number(5, len(data)) + b"\x35" + checksum(data)


def sliced(size, length, starts):
    """Every slice is the first `length` floats of the shard."""
    slices = b"".join(message(7, message(1, number(1, start) + number(2, length))) for start in starts)

    def ordered(value):
        return bytes([0x80 | value]) if value < 64 else (0xC000 | value).to_bytes(2, "big")

    parts = {b"\0v\0\1\1\1" + ordered(start) + ordered(length): entry(length, VALUES[: 4 * length]) for start in starts}
    return parts | {b"v": entry(size, b"") + slices}


def write(name, entries, data_claim=None, list_claim=None):
    """The claims replace the sizes of the two blocks where the index refers to them."""
    index = bytearray()

    def add_block(items, claim):
        block = b"".join(b"\0" + varint(len(key)) + varint(len(value)) + key + value for key, value in items)
        block += struct.pack("<II", 0, 1)
        handle = varint(len(index)) + varint(claim or len(block))
        index.extend(block + b"\0" + checksum(block + b"\0"))
        return handle

    data = add_block([(b"", number(1, 1)), *sorted(entries.items())], data_claim)
    footer = add_block([], None) + add_block([(b"w", data)], list_claim)
    folder = Path(name, "variables")
    folder.mkdir(parents=True)
    (folder / "variables.index").write_bytes(index + footer.ljust(40, b"\0") + struct.pack("<Q", 0xDB4775248B80FB57))
    (folder / "variables.data-00000-of-00001").write_bytes(VALUES)
    Path(name, "saved_model.pbtxt").write_text(GRAPH)


write("whole", {b"v": entry(4)})
write("halves", sliced(4, 2, [0, 2]))
write("no-bytes", {b"v": entry(4, b"")})
write("huge", {b"v": entry(1 << 60)})
write("gap", sliced(4, 2, [0, 1]))
write("overlap", sliced(4, 2, [0, 1, 2]))
write("shared", sliced(400, 4, range(0, 400, 4)))
write("data-block", {b"v": entry(4)}, data_claim=1 << 60)
write("list-block", {b"v": entry(4)}, list_claim=1 << 60)
