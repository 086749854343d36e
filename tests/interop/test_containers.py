"""HDF5, NumPy and sharded files against h5py, NumPy, PyTorch and, where it is installed, Keras."""

import os
import shutil

import cli
import h5py
import numpy as np
import pytest
import torch
from safetensors.torch import save_file

DTYPES = ["bool", "int8", "uint8", "int16", "int32", "int64", "uint64", "float16", "float32", "float64", "complex64"]


@pytest.fixture
def arrays():
    random = np.random.default_rng(0)
    made = {f"types.{dtype}": (random.random((5, 3)) * 100 - 0.5).clip(0).astype(dtype) for dtype in DTYPES}
    return made | {"scalar": np.array(2.5), "empty": np.zeros((0, 3), "f4"), "größe": random.random((300, 400))}


def assert_same(loaded, expected):
    assert loaded.dtype == expected.dtype
    np.testing.assert_array_equal(loaded, expected, strict=True)


@pytest.mark.parametrize(("extension", "load"), [("h5", h5py.File), ("npz", np.load)])
def test_exports_load_with_equal_values(tmp_path, arrays, extension, load):
    save_file({name: torch.from_numpy(array) for name, array in arrays.items()}, tmp_path / "in.safetensors")
    with load(cli.export(tmp_path / "in.safetensors", tmp_path / f"out.{extension}")) as file:
        assert set(file) == set(arrays)
        for name, array in arrays.items():
            assert_same(np.asarray(file[name][()]), array)


def test_fortran_order_and_big_endian_survive_conversion(tmp_path):
    source = cli.fixture("containers/array.npy")
    expected = np.load(source).astype("<f4")
    assert_same(np.load(cli.export(source, tmp_path / "out.npz"))["array"], expected)
    assert_same(np.load(cli.export(tmp_path / "out.npz", tmp_path / "out.npy")), expected)
    with h5py.File(cli.export(source, tmp_path / "out.h5")) as file:
        assert_same(file["array"][()], expected)


def test_hdf5_keeps_nesting_ties_and_plain_values(tmp_path):
    weight = torch.randn(4, 3)
    state = {
        "model": {"embed": weight, "head": weight, "t": weight.T, "low": weight.bfloat16()},
        "epoch": 3,
        "tag": "é",
    }
    torch.save(state, tmp_path / "in.pt")
    with h5py.File(cli.export(tmp_path / "in.pt", tmp_path / "out.h5"), "r+") as file:
        assert file["model/embed"] == file["model/head"]
        assert_same(file["model/t"][()], weight.T.numpy())
        assert_same(file["model/low"][()], weight.bfloat16().float().numpy())
        assert dict(file.attrs) == {"epoch": 3, "tag": "é"}
        file["added"] = np.arange(5000)
    assert cli.check(tmp_path / "out.h5")["verdict"] == "healthy"


@pytest.mark.parametrize("libver", ["earliest", ("v110", "v110")])
@pytest.mark.parametrize("filters", [{}, {"compression": "gzip", "shuffle": True}, {"fletcher32": True}])
def test_chunked_values_are_those_of_h5py(tmp_path, libver, filters):
    values = np.random.default_rng(1).standard_normal((301, 77, 53)).astype(">f4")
    with h5py.File(
        tmp_path / "in.h5", "w", libver=libver, userblock_size=1024 if libver == "earliest" else 16384
    ) as file:
        file.create_dataset("chunked", data=values, chunks=(64, 10, 53), **filters)
        file["contiguous"] = values
    exported = np.load(cli.export(tmp_path / "in.h5", tmp_path / "out.npz"))
    for name in ["chunked", "contiguous"]:
        assert_same(exported[name], values.astype("<f4"))


def test_the_newest_format_is_never_called_damaged(tmp_path):
    with h5py.File(tmp_path / "latest.h5", "w", libver="latest") as file:
        file["plain"] = np.ones(3)
        file["mask"] = np.ones(3, bool)
        file.create_dataset("packed", data=np.ones((50, 50)), compression="gzip")
    report = cli.check(tmp_path / "latest.h5")
    assert report["verdict"] in {"healthy", "unchecked"}
    assert len(report["tensors"]) == 3


def test_a_file_that_its_writer_holds_open_is_read(tmp_path):
    with h5py.File(tmp_path / "live.h5", "w") as file:
        file["weight"] = np.arange(4.0)
        file.flush()
        assert cli.check(tmp_path / "live.h5")["tensors"][0]["mean"] == 1.5


@pytest.mark.parametrize("name", ["keras3.weights.h5", "keras_legacy.h5"])
def test_keras_loads_a_file_that_was_built_anew(tmp_path, name):
    os.environ["KERAS_BACKEND"] = "torch"
    keras = pytest.importorskip("keras", reason="Keras is not installed")

    # Dropping a damaged dataset makes the export more than a copy.
    source = tmp_path / name
    shutil.copy(cli.fixture(f"containers/{name}"), source)
    with h5py.File(source, "r+") as file:
        file.create_dataset("spoiled", data=np.frombuffer(b"soon damaged", "u1"), fletcher32=True)
    source.write_bytes(source.read_bytes().replace(b"soon damaged", b"now  damaged"))
    target = cli.export(source, tmp_path / f"new.{name}", "--drop-lost")

    if "legacy" in name:
        model = keras.models.load_model(target, compile=False)
    else:
        model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(4), keras.layers.Dense(2)])
        model.load_weights(target)
    assert_same(model.get_weights()[0], np.arange(12, dtype="f4").reshape(3, 4))
