"""TorchScript, torch.export and Stable-Baselines3: their own loaders take our exports, and compute the same."""

import zipfile
from pathlib import Path
from unittest import mock

import pytest
import torch
from cli import check, export, refusal, run
from torch import nn
from torch.export.passes import move_to_device_pass
from torch.jit._freeze import freeze
from torch.jit._script import script
from torch.jit._serialization import load
from torch.jit._trace import trace

pytestmark = [pytest.mark.usefixtures("in_scratch_folder"), pytest.mark.filterwarnings("ignore")]

X = torch.arange(8.0).reshape(2, 4)


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Linear(4, 4)
        self.norm = nn.BatchNorm1d(4)
        self.last = nn.Linear(4, 4)
        self.last.weight = self.first.weight
        self.last.bias = nn.Parameter(torch.randn(4, 2)[:, 1])
        self.scale = torch.rand(4)
        self.eval()

    def forward(self, x):
        ramp = torch.arange(4, device=x.device) + torch.tensor([1, 2, 3, 4]).to(x.device)
        return self.last(self.norm(self.first(x))) * self.scale + ramp


class Awkward(nn.Module):
    tables: dict[str, list[torch.Tensor]]

    def __init__(self):
        super().__init__()
        self.layer = self.again = script(nn.Linear(4, 4))
        self.packed = torch.ao.nn.quantized.dynamic.Linear(4, 4)
        self.packed.set_weight_bias(torch.quantize_per_tensor(torch.randn(4, 4), 0.1, 0, torch.qint8), torch.randn(4))
        self.register_buffer("sparse", torch.eye(2).to_sparse())
        self.tables = {"a": [torch.randn(4)]}
        self.steps = [[1, 2], [3]]
        self.many = list(range(20_000))
        self.home = torch.device("cuda:0")

    def forward(self, x):
        y = self.packed(self.again(self.layer(x.cuda()))).to(self.home) + self.tables["a"][0]
        return torch.mm(self.sparse, y) * self.steps[1][0] + self.many[-1]


