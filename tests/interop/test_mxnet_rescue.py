"""MXNet resumes from files that were cut and completed, and loads every dtype that an export writes."""

import os

import cli
import mxnet as mx
import numpy as np
import pytest


def start():
    """The layers have one shape, so only their order tells them apart."""
    net = mx.gluon.nn.Sequential(prefix="")
    net.add(*(mx.gluon.nn.Dense(9, in_units=9, prefix=f"fc{index}_") for index in range(3)))
    mx.random.seed(0)
    net.initialize()
    return net, mx.gluon.Trainer(net.collect_params(), "adam")


def train(net, trainer, steps):
    for _ in range(steps):
        with mx.autograd.record():
            loss = net(mx.nd.arange(18).reshape(2, 9)).square().sum()
        loss.backward()
        trainer.step(2)
    return [parameter.data().asnumpy() for parameter in net.collect_params().values()]


def mend(source, donor, size):
    os.truncate(source, size)
    return str(cli.export(source, source.with_name("mended" + source.suffix), "--fill-from", donor))


@pytest.mark.parametrize("is_cut_in_names", [False, True])
def test_resumes_from_completed_files(tmp_path, is_cut_in_names):
    runs = {"own": start(), "donor": start()}
    for (name, (net, trainer)), steps in zip(runs.items(), (5, 2), strict=True):
        train(net, trainer, steps)
        net.save_parameters(str(tmp_path / f"{name}.params"))
        trainer.save_states(str(tmp_path / f"{name}.states"))
    (own, own_trainer), (net, trainer) = runs.values()
    params, states = tmp_path / "own.params", tmp_path / "own.states"
    size = params.read_bytes().index(b"1.weight" if is_cut_in_names else own[1].weight.data().asnumpy().tobytes())
    params = mend(params, tmp_path / "donor.params", size + 3)
    size = states.read_bytes().index(own_trainer._updaters[0].states[2][0].asnumpy().tobytes())
    states = mend(states, tmp_path / "donor.states", size + 3)

    # The donor's run, with what survives of the other, is what the mended files should hold.
    for layer, survivor in zip(net, list(own)[: 3 if is_cut_in_names else 1], strict=False):
        layer.weight.set_data(survivor.weight.data())
        layer.bias.set_data(survivor.bias.data())
    trainer._updaters[0].states.update({index: own_trainer._updaters[0].states[index] for index in (0, 1)})
    resumed, resumed_trainer = start()
    resumed.load_parameters(params)
    resumed_trainer.load_states(states)
    for got, expected in zip(train(resumed, resumed_trainer, 1), train(net, trainer, 1), strict=True):
        np.testing.assert_array_equal(got, expected)


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"])
def test_writes_only_dtypes_that_load(tmp_path, dtype):
    np.savez(tmp_path / "a.npz", codes=np.arange(6).astype(dtype))
    result = cli.run("export", tmp_path / "a.npz", tmp_path / "a.params")
    assert (result.returncode != 0) == (dtype in ("i2", "u2", "u4", "u8"))
    if result.returncode == 0:
        assert mx.nd.load(str(tmp_path / "a.params"))["codes"].asnumpy().tolist() == np.arange(6).astype(dtype).tolist()


def test_trailing_bytes_are_no_damage(tmp_path):
    path = tmp_path / "a.params"
    path.write_bytes(cli.fixture("twins/run.params").read_bytes() + b"<!-- served in 12 ms -->")
    assert len(mx.nd.load(str(path))) == 6
    assert cli.check(path)["verdict"] == "healthy"
