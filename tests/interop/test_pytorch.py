"""What we read from files that PyTorch and NumPy have just written."""

import argparse
import collections
import pickle
import sys
import zipfile
from unittest import mock

import cli
import numpy as np
import pytest
import torch
from torch_samples import SAMPLES, assert_statistics, net, saved_from

pytestmark = pytest.mark.filterwarnings("ignore")
Pair = collections.namedtuple("Pair", "first second")


@pytest.mark.parametrize("container", ["zip", "legacy", "pickle"])
@pytest.mark.parametrize("sample", SAMPLES)
def test_statistics_agree(tmp_path, sample, container):
    tensors, path = SAMPLES[sample](), tmp_path / "sample"
    if container == "pickle":
        path.write_bytes(pickle.dumps(tensors))
    else:
        torch.save(tensors, path, _use_new_zipfile_serialization=container == "zip")
    report = cli.check(path)
    assert report["verdict"] == "healthy"
    assert_statistics(report, tensors)


@pytest.mark.parametrize("protocol", range(6))
def test_numpy_arrays_in_every_protocol(tmp_path, protocol):
    values = np.random.default_rng(0).normal(size=(40, 30, 5))
    arrays = {
        "plain": values.astype("f4"),
        "fortran": np.asfortranarray(values),
        "rolled": values.transpose(1, 2, 0),
        "big_endian": values.astype(">f2"),
        "flags": values > 0,
        "scalar": np.array(3, dtype="i2"),
        "empty": np.zeros((0, 2)),
    }
    others = {"labels": np.array(["cat", "dög"]), "epoch": np.int64(3), "options": argparse.Namespace(rate=0.1)}
    nested = {"objects": np.array([values[0], None], dtype=object), "pair": Pair(1, values[1])}
    path = tmp_path / "arrays.pkl"
    path.write_bytes(pickle.dumps(arrays | others | nested, protocol))
    report = cli.check(path)
    assert (report["format"], report["verdict"]) == ("pickle", "healthy")
    assert_statistics(report, arrays | {"objects/0": values[0], "pair/1": values[1]})
    assert "[cat, dög]" in cli.run("show", path).stdout

    # Statistics do not depend on the order of the axes, so look at the elements too.
    converted = torch.load(cli.export(path, tmp_path / "arrays.pt"))
    for name, array in arrays.items():
        np.testing.assert_array_equal(converted[name].numpy(), array)
    assert converted["epoch"] == 3


def test_out_of_band_buffers_are_not_in_the_file(tmp_path):
    path = tmp_path / "hollow.pkl"
    path.write_bytes(pickle.dumps({"weight": np.ones(4)}, 5, buffer_callback=[].append))
    assert cli.check(path)["verdict"] == "pointer-only"


@pytest.mark.parametrize("zipped", [True, False])
def test_a_whole_module_has_the_names_of_its_state_dict(tmp_path, zipped):
    torch.save({"model": net()}, tmp_path / "net.pt", _use_new_zipfile_serialization=zipped)
    expected = {f"model/{name}": tensor for name, tensor in net().state_dict().items()}
    assert_statistics(cli.check(tmp_path / "net.pt"), expected)


def test_packed_parameters_of_a_quantized_model(tmp_path):
    model = torch.ao.quantization.quantize_dynamic(torch.nn.Sequential(torch.nn.Linear(8, 4)))
    torch.save(model.state_dict(), tmp_path / "packed.pt")
    weight, bias = model[0]._weight_bias()
    packed = "0._packed_params._packed_params"
    expected = {name: model.state_dict()[name] for name in ("0.scale", "0.zero_point")}
    assert_statistics(cli.check(tmp_path / "packed.pt"), expected | {f"{packed}/0": weight, f"{packed}/1": bias})


def test_a_big_endian_file(tmp_path):
    tensors = {"a": torch.randn(5), "b": torch.arange(4), "c": torch.randn(3, dtype=torch.complex64)}
    swapped = {name: torch.from_numpy(tensor.numpy().byteswap()) for name, tensor in tensors.items()}
    with mock.patch.object(sys, "byteorder", "big"):
        torch.save(swapped, tmp_path / "big.pt")
    assert_statistics(cli.check(tmp_path / "big.pt"), tensors)
    for options in ([], ["--weights-only"]):
        loaded = torch.load(cli.export(tmp_path / "big.pt", tmp_path / "out.pt", "--force", *options))
        assert all(torch.equal(loaded[name], tensor) for name, tensor in tensors.items())


def test_an_archive_that_was_zipped_again(tmp_path):
    state = net().state_dict()
    torch.save(state, tmp_path / "net.pt")
    with zipfile.ZipFile(tmp_path / "net.pt") as old, zipfile.ZipFile(tmp_path / "again.pt", "w") as new:
        for name in sorted(old.namelist(), reverse=True):
            new.writestr(name, old.read(name), zipfile.ZIP_DEFLATED)
    assert_statistics(cli.check(tmp_path / "again.pt"), state)
    loaded = torch.load(cli.export(tmp_path / "again.pt", tmp_path / "out.pt"), mmap=True)
    assert all(torch.equal(loaded[name], tensor) for name, tensor in state.items())


def test_checksums_that_are_switched_off_are_not_damage(tmp_path):
    with torch.utils.serialization.config.patch({"save.compute_crc32": False}):
        torch.save({"weight": torch.ones(3), "bias": torch.zeros(3)}, tmp_path / "fast.pt")
    assert cli.check(tmp_path / "fast.pt")["verdict"] == "healthy"
    assert zipfile.ZipFile(cli.export(tmp_path / "fast.pt", tmp_path / "out.pt")).testzip() is None


def test_skip_data_is_pointer_only(tmp_path):
    with torch.serialization.skip_data():
        torch.save(net().state_dict(), tmp_path / "hollow.pt")
    report = cli.check(tmp_path / "hollow.pt")
    assert report["verdict"] == "pointer-only"
    assert {row["status"] for row in report["tensors"]} == {"pointer-only"}


def test_placeholders_without_param_shapes(tmp_path):
    state = {name: torch.empty(0) if "running" not in name else value for name, value in net().state_dict().items()}
    torch.save(state, tmp_path / "zero3.pt")
    torch.save(net().state_dict() | {"dummy_param": torch.empty(0)}, tmp_path / "sound.pt")
    assert cli.check(tmp_path / "zero3.pt")["verdict"] == "pointer-only"
    assert cli.check(tmp_path / "sound.pt")["verdict"] == "healthy"


def test_packed_dtypes_are_unchecked_and_still_move(tmp_path):
    packed = torch.arange(8, dtype=torch.uint8).view(torch.float4_e2m1fn_x2)
    with saved_from("cuda:1"):
        torch.save({"packed": packed}, tmp_path / "packed.pt")
    assert cli.check(tmp_path / "packed.pt")["verdict"] == "unchecked"
    loaded = torch.load(cli.export(tmp_path / "packed.pt", tmp_path / "out.pt"))
    assert loaded["packed"].view(torch.uint8).tolist() == list(range(8))
