"""Writes the benchmark's inputs, one tensor at a time."""

import json
import os
import struct

import h5py
import torch

SIDE = 4096
CODES = {"float32": "F32", "float16": "F16", "bfloat16": "BF16", "float8_e4m3fn": "F8_E4M3"}


def write(path, names, like, values):
    size = like.numel() * like.element_size()
    code = CODES[str(like.dtype).removeprefix("torch.")]
    entries = {
        name: {"dtype": code, "shape": list(like.shape), "data_offsets": [index * size, (index + 1) * size]}
        for index, name in enumerate(names)
    }
    header = json.dumps(entries).encode()
    header += b" " * (-len(header) % 8)
    with open(path, "wb") as file:
        file.write(struct.pack("<Q", len(header)) + header)
        for tensor in values:
            file.write(tensor.view(torch.uint8).numpy().data)
    os.sync()  # Or the write-back would compete with what is timed next.
    return path


def weights(path, size, dtype="float32", noise=0.0, rows=SIDE):
    """Matrices of normal values. With noise, every element differs a little from the file without."""
    generator = torch.Generator().manual_seed(0)
    matrix = 0.02 * torch.randn(rows, SIDE, generator=generator)
    matrix = (matrix * (1 + noise * torch.randn(rows, SIDE, generator=generator))).to(getattr(torch, dtype))
    count = max(size // matrix.nbytes, 1)
    names = [f"layers.{index}.weight" for index in range(count)]
    return write(path, names, matrix, (matrix.roll(index, 0) for index in range(count)))


def many_tensors(path, count):
    names = [f"layers.{index // 100}.experts.{index % 100}.weight" for index in range(count)]
    values = torch.randn(count, 4, 4)
    return write(path, names, values[0], [values])


def many_datasets(path, count):
    with h5py.File(path, "w") as file:
        for index, values in enumerate(torch.randn(count, 4, 4).numpy()):
            file[f"layers.{index // 100}/experts.{index % 100}.weight"] = values
    return path
