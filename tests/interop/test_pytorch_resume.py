"""After every kind of export, PyTorch loads the result and takes the same next step."""

import copy
import os

import cli
import pytest
import safetensors.torch
import torch
from torch import nn, optim
from torch_samples import assert_same, save, saved_from

pytestmark = pytest.mark.filterwarnings("ignore")

CAPTURABLE = [optim.Adadelta, optim.Adam, optim.Adamax, optim.AdamW, optim.ASGD, optim.NAdam, optim.RAdam]
CAPTURABLE += [optim.RMSprop, optim.Rprop]


def with_momentum(parameters):
    return optim.SGD(parameters, lr=0.1, momentum=0.9)


def make(kind=optim.Adam, **options):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(6, 20), nn.BatchNorm1d(20), nn.Tanh(), nn.Linear(20, 3))
    return model, kind(model.parameters(), **options)


def step(model, optimizer):
    optimizer.zero_grad()
    model(torch.linspace(-1, 1, 48).reshape(8, 6)).square().mean().backward()
    optimizer.step()
    return model.state_dict()


def trained(kind=optim.Adam, **options):
    model, optimizer = make(kind, **options)
    for _ in range(3):
        step(model, optimizer)
    return model, optimizer


def state_of(model, optimizer):
    return copy.deepcopy({"model": model.state_dict(), "optimizer": optimizer.state_dict()})


def resumed(state, kind=optim.Adam):
    model, optimizer = make(kind)
    model.load_state_dict(state["model"])
    optimizer.load_state_dict(copy.deepcopy(state["optimizer"]))
    return step(model, optimizer)


def from_gpu(value, path, container="zip", protocol=2):
    with saved_from("cuda:1"):
        return save(value, path, container, protocol)


def with_options(state, **options):
    for group in state["optimizer"]["param_groups"]:
        group.update(options)
    return state


@pytest.mark.parametrize("options", [[], ["--weights-only"]])
@pytest.mark.parametrize(("container", "protocol"), [("zip", 2), ("zip", 4), ("legacy", 2), ("pickle", 4)])
def test_every_container_resumes(tmp_path, container, protocol, options):
    training = trained()
    name = "gpu.pkl" if container == "pickle" else "gpu.pt"
    source = from_gpu(with_options(state_of(*training), capturable=True), tmp_path / name, container, protocol)
    assert_same(resumed(torch.load(cli.export(source, tmp_path / "cpu.pt", *options))), step(*training))


@pytest.mark.parametrize("kind", CAPTURABLE)
def test_capturable_goes_off_on_the_cpu(tmp_path, kind):
    training = trained(kind)
    source = from_gpu(with_options(state_of(*training), capturable=True), tmp_path / "gpu.pt")
    result = cli.run("export", source, tmp_path / "cpu.pt")
    assert "capturable" in result.stdout + result.stderr
    assert_same(resumed(torch.load(tmp_path / "cpu.pt"), kind), step(*training))


def test_capturable_goes_off_in_a_state_that_was_offloaded(tmp_path):
    training = trained()
    source = save(with_options(state_of(*training), capturable=True), tmp_path / "offloaded.pt")
    assert_same(resumed(torch.load(cli.export(source, tmp_path / "cpu.pt"))), step(*training))
    kept = torch.load(cli.export(source, tmp_path / "gpu.pt", "--to", "cuda:0"))
    assert kept["optimizer"]["param_groups"][0]["capturable"] is True


@pytest.mark.parametrize("speed", ["foreach", "fused"])
def test_a_tensor_as_the_rate_still_works(tmp_path, speed):
    training = trained(lr=torch.tensor(0.01))
    state = with_options(state_of(*training), capturable=True, **{speed: True})
    target = cli.export(from_gpu(state, tmp_path / "gpu.pt"), tmp_path / "cpu.pt")
    actual, expected = resumed(torch.load(target)), step(*training)
    torch.testing.assert_close(actual["3.weight"], expected["3.weight"])


def test_capturable_stays_on_a_gpu_and_outside_an_optimizer(tmp_path):
    state = with_options(state_of(*trained()), capturable=True) | {"config": {"capturable": True}}
    source = from_gpu(state, tmp_path / "gpu.pt")
    assert_same(torch.load(cli.export(source, tmp_path / "gpu0.pt", "--to", "cuda:0"), "cpu"), state)
    assert torch.load(cli.export(source, tmp_path / "cpu.pt"))["config"] == {"capturable": True}


@pytest.mark.parametrize("container", ["zip", "legacy"])
def test_whole_objects_resume(tmp_path, container):
    training = trained()
    model, optimizer = copy.deepcopy(training)
    optimizer.defaults["capturable"] = optimizer.param_groups[0]["capturable"] = True
    source = from_gpu({"model": model, "optimizer": optimizer, "again": optimizer}, tmp_path / "gpu.pt", container)
    loaded = torch.load(cli.export(source, tmp_path / "cpu.pt"), weights_only=False)
    assert loaded["optimizer"].defaults["capturable"] is False
    assert_same(step(loaded["model"], loaded["optimizer"]), step(*training))


def test_whole_objects_resume_as_their_state_dicts(tmp_path):
    model, optimizer = trained()
    schedule = optim.lr_scheduler.StepLR(copy.copy(optimizer), 10)  # The optimizer's state is met here first.
    source = from_gpu({"schedule": schedule, "model": model, "optimizer": optimizer}, tmp_path / "gpu.pt")
    assert_same(resumed(torch.load(cli.export(source, tmp_path / "a.pt", "--weights-only"))), step(model, optimizer))


def test_weights_resume_after_a_conversion_there_and_back(tmp_path):
    training = trained()
    state = state_of(*training)
    flat = cli.export(from_gpu(state["model"], tmp_path / "gpu.pt"), tmp_path / "flat.safetensors")
    expected = step(*training)
    for weights in (safetensors.torch.load_file(flat), torch.load(cli.export(flat, tmp_path / "back.pt"))):
        assert_same(resumed(state | {"model": weights}), expected)


def cut_inside(path, tensor):
    os.truncate(path, path.read_bytes().rindex(tensor.numpy().tobytes()) + 5)


def test_a_cut_save_resumes_after_it_is_filled(tmp_path):
    training = trained()
    state = state_of(*training)
    source, twin = (from_gpu(state, tmp_path / name) for name in ("cut.pt", "twin.pt"))
    cut_inside(source, state["model"]["3.weight"])
    assert_same(resumed(torch.load(cli.export(source, tmp_path / "a.pt", "--fill-from", twin))), step(*training))


@pytest.mark.parametrize("options", [[], ["--weights-only"]])
@pytest.mark.parametrize("kind", [optim.Adam, optim.Adagrad, optim.NAdam, optim.RMSprop, optim.Rprop, with_momentum])
def test_a_parameter_loses_all_of_its_state_or_none(tmp_path, kind, options):
    state = state_of(*trained(kind))
    entries = state["optimizer"]["state"]
    source = save(state, tmp_path / "cut.pt")
    cut_inside(source, list(entries[4].values())[-1])
    result = cli.run("export", source, tmp_path / "rest.pt", "--drop-lost", *options)
    assert f"optimizer/state/4/{next(iter(entries[4]))}" in result.stdout + result.stderr

    del entries[4], entries[5]
    rest = torch.load(tmp_path / "rest.pt")
    assert_same(rest, state)
    assert_same(resumed(rest, kind), resumed(state, kind))
