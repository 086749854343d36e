"""HDF5 attributes, large chunked tables and exports that resume training, against h5py and Keras."""

import os
import pickle
import subprocess
import zlib

import cli
import h5py
import numpy as np
import pytest
import torch

RECORD = np.dtype([("id", "<i2"), ("name", h5py.string_dtype()), ("box", ">f4", (2,))])
ATTRIBUTES = {
    "float64": 0.01,
    "float16": np.float16(0.5),
    "big-endian": np.arange(3, dtype=">i4"),
    "uint64": np.uint64(2**64 - 1),
    "bool": np.array([True, False]),
    "complex": np.complex64(1 + 2j),
    "matrix": np.arange(6, dtype="f4").reshape(2, 3),
    "one": np.ones((1, 1), "i1"),
    "no rows": np.zeros((0, 3), "i2"),
    "null": h5py.Empty("i4"),
    "text": "größe",
    "no text": "",
    "texts": np.array([["a", ""], ["ccc", "d"]], h5py.string_dtype()),
    "bytes": np.bytes_(b"caf\xe9"),
    "fixed": np.array([b"a", b"bc"], "S7"),
    "opaque": np.void(b"\0\1\2"),
    "enum": np.array([1, 7], h5py.enum_dtype({"low": 1, "high": 7}, "u2")),
    "record": np.array([(1, "x", (1, 2)), (2, "yz", (3, 4))], RECORD),
    "ragged": np.array([np.arange(2), np.arange(0), np.arange(3)], h5py.vlen_dtype("i8")),
    "large": np.arange(250_001, dtype="f4"),
    "a/b": 1,
    "child": "also a link",
}


def assert_same_attributes(got, want):
    assert set(got.attrs) == set(want.attrs)
    for name in want.attrs:
        new, old = got.attrs.get_id(name), want.attrs.get_id(name)
        assert (new.get_type(), new.shape) == (old.get_type(), old.shape), name
        assert pickle.dumps(got.attrs[name]) == pickle.dumps(want.attrs[name]), name


@pytest.fixture
def annotated(tmp_path):
    with h5py.File(tmp_path / "in.h5", "w", libver="v108") as file:
        file["module.group/child"] = np.arange(6, dtype="i1")
        file["module.tied"] = file["module.group/child"]
        file["labels"] = np.array([["cat", "dog"]], h5py.string_dtype())
        file.create_dataset("codes", data=np.array([b"ab", b"c"]), maxshape=(None,))
        file["nothing"] = h5py.Empty("f8")
        for path in ["/", "module.group", "module.group/child"]:
            file[path].attrs.update(ATTRIBUTES)
        file["labels"].attrs["language"] = "en"
    return tmp_path / "in.h5"


def test_a_new_file_keeps_attributes_with_their_types_and_shapes(tmp_path, annotated):
    with (
        h5py.File(annotated) as old,
        h5py.File(cli.export(annotated, tmp_path / "out.h5", "--strip-prefix", "module.")) as new,
    ):
        for path in ["/", "module.group", "module.group/child", "module.tied", "labels"]:
            assert_same_attributes(new[path.removeprefix("module.")], old[path])
        for path in ["labels", "codes", "nothing"]:
            assert (new[path].dtype, repr(new[path][()])) == (old[path].dtype, repr(old[path][()]))


def test_what_a_target_cannot_keep_is_named(tmp_path):
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file["module.w"] = np.ones(3)
        file["module.w"].attrs.update(scale=0.5, source=file["module.w"].ref)
    for extension, named in [("pt", "w/scale"), ("safetensors", "w/scale"), ("npz", "w/scale"), ("h5", "w/source")]:
        result = cli.run("export", tmp_path / "in.h5", tmp_path / f"out.{extension}", "--strip-prefix", "module.")
        assert result.returncode == 0, result.stderr
        assert named in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (0.01, 0.5),
        (np.zeros((2, 3)), np.zeros((3, 2))),
        (np.void(b"ab"), np.void(b"ac")),
        (np.zeros(250_001, "i1"), np.eye(1, 250_001, 7, "i1")[0]),
        ("/x", "/y"),
    ],
    ids=["number", "shape", "opaque", "large", "reference"],
)
@pytest.mark.parametrize("owner", ["x", "text"])
def test_diff_sees_the_attributes_of_datasets(tmp_path, owner, old, new):
    for name, value in {"a": old, "same": old, "b": new}.items():
        with h5py.File(tmp_path / f"{name}.h5", "w", libver="v108") as file:
            file.update(x=np.ones(3), y=np.ones(3), text="words")
            file[owner].attrs["it"] = file[value].ref if isinstance(value, str) else value
    assert cli.run("diff", tmp_path / "a.h5", tmp_path / "same.h5").returncode == 0
    assert cli.run("diff", tmp_path / "a.h5", tmp_path / "b.h5").returncode == 1


