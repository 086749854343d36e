"""MXNet reads our MXNet fixtures as we do, loads our exports, and resumes training from them."""

import pickle
import struct
import types

import cli
import mxnet as mx
import numpy as np
import pytest

CPU, GPU = 1, 2


def dense(array):
    return array.asnumpy().astype("f8")


def assert_statistics(report, arrays):
    rows = {row["path"]: row for row in report["tensors"]}
    assert rows.keys() == arrays.keys()
    for path, array in arrays.items():
        row, values = rows[path], dense(array)
        assert (row["dtype"], row["shape"]) == (np.dtype(array.dtype).name, list(array.shape))
        if values.size == 0:
            continue
        figures = [values.min(), values.max(), values.mean(), values.std()]
        assert [row[name] for name in ("min", "max", "mean", "std")] == pytest.approx(figures, rel=1e-9, abs=1e-12)


def state_arrays(states):
    """Under the paths that we give them."""
    arrays = {}
    for key, state in states.items():
        if isinstance(state, tuple):
            arrays.update({f"0/{key}/{index}": each for index, each in enumerate(state)})
        else:
            arrays[f"0/{key}"] = state
    return arrays


class AsIfOnGpu(pickle.Pickler):
    """Writes what a run on cpu(N) would have written on gpu(N): the two differ only in each array's device type."""

    def reducer_override(self, value):
        if not isinstance(value, mx.nd.NDArray):
            return NotImplemented
        handle = value.__getstate__()["handle"]
        device = 12 + 8 * value.ndim
        assert struct.unpack_from("<i", handle, device) == (CPU,)
        struct.pack_into("<i", handle, device, GPU)
        return type(value), (None,), {"handle": handle}


class KeepsParameters(pickle.Unpickler):
    """Since MXNet 1.3 an optimizer throws away the parameters that older files hold."""

    def find_class(self, module, name):
        return types.SimpleNamespace if name == "Adam" else super().find_class(module, name)


class Run:
    """A small model and its trainer, on data that depends only on the number of the step."""

    def __init__(self, devices, optimizer):
        self.devices = devices
        self.net = mx.gluon.nn.Dense(3, in_units=5)
        self.net.initialize(mx.init.Constant(0.1), ctx=devices)
        options = {"learning_rate": 0.05, **({"momentum": 0.9} if optimizer == "sgd" else {})}
        self.trainer = mx.gluon.Trainer(self.net.collect_params(), optimizer, options, update_on_kvstore=False)

    def step(self, number):
        batch = np.random.RandomState(number).randn(4, 5)
        with mx.autograd.record():
            losses = [((self.net(part) - 1) ** 2).sum() for part in mx.gluon.utils.split_and_load(batch, self.devices)]
        mx.autograd.backward(losses)
        self.trainer.step(len(batch))
        return [dense(replica) for replica in self.net.weight.list_data()]


@pytest.mark.parametrize("protocol", [0, 2, 4, 5])
@pytest.mark.parametrize(("optimizer", "numbers"), [("adam", [2]), ("sgd", [2]), ("adam", [1, 3]), ("adam", [0, 1])])
def test_training_resumes_with_the_same_next_step(tmp_path, optimizer, numbers, protocol):
    run = Run([mx.cpu(number) for number in numbers], optimizer)
    for number in range(6):
        run.step(number)
    run.net.save_parameters(str(tmp_path / "net.params"))
    run.trainer.save_states(str(tmp_path / "cpu.states"))
    updater = run.trainer._updaters[0]
    with open(tmp_path / "gpu.states", "wb") as file:
        AsIfOnGpu(file, protocol).dump((updater.states, updater.optimizer))
    report = cli.check(tmp_path / "gpu.states")
    assert (report["format"], report["devices"]) == ("mxnet-states", [f"cuda:{number}" for number in numbers])
    assert_statistics(report, state_arrays(updater.states))
    run.step(6)
    expected = run.step(7)[0]  # The second step shows contexts that share one table of counts.

    def resume(states, contexts):
        resumed = Run([mx.cpu(number) for number in range(contexts)], optimizer)
        resumed.net.load_parameters(str(tmp_path / "net.params"), ctx=resumed.devices)
        resumed.trainer.load_states(str(states))
        resumed.step(6)
        return resumed.step(7)

    exported = cli.export(tmp_path / "gpu.states", tmp_path / "exported.states")
    for contexts in {1, len(numbers)}:
        np.testing.assert_allclose(resume(exported, contexts), [expected] * contexts, rtol=1e-5)
    if optimizer == "adam" and 0 not in numbers:  # Without the export, the step counts are not found.
        assert not np.allclose(resume(tmp_path / "cpu.states", 1), expected, rtol=1e-3)


