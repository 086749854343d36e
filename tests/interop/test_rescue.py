"""A file is cut and completed from an earlier save. Its framework loads the result, and takes the right next step."""

import os
import pickle

import cli
import h5py
import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from torch import nn


def mend(source, donor, inside):
    """Cuts the source in the middle of these values, and completes it."""
    values = np.asarray(inside).tobytes()
    os.truncate(source, source.read_bytes().index(values) + len(values) // 2)
    return cli.export(source, source.with_name("mended" + "".join(source.suffixes)), "--fill-from", donor)


def arrays_at(epoch):
    random = np.random.default_rng(epoch)
    return {f"layer{index}": random.random((40, 40), "f4") for index in range(4)}


def assert_mixed(loaded, epochs):
    assert list(loaded) == list(arrays_at(0))
    for name, epoch in zip(loaded, epochs, strict=True):
        np.testing.assert_array_equal(loaded[name], arrays_at(epoch)[name], strict=True)


def test_npz_keeps_text_and_objects(tmp_path):
    for epoch in (1, 2):
        np.savez(tmp_path / f"{epoch}.npz", note=f"epoch {epoch}", **arrays_at(epoch), settings={"epoch": epoch})
    loaded = dict(np.load(mend(tmp_path / "2.npz", tmp_path / "1.npz", arrays_at(2)["layer2"]), allow_pickle=True))
    assert (loaded.pop("note").item(), loaded.pop("settings").item()) == ("epoch 2", {"epoch": 1})
    assert_mixed(loaded, [2, 2, 1, 1])


@pytest.mark.parametrize("top", ["model", "state"])
@pytest.mark.parametrize("protocol", [3, 4, 5])
def test_pickle_keeps_a_longer_history(tmp_path, protocol, top):
    def state_at(epoch, name):
        log = [{"loss": np.float32(1 / step)} for step in range(1, 1 + epoch * 400)]
        return {"epoch": epoch, "log": log, name: arrays_at(epoch), "loss": np.float32(epoch)}

    (tmp_path / "1.pkl").write_bytes(pickle.dumps(state_at(1, top), protocol))
    (tmp_path / "3.pkl").write_bytes(pickle.dumps(state_at(3, "model"), protocol))
    loaded = pickle.loads(mend(tmp_path / "3.pkl", tmp_path / "1.pkl", arrays_at(3)["layer1"]).read_bytes())
    assert_mixed(loaded.pop("model"), [3, 1, 1, 1])
    assert loaded == {"epoch": 3, "log": state_at(3, top)["log"], "loss": 1}


@pytest.mark.parametrize(("top", "has_epoch"), [("model", False), ("model", True), ("state", False)])
def test_hdf5_keeps_attributes_and_text(tmp_path, top, has_epoch):
    for epoch, name in {1: top, 2: "model"}.items():
        with h5py.File(tmp_path / f"{epoch}.h5", "w") as file:
            file.attrs["epoch"] = epoch * has_epoch
            file.create_group(name).update(arrays_at(epoch))
            file[name]["layer3"].attrs["unit"] = "volt"
            file["note"] = "a dataset of text"
    with h5py.File(mend(tmp_path / "2.h5", tmp_path / "1.h5", arrays_at(2)["layer2"])) as file:
        assert (file.attrs["epoch"], file["model/layer3"].attrs["unit"]) == (2 * has_epoch, "volt")
        assert file["note"][()] == b"a dataset of text"
        assert_mixed({name: dataset[()] for name, dataset in file["model"].items()}, [2, 2, 1, 1])


def test_safetensors(tmp_path):
    for epoch in (1, 2):
        save_file({name: torch.tensor(array) for name, array in arrays_at(epoch).items()}, tmp_path / f"{epoch}.st")
    loaded = load_file(mend(tmp_path / "2.st", tmp_path / "1.st", arrays_at(2)["layer1"]))
    assert_mixed({name: tensor.numpy() for name, tensor in loaded.items()}, [2, 1, 1, 1])


def test_a_run_of_zeros_is_filled(tmp_path):
    own, donor = ({f"fc{index}.weight": torch.randn(500, 500) for index in range(4)} for _ in range(2))
    save_file(own, tmp_path / "own.st")
    save_file(donor, tmp_path / "donor.st")
    data = (tmp_path / "own.st").read_bytes()
    (tmp_path / "own.st").write_bytes(data[:-1_501_001] + bytes(1_501_001))
    mended = tmp_path / "mended.st"
    assert "warning" not in cli.run("export", tmp_path / "own.st", mended, "--fill-from", tmp_path / "donor.st").stderr
    torch.testing.assert_close(load_file(mended), donor | {name: own[name] for name in ("fc0.weight", "fc1.weight")})

    result = cli.run("export", tmp_path / "own.st", tmp_path / "again.st", "--fill-from", tmp_path / "own.st")
    assert result.returncode != 0
    assert "zero-run" in result.stderr


def save_as(path, arrays):
    if path.suffix == ".pkl":
        path.write_bytes(pickle.dumps(arrays))
    elif path.suffix == ".legacy":
        tensors = {name: torch.tensor(array) for name, array in arrays.items()}
        torch.save(tensors, path, _use_new_zipfile_serialization=False)
    else:
        np.savez(f"{path}.npz", **arrays)
        cli.export(f"{path}.npz", path)
    return path


def load_any(path):
    return dict(np.load(cli.export(path, f"{path}.npz")))


def zero_from_inside(path, arrays, size):
    """Zeroes from 40 bytes before the end of the second array in the file. Returns the names in the file's order."""
    data = path.read_bytes()
    ends = {name: data.index(array[-1, -1:].tobytes()) + 4 for name, array in arrays.items()}
    names = sorted(ends, key=ends.get)
    start = ends[names[1]] - 40
    size = min(size, len(data) - start)
    path.write_bytes(data[:start] + bytes(size) + data[start + size :])
    return names


@pytest.mark.parametrize("size", [5000, 10**6], ids=["hole", "tail"])
@pytest.mark.parametrize("extension", [".pkl", ".bson", ".params", ".jld2", ".npz", ".pt", ".legacy"])
def test_zeros_that_hit_the_structure_take_the_tensor_before(tmp_path, extension, size):
    own, donor = (save_as(tmp_path / f"{epoch}{extension}", arrays_at(epoch)) for epoch in (2, 1))
    names = zero_from_inside(own, arrays_at(2), size)

    mended = load_any(cli.export(own, tmp_path / f"mended{extension}", "--fill-from", donor))
    for name, epoch in zip(names[:3], [2, 1, 1], strict=True):
        np.testing.assert_array_equal(mended[name], arrays_at(epoch)[name])
    assert any(np.array_equal(mended[names[3]], arrays_at(epoch)[names[3]]) for epoch in (1, 2))

    result = cli.run("export", own, tmp_path / "rest.npz", "--drop-lost")
    assert "Leave out" in result.stdout
    rest = list(np.load(tmp_path / "rest.npz").values())
    assert rest
    assert all(any(np.array_equal(each, array) for array in arrays_at(2).values()) for each in rest)


@pytest.mark.parametrize("extension", [".pkl", ".bson", ".params", ".jld2"])
def test_a_tensor_of_zeros_before_a_cut_is_kept(tmp_path, extension):
    arrays = arrays_at(2) | {"layer1": np.zeros((40, 40), "f4")}
    own, donor = save_as(tmp_path / f"2{extension}", arrays), save_as(tmp_path / f"1{extension}", arrays_at(1))
    assert not load_any(mend(own, donor, arrays["layer2"][0, :1]))["layer1"].any()


def test_an_unfinished_hdf5_download_is_completed_only_by_the_same_save(tmp_path):
    for epoch in (1, 2):
        with h5py.File(tmp_path / f"{epoch}.h5", "w") as file:
            file.update({f"a long name for {name}": array for name, array in arrays_at(epoch).items()})
    whole, own = (tmp_path / "2.h5").read_bytes(), tmp_path / "own.h5"
    own.write_bytes(whole[:9000].ljust(len(whole), b"\0"))
    assert cli.export(own, tmp_path / "mended.h5", "--fill-from", tmp_path / "2.h5").read_bytes() == whole
    assert "no tensor survives" in cli.run("export", own, tmp_path / "x.h5", "--fill-from", tmp_path / "1.h5").stderr


def test_a_pickle_is_completed_from_where_its_damage_begins(tmp_path):
    own, donor = (save_as(tmp_path / f"{epoch}.pkl", arrays_at(epoch)) for epoch in (2, 1))
    own.write_bytes(own.read_bytes().replace(b"\x8c\x06layer2", b"\xff\x06layer2"))
    mended = cli.export(own, tmp_path / "mended.pkl", "--fill-from", donor)
    assert_mixed(pickle.loads(mended.read_bytes()), [2, 2, 1, 1])


def test_damage_within_is_not_blamed_on_the_twin(tmp_path):
    own, donor = (save_as(tmp_path / f"{epoch}.bson", arrays_at(epoch)) for epoch in (2, 1))
    own.write_bytes(own.read_bytes().replace(b"\x03layer2", b"\xeelayer2"))
    result = cli.run("export", own, tmp_path / "mended.bson", "--fill-from", donor)
    assert result.returncode == 2
    assert "damaged within" in result.stderr
    assert "same run" not in result.stderr


@pytest.mark.parametrize(
    ("place", "value"), [(slice(40_001, None), 0), (77, 1e30), (77, np.nan)], ids=["zeros", "outlier", "nan"]
)
def test_an_export_warns_of_the_faults_that_it_copies(tmp_path, place, value):
    weights = {"fc.weight": torch.randn(300, 300)}
    save_file(weights, tmp_path / "sound.st")
    assert "warning" not in cli.run("export", tmp_path / "sound.st", tmp_path / "sound.pt").stderr

    weights["fc.weight"].view(-1)[place] = value
    save_file(weights, tmp_path / "own.st")
    report = cli.check(tmp_path / "own.st")
    result = cli.run("export", tmp_path / "own.st", tmp_path / "own.pt", "--dry-run")
    assert result.returncode == 0
    assert f"warning: The new file is {report['verdict']} like the source, first at fc.weight" in result.stderr
    assert report["findings"][0]["message"] in result.stderr


@pytest.mark.parametrize("is_bare", [False, True])
def test_a_placeholder_is_filled_under_its_own_name(tmp_path, is_bare):
    weights = {"fc.weight": torch.randn(4, 3), "fc.bias": torch.randn(4)}
    lost = torch.empty(4, 3, device="meta") if is_bare else weights | {"fc.weight": torch.empty(0)}
    weights = weights["fc.weight"] if is_bare else weights
    torch.save({"model": lost}, tmp_path / "own.pt")
    torch.save({"state_dict": weights}, tmp_path / "donor.pt")
    mended = cli.export(tmp_path / "own.pt", tmp_path / "mended.pt", "--fill-from", tmp_path / "donor.pt")
    torch.testing.assert_close(torch.load(mended), {"model": weights})


def torch_steps(count, saved=None):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(9, 9), nn.Linear(9, 9))
    optimizer = torch.optim.Adam(model.parameters())
    if saved:
        model.load_state_dict(saved["model"])
        optimizer.load_state_dict(saved["optimizer"])
    for _ in range(count):
        optimizer.zero_grad()
        model(torch.randn(5, 9)).square().sum().backward()
        optimizer.step()
    return {"epoch": count, "model": model.state_dict(), "optimizer": optimizer.state_dict()}