@pytest.mark.parametrize(
    ("shape", "chunks"),
    [((300, 3000), (300, 1)), ((2, 70, 90, 50), (1, 32, 7, 50)), ((1000, 900), (333, 400)), ((400_000,), (7,))],
)
def test_any_grid_of_chunks_is_read_in_either_order(tmp_path, shape, chunks):
    values = np.random.default_rng(0).standard_normal(shape, "f4")
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file.create_dataset("w", data=values, chunks=chunks)
    np.testing.assert_array_equal(np.load(cli.export(tmp_path / "in.h5", tmp_path / "out.npy")), values)
    with h5py.File(cli.export(tmp_path / "in.h5", tmp_path / "out.jld2")) as file:
        np.testing.assert_array_equal(file["w"][()].T, values)


def save_tables(path, chunk, *widths):
    """Each table is one row of equal gzip chunks."""
    packed = zlib.compress(chunk.tobytes(), 1)
    with h5py.File(path, "w") as file:
        for columns in widths:
            table = file.create_dataset(
                str(columns), (len(chunk), columns), "f4", chunks=chunk.shape, compression="gzip"
            )
            for column in range(0, columns, chunk.shape[1]):
                table.id.write_direct_chunk((0, column), packed)
    return path


def test_tables_wider_than_the_workers_cache_are_read(tmp_path):
    chunk = np.arange(1024, dtype="f4")[:, None].repeat(1024, 1)
    report = cli.check(save_tables(tmp_path / "wide.h5", chunk, 160 * 1024, 40 * 1024))
    assert report["verdict"] == "healthy"
    assert [(row["min"], row["max"], row["mean"]) for row in report["tensors"]] == [(0, 1023, pytest.approx(511.5))] * 2


def test_a_lack_of_memory_is_not_blamed_on_the_file(tmp_path):
    path = save_tables(tmp_path / "in.h5", np.ones((1024, 64 * 1024), "f4"), 64 * 1024)
    command = ["sh", "-c", 'ulimit -v 250000 && exec "$@"', "sh", cli.PROGRAM, "check", path]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if "Sanitizer" in result.stderr:
        pytest.skip("A sanitizer cannot start under a limit on memory")
    assert result.returncode == 2, result.stdout
    assert "memory" in result.stdout


def test_an_endless_loop_in_the_library_is_damage(tmp_path):
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file.attrs["note"] = "x"
    data = bytearray((tmp_path / "in.h5").read_bytes())
    first_object = data.index(b"GCOL") + 16
    data[first_object : first_object + 16] = bytes(16)  # Free space of no size, which the library never gets past.
    (tmp_path / "in.h5").write_bytes(data)
    assert cli.check(tmp_path / "in.h5")["verdict"] == "corrupt"


@pytest.fixture
def keras():
    os.environ["KERAS_BACKEND"] = "torch"
    return pytest.importorskip("keras", reason="Keras is not installed")


def compiled(keras, dtype):
    layers = [keras.layers.Dense(8, "tanh", dtype=dtype), keras.layers.BatchNormalization(), keras.layers.Dense(2)]
    model = keras.Sequential([keras.Input((3,)), *layers])
    model.compile(keras.optimizers.Adam(0.01), "mse")
    model.optimizer.build(model.trainable_variables)
    return model


def after_a_step(model):
    batch = np.linspace(-1, 1, 12, dtype="f4").reshape(4, 3)
    model.train_on_batch(batch, batch[:, :2])
    return [variable.value.detach().clone() for variable in model.variables + model.optimizer.variables]


