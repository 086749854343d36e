"""Writes files that are past a limit. Where a format has groups, no single one of them is too large."""

import io
import json
import pickle
import struct
import zipfile

import h5py
import numpy as np
import oversized_julia
import torch

MANY = 2_100_000


def dump(path, content):
    with open(path, "wb") as file:
        pickle.dump(content, file)


def tuples_of_numbers(count):
    """A list would be read as a tensor, which has no such limit."""
    return [tuple(np.arange(1e3).tolist()) for _ in range(count)]


def chain(path):
    path.write_bytes(b"\x80\x02" + b"]" * MANY + b"a" * (MANY - 1) + b".")


def pytorch_tensors(path):
    torch.save({str(index): torch.zeros(1) for index in range(1_000_000)}, path)


def safetensors_tensors(path):
    entries = {str(i): {"dtype": "U8", "shape": [1], "data_offsets": [i, i + 1]} for i in range(MANY)}
    header = json.dumps(entries, separators=(",", ":")).encode()
    path.write_bytes(struct.pack("<Q", len(header)) + header + bytes(MANY))


def shard_index(path):
    path.write_text(json.dumps({"weight_map": {f"layers.{index}": "model.safetensors" for index in range(MANY)}}))


def mxnet_arrays(path):
    array = struct.pack("<IiIqiiif", 0xF993FAC9, 0, 1, 1, 1, 0, 0, 1.0)
    path.write_bytes(struct.pack("<QQQ", 0x112, 0, MANY) + array * MANY + struct.pack("<Q", 0))


def cut_npz(path):
    array = io.BytesIO()
    np.save(array, np.zeros(1))
    with open(path, "wb") as file:
        with zipfile.ZipFile(file, "w") as archive:
            for index in range(MANY):
                archive.writestr(f"{index}.npy", array.getvalue())
        file.truncate(archive.start_dir)


def hdf5(path, widths, add_leaf, **options):
    """Groups of these widths, from the root down. Copying a finished group is far quicker than making another."""

    def fill(group, widths):
        if len(widths) == 1:
            add_leaf(group, "0")
        else:
            fill(group.create_group("0"), widths[1:])
        for index in range(1, widths[0]):
            group.copy("0", str(index))

    with h5py.File(path, "w", **options) as file:
        fill(file, widths)


def add_tensor(group, name):
    group[name] = np.zeros(1)


def add_strings(group, name):
    group[name] = np.full(250_000, b"word")


def add_attributes(group, name):
    group.create_group(name).attrs.update({str(index): index for index in range(1000)})


def add_long_attribute(group, name):
    group.create_group(name).attrs["values"] = np.zeros(250_000, "u1")


# By the file's name: what it holds, and what writes it.
FILES = {
    "floats.pkl": ("Pickle, 25 M numbers in tuples", lambda path: dump(path, tuples_of_numbers(25_000))),
    "fewer.pkl": ("Pickle, 9 M numbers in tuples", lambda path: dump(path, tuples_of_numbers(9000))),
    "strings.pkl": ("Pickle, 10 M strings", lambda path: dump(path, [str(index) for index in range(10_000_000)])),
    "keys.pkl": ("Pickle, 4 M keys", lambda path: dump(path, {str(index): index for index in range(4_000_000)})),
    "dicts.pkl": ("Pickle, 2.1 M dictionaries", lambda path: dump(path, [{"step": index} for index in range(MANY)])),
    "chain.pkl": ("Pickle, 2.1 M levels", chain),
    "tensors.pt": ("PyTorch, 1 M tensors", pytorch_tensors),
    "tensors.safetensors": ("safetensors, 2.1 M tensors", safetensors_tensors),
    "model.index.json": ("Shard index, 2.1 M names", shard_index),
    "arrays.params": ("MXNet, 2.1 M arrays", mxnet_arrays),
    "cut.npz": ("NumPy archive, cut after 2.1 M arrays", cut_npz),
    "tensors.bson": ("BSON, 2.1 M tensors", oversized_julia.bson_tensors),
    "numbers.bson": ("BSON, 25 M numbers", oversized_julia.bson_numbers),
    "keys.bson": ("BSON, 2.1 M keys", oversized_julia.bson_keys),
    "tensors.jld2": ("JLD2, 2.1 M tensors", oversized_julia.jld2_tensors),
    "numbers.jld2": ("JLD2, 7 M numbers", oversized_julia.jld2_numbers),
    "pairs.jld2": ("JLD2, 2.1 M entries in groups of two", oversized_julia.jld2_pairs),
    "tensors.h5": ("HDF5, 2.1 M tensors", lambda path: hdf5(path, [2100, 1000], add_tensor)),
    "dense.h5": (
        "HDF5, the same in the 1.8 format",
        lambda path: hdf5(path, [2100, 1000], add_tensor, libver=("v108", "v108")),
    ),
    "pairs.h5": ("HDF5, 2.1 M entries in groups of two", lambda path: hdf5(path, [2] * 20, add_tensor)),
    "attributes.h5": ("HDF5, 2.1 M attributes", lambda path: hdf5(path, [2100], add_attributes)),
    "strings.h5": ("HDF5, 25 M strings", lambda path: hdf5(path, [100], add_strings)),
    "values.h5": (
        "HDF5, 25 M numbers in attributes",
        lambda path: hdf5(path, [100], add_long_attribute, libver=("v108", "v108")),
    ),
}