@pytest.mark.parametrize("name", ["mxnet_v2_gpu2.params", "mxnet_v3_numpy_shapes.params"])
def test_parameter_fixtures_and_their_exports(tmp_path, name):
    source = cli.fixture(f"python/{name}")
    for path in (source, cli.export(source, tmp_path / name)):
        with mx.np_shape("v3" in name):
            assert_statistics(cli.check(path), mx.nd.load(str(path)))


@pytest.mark.parametrize("name", ["mxnet_1.9_adam_gpu2.states", "mxnet_1.9_sgd_momentum_gpu2.states"])
def test_state_fixtures_and_their_exports(tmp_path, name):
    source = cli.fixture(f"python/{name}")
    assert_statistics(cli.check(source), state_arrays(pickle.loads(source.read_bytes())[0]))
    for target, key in {"cpu": 0, "cuda:1": 1}.items():
        exported = cli.export(source, tmp_path / f"{key}.states", "--to", target)
        states, optimizer = pickle.loads(exported.read_bytes())
        assert_statistics(cli.check(source), state_arrays(states))
        assert optimizer._all_index_update_counts[key] is optimizer._index_update_count
        assert set(optimizer._index_update_count.values()) == {25}
        assert 2 not in optimizer._all_index_update_counts


def test_parameters_inside_old_states_find_their_replicas(tmp_path):
    exported = cli.export(cli.fixture("python/mxnet_1.2_adam_gpu2.states"), tmp_path / "cpu.states")
    with open(exported, "rb") as file:
        parameter = KeepsParameters(file).load()[1].param_dict[0]
    assert parameter._ctx_list == [mx.cpu(0)]
    assert parameter._check_and_get(parameter._data, mx.cpu(0)).shape == (16, 12)


def test_what_mxnet_writes(tmp_path):
    values = np.random.RandomState(0).randn(4, 6) * 20 * (np.arange(4) % 2)[:, None]
    arrays = {name: mx.nd.array(values).astype(name) for name in ("f2", "f4", "f8", "u1", "i1", "i4", "i8")}
    arrays.update({name: mx.nd.array(values).tostype(name) for name in ("row_sparse", "csr")})
    arrays["nothing_stored"] = mx.nd.sparse.zeros("row_sparse", (3, 2))
    mx.nd.save(str(tmp_path / "named.params"), arrays)
    mx.nd.save(str(tmp_path / "list.params"), list(arrays.values()))
    (tmp_path / "all.states").write_bytes(pickle.dumps(arrays))
    assert_statistics(cli.check(tmp_path / "named.params"), arrays)
    assert_statistics(cli.check(tmp_path / "all.states"), arrays)
    assert_statistics(cli.check(tmp_path / "list.params"), {str(i): each for i, each in enumerate(arrays.values())})


@pytest.mark.parametrize("extension", ["params", "states"])
def test_a_cut_file_is_filled_or_thinned(tmp_path, extension):
    arrays = {"small": mx.nd.arange(5), "large": mx.nd.arange(3000).reshape(30, 100)}
    whole, cut = tmp_path / f"whole.{extension}", tmp_path / f"cut.{extension}"
    if extension == "params":
        mx.nd.save(str(whole), arrays)
    else:
        whole.write_bytes(pickle.dumps(arrays))
    cut.write_bytes(whole.read_bytes()[:5000])

    def exported(*options):
        path = cli.export(cut, tmp_path / f"out.{extension}", "--force", *options)
        loaded = mx.nd.load(str(path)) if extension == "params" else pickle.loads(path.read_bytes())
        return {name: dense(array).tolist() for name, array in loaded.items()}

    assert list(exported("--drop-lost").values()) == [dense(arrays["small"]).tolist()]
    assert exported("--fill-from", whole) == {name: dense(array).tolist() for name, array in arrays.items()}


def test_a_conversion_loads(tmp_path):
    source = cli.fixture("python/base.safetensors")
    target = cli.export(source, tmp_path / "base.params")
    with mx.np_shape():  # The fixture has a scalar.
        assert_statistics(cli.check(source), mx.nd.load(str(target)))
