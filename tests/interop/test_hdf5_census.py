"""Whether the census of an HDF5 file finds its way through each structure that h5py writes."""

import shutil
import subprocess

import cli
import h5py
import numpy as np
import pytest

LENGTH = 250_000
ENOUGH = 23  # Lists of that length, to pass the limit on plain values. One fewer stays below it.

LAYOUTS = {
    "original": {},
    "1.8": {"libver": ("v108", "v108")},
    "latest, in order": {"libver": "latest", "track_order": True},
    "user block": {"userblock_size": 1024},
}


@pytest.fixture
def is_refused_unread(tmp_path):
    """Away from its worker the program cannot use libhdf5, so only the census can find a limit passed."""
    (tmp_path / "alone").mkdir()
    program = shutil.copy(cli.PROGRAM, tmp_path / "alone")

    def run(path):
        result = subprocess.run([program, "show", path], capture_output=True, text=True, timeout=300, check=False)
        message = " ".join((result.stdout + result.stderr).split())
        assert "past the limit" in message or "checkpoint-hdf5-worker" in message
        return "bytes of names and plain values" in message

    return run


def add_list(group, name, dtype="S4"):
    return group.create_dataset(name, (LENGTH,), dtype)


def in_a_crowded_group(file, count):
    # Long names fill enough of a heap for its table to have tables of its own.
    other = file.create_group("other")
    for index in range(100 * count):
        name = f"{index:0300}"
        if index % 100 == 99:
            add_list(file, name)
        else:
            file[name] = other if index % 2 else h5py.SoftLink("/other")


def down_a_chain(file, count):
    group = file
    for index in range(count):
        group = group.create_group("next")
        group["again"] = add_list(group, "list", [h5py.string_dtype(), h5py.ref_dtype][index % 2])
        group["loop"] = file


def in_attributes(file, count):
    # Small enough for a header, and so spread over its continuations or its heap.
    for index in range(count):
        file.create_group(str(index)).attrs.update({str(part): np.zeros(LENGTH // 100, "u1") for part in range(100)})


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("fill", [in_a_crowded_group, down_a_chain, in_attributes])
@pytest.mark.parametrize("count", [ENOUGH - 1, ENOUGH])
def test_each_list_is_counted_once(tmp_path, is_refused_unread, layout, fill, count):
    with h5py.File(tmp_path / "lists.h5", "w", **LAYOUTS[layout]) as file:
        fill(file, count)
    assert is_refused_unread(tmp_path / "lists.h5") == (count == ENOUGH)


@pytest.mark.parametrize("count", [ENOUGH - 1, ENOUGH])
def test_attributes_too_large_for_a_heap_block_are_counted(tmp_path, is_refused_unread, count):
    with h5py.File(tmp_path / "lists.h5", "w", libver="latest") as file:
        file.attrs.update({str(index): np.zeros(LENGTH, "u1") for index in range(count)})
    assert is_refused_unread(tmp_path / "lists.h5") == (count == ENOUGH)


@pytest.mark.parametrize("layout", ["original", "1.8"])
@pytest.mark.parametrize(
    ("options", "is_decoded"),
    [
        ({"compression": "gzip", "shuffle": True}, True),
        ({"compression": "lzf", "shuffle": True}, False),
        ({"external": "elsewhere.bin"}, False),
        ({"dtype": "S400"}, False),
    ],
)
def test_only_lists_that_would_be_decoded_are_counted(tmp_path, is_refused_unread, layout, options, is_decoded):
    with h5py.File(tmp_path / "lists.h5", "w", **LAYOUTS[layout]) as file:
        for index in range(ENOUGH):
            file.create_dataset(str(index), (LENGTH,), **{"dtype": "S4"} | options)
    assert is_refused_unread(tmp_path / "lists.h5") == is_decoded