@pytest.mark.parametrize("container", ["zip", "legacy", "pickle"])
def test_pytorch_resumes(tmp_path, container):
    own, donor = torch_steps(5), torch_steps(2)
    for name, state in {"own.pt": own, "donor.pt": donor}.items():
        if container == "pickle":
            (tmp_path / name).write_bytes(pickle.dumps(state))
        else:
            torch.save(state, tmp_path / name, _use_new_zipfile_serialization=container == "zip")
    mended = mend(tmp_path / "own.pt", tmp_path / "donor.pt", own["optimizer"]["state"][2]["exp_avg"])
    loaded = pickle.loads(mended.read_bytes()) if container == "pickle" else torch.load(mended)

    # A legacy file stores tensors in the order of their addresses, so only the cut file tells which survive.
    whole = {row["path"] for row in cli.check(tmp_path / "own.pt")["tensors"] if row["status"] == "ok"}
    groups = {"model": (own["model"], donor["model"])}
    groups |= {f"optimizer/state/{i}": (own["optimizer"]["state"][i], donor["optimizer"]["state"][i]) for i in range(4)}
    for path, (entries, others) in groups.items():
        entries.update({name: others[name] for name in entries if f"{path}/{name}" not in whole})
    assert loaded["epoch"] == 5
    torch.testing.assert_close(torch_steps(1, loaded)["model"], torch_steps(1, own)["model"], rtol=0, atol=0)