@pytest.mark.parametrize(
    ("name", "options", "dtype"),
    [
        ("in.weights.h5", [], "float32"),
        ("in.weights.h5", ["--weights-only"], "float32"),
        ("in.weights.h5", ["--weights-only"], "bfloat16"),
        ("in.keras", [], "float32"),
    ],
)
def test_keras_resumes_with_the_same_step(tmp_path, keras, name, options, dtype):
    model, resumed = compiled(keras, dtype), compiled(keras, dtype)
    after_a_step(model)
    (model.save if name.endswith(".keras") else model.save_weights)(tmp_path / name)
    resumed.load_weights(cli.export(tmp_path / name, tmp_path / "out.weights.h5", *options))
    torch.testing.assert_close(after_a_step(resumed), after_a_step(model), rtol=0, atol=0)
    if name.endswith(".h5"):
        with h5py.File(tmp_path / name) as old, h5py.File(tmp_path / "out.weights.h5") as new:
            assert new["layers/dense/vars/0"].dtype == old["layers/dense/vars/0"].dtype


@pytest.mark.parametrize(("name", "options"), [("model.keras", []), ("model.h5", []), ("model.h5", ["--weights-only"])])
def test_keras_loads_a_whole_model_and_takes_the_same_step(tmp_path, keras, name, options):
    model = compiled(keras, "float32")
    model.compile(keras.optimizers.Adam(0.01), keras.losses.MeanSquaredError())
    after_a_step(model)
    model.save(tmp_path / name)
    steps = []
    for path in [tmp_path / name, cli.export(tmp_path / name, tmp_path / f"new.{name}", *options)]:
        loaded = keras.models.load_model(path)
        if name.endswith(".h5"):  # Keras 3 cannot train with the optimizer of this older format.
            loaded.compile(keras.optimizers.Adam(0.01), "mse")
        steps.append(after_a_step(loaded))
    torch.testing.assert_close(*steps, rtol=0, atol=0)


@pytest.mark.parametrize("source", ["a.h5", "a.weights.h5", "a.keras"])
@pytest.mark.parametrize("target", ["b.h5", "b.weights.h5"])
def test_a_name_that_misleads_keras_is_warned_of(tmp_path, keras, source, target):
    model = compiled(keras, "float32")
    (model.save_weights if "weights" in source else model.save)(tmp_path / source)
    result = cli.run("export", tmp_path / source, tmp_path / target)
    assert result.returncode == 0
    if "under a name" in result.stderr:
        with pytest.raises(ValueError, match=r"[Ll]ayer|objects"):
            model.load_weights(tmp_path / target)
    else:
        model.load_weights(tmp_path / target)


def test_pytorch_takes_the_same_step_from_hdf5(tmp_path):
    model, resumed = (torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.BatchNorm1d(4)) for _ in range(2))
    torch.save(model.state_dict(), tmp_path / "in.pt")
    with h5py.File(cli.export(tmp_path / "in.pt", tmp_path / "out.h5")) as file:
        resumed.load_state_dict({name: torch.as_tensor(dataset[()]) for name, dataset in file.items()})
    for each in [model, resumed]:
        each(torch.linspace(-1, 1, 12).reshape(4, 3)).exp().sum().backward()
        torch.optim.SGD(each.parameters(), 0.1).step()
    torch.testing.assert_close(resumed.state_dict(), model.state_dict(), rtol=0, atol=0)


def many_lists(file):
    for index in range(10_000):  # Never written, so the file is small.
        file.create_dataset(str(index), (250_000,), "S4")


def many_attributes(file):
    file.attrs.update({str(index): np.zeros(250_000, "u1") for index in range(40)})


@pytest.mark.parametrize(
    ("fill", "limit"),
    [(many_lists, "bytes of names and plain values"), (many_attributes, "attributes of one HDF5 object")],
)
def test_a_file_past_a_limit_is_refused_with_its_name(tmp_path, fill, limit):
    with h5py.File(tmp_path / "large.h5", "w", libver=("v108", "v108")) as file:
        fill(file)
    [finding] = cli.check(tmp_path / "large.h5")["findings"]
    assert finding["code"] == "over-limit"
    assert limit in finding["message"]
