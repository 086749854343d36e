"""--weights-only keeps what torch.load takes as it is, and makes of a module exactly its state dict."""

import argparse
import collections
import enum
import pathlib

import cli
import numpy as np
import pytest
import safetensors.torch
import torch
from torch import nn
from torch.ao import quantization
from torch.nn.utils import prune
from torch_samples import Reduces, assert_same, net, save, saved_from

pytestmark = pytest.mark.filterwarnings("ignore")

Point = collections.namedtuple("Point", "x y")


class Schedule(enum.Enum):
    COSINE = "cosine"


class Settings(dict):
    """A dictionary with attributes of its own."""


class Holder(nn.Module):
    """Meets its submodules among its attributes too, and one of them there first."""

    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(2, 2), nn.LSTM(2, 2)
        self.first.neighbours = [self.second, self]
        vars(self)["teacher"] = nn.Linear(2, 2)
        self.last_output = torch.ones(2)
        self.register_parameter("absent", None)
        self.register_buffer("cache", torch.ones(2), persistent=False)
        self.register_module("no_head", None)


class Partial(nn.Linear):
    def __getstate__(self):
        return {name: value for name, value in vars(self).items() if name != "_buffers"}


class Packed(nn.Linear):
    def __getstate__(self):
        return self.weight, self.bias


def rename_keys(module, state, prefix, metadata):
    state[prefix + "kernel"] = state.pop(prefix + "weight")


def hooked():
    model = nn.Linear(2, 2)
    model.register_state_dict_post_hook(rename_keys)
    return model


def prepared_for_quantization():
    model = nn.Sequential(quantization.QuantStub(), nn.Conv2d(2, 2, 1), nn.BatchNorm2d(2))
    model.qconfig = quantization.QConfig(quantization.FakeQuantize, quantization.default_per_channel_weight_fake_quant)
    model = quantization.prepare_qat(quantization.fuse_modules_qat(model, [["1", "2"]]))
    model(torch.randn(2, 2, 3, 3))
    for module in model.modules():
        module.qconfig = None  # It holds local functions, which do not pickle.
    return model


MODULES = {
    "ties": net,
    "holder": Holder,
    "recurrent": lambda: nn.ModuleList([nn.LSTM(3, 4, 2, bidirectional=True, proj_size=2), nn.GRU(2, 2), nn.RNN(2, 2)]),
    "attention": lambda: nn.MultiheadAttention(4, 2, kdim=3, vdim=5, add_bias_kv=True),
    "transformer": lambda: nn.Transformer(4, 2, 1, 1, 8),
    "norms": lambda: nn.Sequential(nn.BatchNorm1d(2, affine=False), nn.InstanceNorm1d(2, track_running_stats=True)),
    "weight_norm": lambda: nn.utils.weight_norm(nn.Conv1d(2, 2, 1)),
    "spectral_norm": lambda: nn.utils.spectral_norm(nn.Linear(2, 2)),
    "pruned": lambda: prune.l1_unstructured(nn.Linear(4, 4), "weight", 0.5),
    "parallel": lambda: nn.DataParallel(net()),
    "lists": lambda: nn.ModuleDict(
        {"a": nn.ParameterList([torch.ones(2)]), "b": nn.ParameterDict({"c": torch.ones(1)})}
    ),
    "one block many times": lambda: nn.Sequential(*[nn.TransformerEncoderLayer(4, 2, 8)] * 300),
    "no tensors": nn.ReLU,
    "averaged": lambda: torch.optim.swa_utils.AveragedModel(net()),
    "traced": lambda: torch.fx.symbolic_trace(nn.Sequential(nn.Linear(2, 2), nn.ReLU())),
    "compiled": lambda: torch.compile(net()),
    "quantization aware": prepared_for_quantization,
}

ONLY_CODE_CAN_TELL = {
    "quantized": lambda: quantization.quantize_dynamic(nn.Sequential(nn.Linear(2, 2))),
    "quantized convolution": lambda: torch.ao.nn.quantized.Conv1d(2, 2, 1),
    "hook": hooked,
    "partial state": lambda: Partial(2, 2),
    "state of its own": lambda: nn.Sequential(Packed(2, 2)),
}


def weights_only(tmp_path, value, container="zip", protocol=2):
    source = save(value, tmp_path / ("source.pkl" if container == "pickle" else "source.pt"), container, protocol)
    return torch.load(cli.export(source, tmp_path / "plain.pt", "--weights-only"))


@pytest.mark.parametrize("name", MODULES)
def test_a_module_becomes_its_state_dict(tmp_path, name):
    model = MODULES[name]()
    expected = model.state_dict()
    state = weights_only(tmp_path, model)
    assert_same(state, expected)
    for module, facts in state._metadata.items():
        assert facts["version"] == expected._metadata[module]["version"]
    MODULES[name]().load_state_dict(state)

    nested = save({"runs": [model]}, tmp_path / "nested.pt", "legacy")
    flat = safetensors.torch.load_file(cli.export(nested, tmp_path / "flat.safetensors"))
    assert_same(dict(sorted(flat.items())), {f"runs.0.{key}": expected[key] for key in sorted(expected)})


@pytest.mark.parametrize("target", ["plain.pt", "plain.safetensors"])
@pytest.mark.parametrize("name", ONLY_CODE_CAN_TELL)
def test_a_module_whose_state_dict_is_code_is_refused(tmp_path, name, target):
    source = save({"model": ONLY_CODE_CAN_TELL[name]()}, tmp_path / "source.pt")
    result = cli.run("export", source, tmp_path / target, "--weights-only")
    assert result.returncode != 0
    assert "cannot become plain" in result.stderr
    assert not (tmp_path / target).exists()


