"""Small models of random weights, and ways to save, damage and check them."""

import os
import pickle

import cli
import h5py
import numpy as np
import safetensors.torch
import torch


def weights(*shape, dtype=torch.float32):
    return (0.02 * torch.randn(shape)).to(dtype)


def layers(count=3, rows=24, columns=20, dtype=torch.float32):
    shapes = {"weight": (rows, columns), "bias": (rows,)}
    return {f"layers.{n}.{name}": weights(*shape, dtype=dtype) for n in range(count) for name, shape in shapes.items()}


def save(state, path="model.safetensors"):
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    if path.endswith(".safetensors"):
        safetensors.torch.save_file(state, path, metadata={"format": "pt"})
    elif path.endswith(".npy"):
        np.save(path, next(iter(state.values())).numpy())
    elif path.endswith(".h5"):
        with h5py.File(path, "w") as file:
            file.update({name: value.numpy() for name, value in state.items()})
    elif path.endswith(".pkl"):
        with open(path, "wb") as file:
            pickle.dump(state, file)
    else:
        torch.save(state, path)
    return path


def overwrite(path, offset, data):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


def zero_from(path, offset):
    overwrite(path, offset, bytes(os.path.getsize(path) - offset))


def outcome(path, *options):
    """The verdict, then the code of each error."""
    report = cli.check(path, *options)
    return [report["verdict"], *sorted({each["code"] for each in report["findings"] if each["severity"] == "error"})]
