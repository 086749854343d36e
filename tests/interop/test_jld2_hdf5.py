"""libhdf5 reads our JLD2 files. It shares no code with our reader, and checks every header's checksum."""

import cli
import h5py
import numpy as np
import pytest
from safetensors.numpy import save_file


def follow(file, item):
    """The value of a dataset, with its references followed, and a struct as a dict of its stored fields."""
    if isinstance(item, h5py.Reference):
        return follow(file, file[item]) if item else None
    if isinstance(item, h5py.Group):
        return {name: follow(file, child) for name, child in item.items() if name != "_types"}
    if isinstance(item, h5py.Dataset):
        return None if item.shape is None else follow(file, item[()])
    if isinstance(item, np.void):
        return {name: follow(file, item[name]) for name in item.dtype.names}
    if isinstance(item, np.ndarray):
        # HDF5 lists Julia's axes in reverse.
        return [follow(file, each) for each in item.flat] if item.dtype == object else item.T
    return item


def load(path):
    with h5py.File(path) as file:
        return follow(file, file)


def test_every_dtype_keeps_its_elements(tmp_path):
    names = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float16", "float32", "float64"]
    arrays = {name: np.arange(24).astype(name).reshape(2, 3, 4) for name in names}
    arrays["empty"] = np.zeros((0, 3), "float32")
    save_file(arrays, tmp_path / "source.safetensors")
    loaded = load(cli.export(tmp_path / "source.safetensors", tmp_path / "out.jld2"))
    assert loaded.keys() == arrays.keys()
    for name, array in arrays.items():
        np.testing.assert_array_equal(loaded[name], array, strict=True)


def test_a_group_of_thousands(tmp_path):
    save_file({f"w{i}": np.full(2, i, "float32") for i in range(3000)}, tmp_path / "source.safetensors")
    with h5py.File(cli.export(tmp_path / "source.safetensors", tmp_path / "out.jld2")) as file:
        assert len(file) == 3001  # With _types.
        assert file["w2999"][()].tolist() == [2999, 2999]


def test_filled_state_equals_what_jld2_wrote(tmp_path):
    donor = cli.fixture("julia/flux_state_cpu.jld2")
    source = cli.fixture("julia/flux_state_gpu_cuda54.jld2")
    np.testing.assert_equal(load(cli.export(source, tmp_path / "out.jld2", "--fill-from", donor)), load(donor))


def test_tied_weights_are_one_dataset(tmp_path):
    with h5py.File(cli.export(cli.fixture("julia/adam_iddict_tied.bson"), tmp_path / "out.jld2")) as file:
        layers = file[file["model"][()]["layers"]][()]
        first, second, third = (file[file[layer][()]["weight"]] for layer in layers)
        assert second == third
        assert first != second


@pytest.mark.parametrize("name", ["cuda63_values_kept", "knet_jld2knetarray_values_kept", "knet_host_bytes_in_ptr"])
def test_no_gpu_type_is_left(name, tmp_path):
    path = cli.export(cli.fixture(f"julia/{name}.jld2"), tmp_path / "out.jld2")
    with h5py.File(path) as file:
        assert all("julia_type" in committed.attrs for committed in file["_types"].values())
    assert not any(word in path.read_bytes() for word in [b"CuArray", b"KnetArray", b"DeviceMemory"])