def rewritten(path, *replacements):
    """Replaces bytes in every member but the nested archives."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            for old, new in [] if name.endswith((".pt", ".debug_pkl")) else replacements:
                data = data.replace(old, new)
            archive.writestr(name, data)
    return path


def saving_on_gpu():
    return mock.patch("torch.serialization.location_tag", return_value="cuda:0")


def script_on_gpu(module, path="gpu.pt"):
    module.save(path)
    return rewritten(path, (b"X\3\0\0\0cpu", b"X\6\0\0\0cuda:0"), (b'device("cpu")', b'device("cuda:0")'))


def program_on_gpu(program, path="gpu.pt2"):
    with saving_on_gpu():
        torch.export.save(program, path, extra_files={"note": "cuda:0"})
    return rewritten(path, (b'"cpu", "index": null', b'"cuda", "index": 0'), (b'string": "cpu"', b'string": "cuda:0"'))


def on_cpu(source, target, *options):
    assert check(source)["devices"]
    report = check(export(source, target, *options))
    assert (report["verdict"], report["format"]) == ("healthy", check(source)["format"])
    return target


def step_of(module):
    """The output, and the state after one step of training."""
    output = module(X)
    if output.requires_grad:
        output.sum().backward()
        torch.optim.SGD(module.parameters(), lr=0.1).step()
    return output.detach(), dict(module.state_dict())


def assert_same(a, b):
    torch.testing.assert_close(a, b, rtol=0, atol=0)


@pytest.mark.parametrize("compiled", [script, lambda net: trace(net, X), lambda net: freeze(trace(net, X))])
def test_a_gpu_script_takes_the_same_step_on_the_cpu(compiled):
    module = compiled(Net())
    assert_same(step_of(load(on_cpu(script_on_gpu(module), "cpu.pt"))), step_of(module))


def test_containers_shared_modules_and_packed_weights_survive():
    module = Awkward()
    loaded = load(on_cpu(script_on_gpu(script(module)), "cpu.pt"))
    module.home = torch.device("cpu")
    with mock.patch.object(torch.Tensor, "cuda", torch.Tensor.cpu):
        assert_same(loaded(X), module(X))
    assert loaded.again.weight.data_ptr() == loaded.layer.weight.data_ptr()


def test_a_script_moves_to_another_gpu():
    export(script_on_gpu(trace(Net(), X)), "moved.pt", "--to", "cuda:10")
    assert check("moved.pt")["devices"] == ["cuda:10"]
    assert 'torch.device("cuda:10")' in load("moved.pt", map_location="cpu").code


@pytest.mark.parametrize("prepared", [lambda program: program, lambda program: move_to_device_pass(program, "cpu")])
def test_a_gpu_program_takes_the_same_step_on_the_cpu(prepared):
    net = Net()
    extra = {"note": ""}
    source = program_on_gpu(prepared(torch.export.export(net, (X,))))
    program = torch.export.load(on_cpu(source, "cpu.pt2"), extra_files=extra)
    assert extra == {"note": "cuda:0"}
    assert_same(program.example_inputs[0][0], X)
    assert_same(program.module()(X), net(X))
    assert_same(program.state_dict, dict(net.state_dict()))


def test_a_model_that_only_a_gpu_can_run_is_refused():
    source = rewritten(script_on_gpu(trace(Net(), X)), (b"torch.batch_norm", b"torch.cudnn_batch_norm"))
    assert "cudnn_batch_norm" in refusal(source, "cpu.pt")


def test_the_weights_alone_are_the_state_dict():
    net = Net()
    for source in script_on_gpu(trace(net, X)), program_on_gpu(torch.export.export(net, (X,))):
        assert_same(dict(torch.load(export(source, "state.pt", "--weights-only", "--force"))), dict(net.state_dict()))


def test_other_weights_are_poured_into_a_script_and_a_program():
    template, net = Net(), Net()
    net.scale = template.scale
    torch.save(net.state_dict(), "state.pt")
    script(template).save("template.pt")
    torch.export.save(torch.export.export(template, (X,)), "template.pt2")
    assert_same(load(export("state.pt", "new.pt", "--like", "template.pt"))(X), net(X))
    assert_same(torch.export.load(export("state.pt", "new.pt2", "--like", "template.pt2")).module()(X), net(X))


def test_a_cut_script_is_completed_from_another_save():
    old, new = Net(), Net()
    script(old).save("old.pt")
    script(new).save("new.pt")
    whole = Path("new.pt").read_bytes()
    Path("cut.pt").write_bytes(whole[: whole.index(b"new/data/3")])
    mended = load(export("cut.pt", "mended.pt", "--fill-from", "old.pt"))
    assert_same(mended.first.weight, new.first.weight)
    assert_same(mended.last.bias, old.last.bias)


def test_fake_weights_are_pointer_only():
    with torch._subclasses.FakeTensorMode():
        program = torch.export.export(nn.Linear(4, 4), (torch.ones(2, 4),))
    torch.export.save(program, "fake.pt2")
    assert check("fake.pt2")["verdict"] == "pointer-only"


@pytest.fixture
def sb3():
    return pytest.importorskip("stable_baselines3", reason="Stable-Baselines3 is not installed")


def trained_on(algorithm, path, environment):
    agent = algorithm.load(path, env=None, device="cpu")
    agent.set_env(algorithm("MlpPolicy", environment).get_env())
    agent.set_random_seed(1)
    return agent.learn(16).policy.state_dict()


@pytest.mark.parametrize(
    ("name", "environment", "options"),
    [
        ("PPO", "CartPole-v1", {"n_steps": 8, "batch_size": 8, "learning_rate": lambda left: left * 0.01}),
        ("SAC", "Pendulum-v1", {"learning_starts": 4, "batch_size": 4, "buffer_size": 50}),
    ],
)
def test_a_gpu_agent_goes_on_learning_the_same_on_the_cpu(sb3, name, environment, options):
    algorithm = getattr(sb3, name)
    agent = algorithm("MlpPolicy", environment, policy_kwargs={"net_arch": [4]}, device="cpu", **options).learn(16)
    agent.goal = X
    agent.save("original.zip")
    with saving_on_gpu():
        agent.save("gpu.zip")
    on_cpu("gpu.zip", "cpu.zip")
    assert run("diff", "original.zip", "cpu.zip").returncode == 0
    assert_same(algorithm.load("cpu.zip", device="cpu").goal, X)
    assert_same(trained_on(algorithm, "cpu.zip", environment), trained_on(algorithm, "original.zip", environment))


def test_a_setting_of_an_agent_changes(sb3):
    sb3.PPO("MlpPolicy", "CartPole-v1", target_kl=float("inf"), policy_kwargs={"activation_fn": nn.ReLU}).save("a.zip")
    agent = sb3.PPO.load(export("a.zip", "b.zip", "--set", "data/gamma=0.5"))
    assert (agent.gamma, agent.target_kl, agent.policy.activation_fn) == (0.5, float("inf"), nn.ReLU)
    assert "cannot be built anew" in refusal("a.zip", "c.zip", "--set", "data/observation_space/dtype=int8")
