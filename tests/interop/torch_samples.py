"""Awkward things for PyTorch to save, and ways to compare what comes back."""

import contextlib
import pickle
import warnings
from unittest import mock

import numpy as np
import pytest
import torch

DTYPES = """bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64 complex32 complex64
complex128 float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz float8_e8m0fnu"""


class Tagged(torch.Tensor):
    """A subclass that holds its own values."""


class Reduces:
    """Pickles as the call that it is given."""

    def __init__(self, *recipe):
        self.recipe = recipe

    def __reduce__(self):
        return self.recipe


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = torch.nn.Embedding(6, 4)
        self.body = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.BatchNorm1d(4))
        self.head = torch.nn.Linear(4, 6, bias=False)
        self.head.weight = self.embed.weight

    def forward(self, tokens):
        return self.head(self.body(self.embed(tokens)))


def net(seed=0):
    torch.manual_seed(seed)
    return Net().eval()


def every_dtype():
    torch.manual_seed(1)
    values = torch.rand(3, 5) * 9 + 0.5
    with warnings.catch_warnings(action="ignore"):
        tensors = {name: values.to(getattr(torch, name)) for name in DTYPES.split()}
    return tensors | {"scalar": torch.tensor(2.5), "empty": torch.zeros(0, 3)}


def views():
    torch.manual_seed(2)
    base = torch.randn(6, 8)
    waves = torch.randn(3, 4, dtype=torch.complex64)
    noted = torch.randn(3)
    noted.origin = "somewhere"
    return {
        "base": base,
        "tied": base.detach(),
        "transposed": base.T,
        "strided": base[1::2, 2:7:2],
        "expanded": torch.randn(4).expand(3, 4),
        "channels_last": torch.randn(2, 3, 4, 5).to(memory_format=torch.channels_last),
        "conjugated": waves.conj(),
        "negated": torch.randn(5, dtype=torch.complex64).conj().clone().conj()._neg_view(),
        "real_negated": torch._neg_view(torch.rand(7)),
        "parameter": torch.nn.Parameter(torch.randn(2, 2)),
        "subclass": torch.randn(4).as_subclass(Tagged),
        "with_attribute": noted,
    }


def sparse():
    torch.manual_seed(3)
    matrix = torch.randn(4, 6).relu()
    batch = torch.stack([matrix, 2 * matrix])
    hybrid = torch.stack([matrix, matrix / 2, 3 * matrix], dim=-1)
    with warnings.catch_warnings(action="ignore"):
        tensors = {
            "coo": matrix.to_sparse(),
            "coo_hybrid": hybrid.to_sparse(2),
            "coo_empty": torch.zeros(3, 3).to_sparse(),
            "coo_uncoalesced": torch.sparse_coo_tensor([[2, 0, 2], [1, 1, 1]], [1.5, 2.0, -4.0], (3, 3)),
            "csr_int32": torch.sparse_csr_tensor(*torch.tensor([[0, 1, 3], [2, 0, 1]]).int(), [1.0, 2.0, 3.0], (2, 3)),
        }
        for name in ("csr", "csc", "bsr", "bsc"):
            options = {"layout": getattr(torch, f"sparse_{name}"), "blocksize": (2, 3) if name[0] == "b" else None}
            tensors[name] = matrix.to_sparse(**options)
            tensors[f"{name}_batched"] = batch.to_sparse(**options)
            tensors[f"{name}_hybrid"] = hybrid.to_sparse(**options, dense_dim=1)
    return tensors


def quantized():
    torch.manual_seed(4)
    values = torch.randn(3, 4)
    scales = torch.tensor([0.1, 0.02, 0.05, 0.3], dtype=torch.float64)
    with warnings.catch_warnings(action="ignore"):
        return {
            "qint8": torch.quantize_per_tensor(values, 0.05, -3, torch.qint8),
            "quint8": torch.quantize_per_tensor(values, 0.05, 120, torch.quint8),
            "qint32": torch.quantize_per_tensor(values, 1e-4, 0, torch.qint32),
            "channels": torch.quantize_per_channel(values, scales, torch.tensor([0, 5, -7, 1]), 1, torch.qint8),
            "float_zeros": torch.quantize_per_channel(values, scales.float(), scales.float() * 300, 1, torch.quint8),
        }


SAMPLES = {"dtypes": every_dtype, "views": views, "sparse": sparse, "quantized": quantized}


def save(value, path, container="zip", protocol=2):
    if container == "pickle":
        path.write_bytes(pickle.dumps(value, protocol))
    else:
        torch.save(value, path, pickle_protocol=protocol, _use_new_zipfile_serialization=container == "zip")
    return path


@contextlib.contextmanager
def saved_from(device):
    """Inside this, storages are tagged as if they were on `device`."""
    with mock.patch("torch.serialization.location_tag", return_value=device):
        yield


def locations(path):
    """The location tag of every storage."""
    found = set()
    torch.load(path, lambda storage, location: (found.add(location), storage)[1], weights_only=False)
    return found


def logical(tensor):
    """The elements as a plain dense tensor."""
    if isinstance(tensor, np.ndarray):
        return torch.from_numpy(tensor.astype(tensor.dtype.newbyteorder("="), order="C"))
    if tensor.is_quantized:
        return tensor.dequantize()
    return tensor.detach().to_dense().as_subclass(torch.Tensor).resolve_conj().resolve_neg()


def assert_same_tensor(actual, expected):
    actual, expected = logical(actual), logical(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert torch.equal(*(each.contiguous().reshape(-1).view(torch.uint8) for each in (actual, expected)))


def assert_same(actual, expected):
    """Equal all the way down, in type as well."""
    assert type(actual) is type(expected)
    if isinstance(expected, torch.Tensor):
        assert (actual.layout, actual.dtype) == (expected.layout, expected.dtype)
        assert (actual.device.type, actual.requires_grad) == ("cpu", expected.requires_grad)
        assert_same_tensor(actual, expected)
    elif isinstance(expected, np.ndarray):
        np.testing.assert_array_equal(actual, expected, strict=True)
    elif isinstance(expected, dict):
        assert_same(list(actual.items()), list(expected.items()))
    elif isinstance(expected, list | tuple):
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair)
    else:
        assert actual == expected


def assert_statistics(report, tensors):
    """The report has a row for each of `tensors` and no other, with the figures that PyTorch computes."""
    rows = {row["path"]: row for row in report["tensors"]}
    assert rows.keys() == tensors.keys()
    for path, tensor in tensors.items():
        row, values = rows[path], logical(tensor)
        assert (row["status"], row["shape"]) == ("ok", list(values.shape)), path
        if isinstance(tensor, torch.Tensor):
            assert f"torch.{row['dtype']}" == str(tensor.dtype)
        if values.numel() == 0 or "same_as" in row:
            continue
        values = values.to(torch.complex128).abs() if values.is_complex() else values.double()
        figures = {"min": values.min(), "max": values.max(), "mean": values.mean(), "std": values.std(correction=0)}
        for name, figure in figures.items():
            assert row[name] == pytest.approx(figure.item(), rel=1e-6, abs=1e-7), (path, name)
        assert row["zeros"] == (values == 0).sum(), path


def load_by_computed_offsets(path):
    """The strictest way to load: it trusts that every record is padded exactly as PyTorch pads it."""
    with torch.utils.serialization.config.patch({"load.calculate_storage_offsets": True}):
        return torch.load(path, mmap=True)