def test_a_tensor_that_is_left_out_is_named(tmp_path):
    result = cli.run("export", save(Holder(), tmp_path / "a.pt"), tmp_path / "b.pt", "--weights-only")
    said = result.stdout + result.stderr
    assert all(name in said for name in ("teacher.weight", "last_output", "cache"))
    assert "_flat_weights" not in said


@pytest.mark.parametrize(("container", "protocol"), [("zip", 2), ("zip", 5), ("legacy", 3), ("pickle", 4)])
def test_what_the_default_loader_takes_stays_as_it_is(tmp_path, container, protocol):
    block = {(0, "q"): torch.ones(1), "dtype": torch.qint8}
    content = {
        "keys": {key: torch.ones(1) for key in (7, "7", 0.5, True, None, (1, ("a", None)), b"k", torch.half, 2**70)},
        "values": [torch.bfloat16, torch.Size([2, 3]), torch.device("cpu"), {1, 2}, b"\xff" * 300, b"", 2j, 2**90],
        "buffer": bytearray(b"ab"),
        "layout": torch.sparse_coo,
        "counts": collections.Counter("aab"),
        "ordered": collections.OrderedDict(b=1, a=()),
        "state": net().state_dict(),
        "parameters": [nn.Parameter(torch.ones(2)), nn.Parameter(torch.ones(2), requires_grad=False)],
        "leaf": torch.ones(2, requires_grad=True),
        "twice": [block, block],
    }
    plain = weights_only(tmp_path, content, container, protocol)
    assert_same(plain, content)
    assert plain["state"]._metadata == content["state"]._metadata


@pytest.mark.parametrize("value", [torch.ones(2, 3), [1, 2.5], "text", [torch.ones(1)], {"tensor": torch.ones(1)}])
def test_the_top_object_is_not_wrapped(tmp_path, value):
    assert_same(weights_only(tmp_path, value), value)


def test_other_objects_become_their_content(tmp_path):
    settings = Settings(width=8)
    settings.origin = "defaults"
    arguments = argparse.Namespace(
        data=pathlib.Path("/data/train"),
        out=Reduces(pathlib.WindowsPath, ("C:\\", "runs", "exp3")),
        folders=[pathlib.PurePosixPath("a/b"), pathlib.Path()],
        schedule=Reduces(Schedule, ("cosine",)),
        stage=Reduces(getattr, (Schedule, "COSINE")),
        best=np.float32(0.5),
        corner=Point(1, 2),
        version=torch.torch_version.TorchVersion("2.1"),
        steps=[1, print],
    )
    content = {"args": arguments, "settings": settings, "by": {np.int64(3): 1, pathlib.Path("a"): 2}, "act": print}
    assert_same(
        weights_only(tmp_path, content),
        {
            "args": {
                "data": "/data/train",
                "out": "C:\\runs\\exp3",
                "folders": ["a/b", "."],
                "schedule": "cosine",
                "stage": "COSINE",
                "best": 0.5,
                "corner": (1, 2),
                "version": "2.1",
                "steps": [1, None],
            },
            "settings": {"width": 8},
            "by": {3: 1, "a": 2},
        },
    )


def test_attributes_of_a_tensor_add_no_key(tmp_path):
    weight = nn.Parameter(torch.ones(2))
    weight.main_param = torch.zeros(2)
    assert_same(weights_only(tmp_path, {"weight": weight}), {"weight": weight})


def test_tensors_stay_keys(tmp_path):
    weight = nn.Parameter(torch.ones(2))
    plain = weights_only(tmp_path, {"state": {weight: {"sum": torch.zeros(2)}}, "params": [weight]})
    assert plain["state"][plain["params"][0]]["sum"].tolist() == [0, 0]


def test_a_sparse_tensor_is_as_coalesced_as_it_was(tmp_path):
    loose = torch.sparse_coo_tensor([[1, 0, 1]], [1.0, 2.0, 3.0], (2,))
    assert [each.is_coalesced() for each in weights_only(tmp_path, [loose, loose.coalesce()])] == [False, True]


def test_devices_among_the_values_move(tmp_path):
    with saved_from("cuda:1"):
        source = save({"w": torch.ones(1), "on": [torch.device("cuda", 2)]}, tmp_path / "gpu.pt")
    assert torch.load(cli.export(source, tmp_path / "cpu.pt", "--weights-only"))["on"] == [torch.device("cpu")]
    moved = cli.export(source, tmp_path / "moved.pt", "--weights-only", "--map", "cuda:2=cuda:0")
    assert torch.load(moved, "cpu")["on"] == [torch.device("cuda", 0)]


def test_special_containers_become_plain_ones_and_are_named(tmp_path):
    saved = {
        "replay": collections.deque([(torch.ones(2), 1.0)], maxlen=5),
        "unused": collections.deque(maxlen=5),
        "counts": collections.defaultdict(int, a=1),
    }
    result = cli.run("export", save(saved, tmp_path / "agent.pt"), tmp_path / "plain.pt", "--weights-only")
    assert "collections.defaultdict and collections.deque" in result.stderr
    assert_same(torch.load(tmp_path / "plain.pt"), {"replay": [(torch.ones(2), 1.0)], "unused": [], "counts": {"a": 1}})
