"""The BSON and JLD2 files of oversized.py, spelled out here so that the benchmark needs no Julia."""

import functools
import struct

WIDTH = 1000


def document(items):
    body = b"".join(kind + str(key).encode() + b"\0" + value for key, (kind, value) in items.items())
    return b"\x03", struct.pack("<i", len(body) + 5) + body + b"\0"


def array(*items):
    return b"\x04", document(dict(enumerate(items)))[1]


def text(letters):
    return b"\x02", struct.pack("<i", len(letters) + 1) + letters.encode() + b"\0"


def integer(number):
    return b"\x12", struct.pack("<q", number)


def keyed(item, count):
    return document({f"key{index}": item for index in range(count)})


def bson_tensors(path):
    kind = document({"tag": text("datatype"), "params": array(), "name": array(text("Core"), text("Float32"))})
    data = b"\x05", struct.pack("<iBf", 4, 0, 1.0)
    tensor = document({"tag": text("array"), "type": kind, "size": array(integer(1)), "data": data})
    path.write_bytes(keyed(keyed(tensor, WIDTH), 2100)[1])


def bson_numbers(path):
    path.write_bytes(keyed(array(*map(integer, range(WIDTH))), 25_000)[1])


def bson_keys(path):
    path.write_bytes(keyed(keyed(integer(1), WIDTH), 2100)[1])


@functools.lru_cache(maxsize=16)
def checksummed(block):
    """Appends Bob Jenkins's lookup3 hash."""
    mask = 0xFFFFFFFF

    def rotated(word, bits):
        return (word << bits | word >> (32 - bits)) & mask

    words = [(0xDEADBEEF + len(block)) & mask] * 3
    rows = list(struct.iter_unpack("<III", block + bytes(-len(block) % 12)))
    for number, row in enumerate(rows, 1):
        a, b, c = ((word + added) & mask for word, added in zip(words, row, strict=True))
        if number < len(rows):
            for bits in (4, 6, 8, 16, 19, 4):
                a, b, c = b, (c + b) & mask, ((a - c) & mask) ^ rotated(c, bits)
        words = a, b, c
    a, b, c = words
    for bits in (14, 11, 25, 16, 4, 14, 24):
        a, b, c = b, ((c ^ b) - rotated(b, bits)) & mask, a
    return block + struct.pack("<I", b)


def message(kind, body):
    return struct.pack("<BHB", kind, len(body), 0) + body


class Jld2:
    INT64 = struct.pack("<BBHIHH", 0x30, 0x08, 0, 8, 0, 64)
    REFERENCE = struct.pack("<BBHI", 0x37, 0, 0, 8)

    def __init__(self):
        self.objects = bytearray()

    def end(self):
        return 48 + len(self.objects)

    def add(self, *messages):
        address, body = self.end(), b"".join(messages)
        self.objects += checksummed(b"OHDR\x02\x01" + struct.pack("<H", len(body)) + body)
        return address

    def dataset(self, datatype, values, shape=()):
        space = struct.pack(f"<4B{len(shape)}Q", 2, len(shape), 0, len(shape), *shape)
        layout = struct.pack(f"<BBH{len(values)}q", 4, 0, 8 * len(values), *values)
        return self.add(message(1, space), message(3, datatype), message(8, layout))

    def tensor(self):
        return self.dataset(self.INT64, [1], [1])

    def number(self):
        return self.dataset(self.INT64, [1])

    def vector(self, add_item):
        """As in JLD2, the items follow their list."""
        trial = Jld2()
        trial.dataset(self.REFERENCE, range(WIDTH), [WIDTH])
        first = self.end() + len(trial.objects)
        trial.objects.clear()
        add_item(trial)
        step = len(trial.objects)
        address = self.dataset(self.REFERENCE, range(first, first + WIDTH * step, step), [WIDTH])
        self.objects += trial.objects * WIDTH
        return address

    def group(self, addresses):
        links = (struct.pack("<BBB4sQ", 1, 0, 4, b"%04d" % index, each) for index, each in enumerate(addresses))
        return self.add(message(2, bytes(2) + b"\xff" * 16), *(message(6, link) for link in links))

    def save(self, path, variables):
        root = self.group(variables)
        fields = struct.pack("<4B4Q", 2, 8, 8, 0, 512, 2**64 - 1, 512 + self.end(), root)
        start = b"HDF5-based Julia Data Format, version 0.1.1".ljust(512, b"\0")
        path.write_bytes(start + checksummed(b"\x89HDF\r\n\x1a\n" + fields) + self.objects)


def jld2_tensors(path):
    file = Jld2()
    file.save(path, [file.vector(Jld2.tensor) for _ in range(2100)])


def jld2_numbers(path):
    file = Jld2()
    file.save(path, [file.group([file.vector(Jld2.number) for _ in range(WIDTH)]) for _ in range(7)])


def jld2_pairs(path):
    file = Jld2()

    def tree(depth):
        return file.group([tree(depth - 1), tree(depth - 1)]) if depth else file.tensor()

    file.save(path, [tree(20)])