@pytest.mark.parametrize("extension", [".weights.h5", ".h5", ".keras"])
def test_keras_resumes(tmp_path, extension):
    os.environ["KERAS_BACKEND"] = "torch"
    keras = pytest.importorskip("keras", reason="Keras is not installed")
    batch = np.random.default_rng(0).random((5, 30), "f4")

    def trained(steps):
        keras.utils.set_random_seed(0)
        # HDF5 gathers small datasets in one block, so a bias could survive a cut in the weight before it.
        layers = [keras.layers.Dense(30, use_bias=False, name=f"fc{index}") for index in range(3)]
        model = keras.Sequential([keras.Input((30,)), *layers], name="net")
        # Keras 3 does not restore an optimizer from the legacy format, so there it has no state.
        model.compile("sgd" if extension == ".h5" else "adam", keras.losses.MeanSquaredError())
        for _ in range(steps):
            model.train_on_batch(batch, batch)
        return model

    own, donor, paths = trained(3), trained(1), [tmp_path / (name + extension) for name in ("own", "donor")]
    for model, path in zip((own, donor), paths, strict=True):
        (model.save_weights if extension == ".weights.h5" else model.save)(path)
    mended = mend(*paths, own.get_weights()[1])
    if extension == ".keras":
        loaded = keras.models.load_model(mended)
    else:
        loaded = trained(2)
        loaded.load_weights(mended)
    if extension == ".h5":
        assert keras.models.load_model(mended).count_params() == own.count_params()

    donor.set_weights(own.get_weights()[:1] + donor.get_weights()[1:])
    for model in (loaded, donor):
        model.train_on_batch(batch, batch)
    for got, expected in zip(loaded.get_weights(), donor.get_weights(), strict=True):
        np.testing.assert_array_equal(got, expected)
