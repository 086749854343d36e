"""Ruined models that parse, and sound ones that look a little like them."""

import json
import math
import os
import pickle
import shlex
import zipfile

import cli
import numpy as np
import pytest
import safetensors.torch
import torch
from small_models import layers, outcome, overwrite, save, weights, zero_from
from torch import nn
from torch.ao import quantization

pytestmark = [pytest.mark.usefixtures("in_scratch_folder"), pytest.mark.filterwarnings("ignore")]

KIB = 1024
MIB = 1024 * KIB


def changed(tensor, place, value):
    tensor[place] = value
    return tensor


def pruned(tensor, share):
    return tensor.masked_fill(torch.rand(tensor.shape) < share, 0)


@pytest.mark.parametrize("name", ["a.safetensors", "a.npy", "a.h5"])
@pytest.mark.parametrize("size", [8 * KIB, MIB])
def test_a_hole_is_a_zero_run(name, size):
    path = save(layers(1, 1100, 750), name)
    overwrite(path, MIB + 4 * KIB, bytes(size))
    assert outcome(path) == ["suspect", "zero-run"]
    assert cli.run("check", path).returncode == 1
    assert outcome(path, "--ignore", "*") == ["healthy"]


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float8_e4m3fn])
@pytest.mark.parametrize("sparsity", [0, 0.5, 0.9])
def test_a_tail_of_zeros_is_found_wherever_it_starts(dtype, sparsity):
    state = {name: pruned(10 * value, sparsity).to(dtype) for name, value in layers(8, 200, 300).items()}
    path = save(state)
    for share in np.linspace(0.7, 0.01, 12):
        zero_from(path, int(share * os.path.getsize(path)))
        assert outcome(path) == ["suspect", "zero-run"], share


def test_a_tail_that_starts_with_a_tensor():
    state = layers(6, 200, 300)
    path = save(state | {name: 0 * value.abs() for name, value in state.items() if name >= "layers.4"})
    report = cli.check(path)
    assert report["summary"].startswith("The last 470 KiB of this file (33%) is only zeros where 4 tensors should")
    assert {each["code"] for each in report["findings"]} == {"zero-run", "no-checksum"}
    assert outcome(path, "--ignore", "layers.4.*") == ["suspect", "zero-run"]


def test_a_tail_that_starts_in_a_bias():
    path = save({"a.weight": weights(90, 80), "b.bias": weights(80), "b.weight": weights(80, 20)})
    zero_from(path, os.path.getsize(path) - 4 * (80 * 20 + 30))
    assert outcome(path) == ["suspect", "zero-run"]


def test_a_tail_of_an_adapter():
    shapes = {"A": (8, 2048), "B": (2048, 8)}
    path = save({f"l.{n}.lora_{side}.weight": weights(*shape) for n in range(9) for side, shape in shapes.items()})
    for share in (0.8, 0.55, 0.5, 0.3):
        zero_from(path, int(share * os.path.getsize(path)))
        assert outcome(path) == ["suspect", "zero-run"], share


@pytest.mark.parametrize("name", ["a.safetensors", "a.pt"])
def test_a_model_of_nothing_but_zeros(name):
    assert outcome(save({"fc.weight": torch.zeros(100, 100)}, name)) == ["suspect", "zero-run"]


def test_a_hole_of_whole_blocks_that_falls_on_rows():
    path = save({"fc.weight": weights(256, 256)}, "a.h5")
    overwrite(path, 64 * KIB, bytes(64 * KIB))
    assert outcome(path) == ["suspect", "zero-run"]


@pytest.mark.parametrize("name", ["a.pt", "a.pkl", "a.h5"])
def test_a_tail_that_takes_the_structure_is_named_first(name):
    path = save(layers(12, 100, 100), name)
    zero_from(path, os.path.getsize(path) // 2)
    report = cli.check(path)
    assert report["verdict"] == "corrupt"
    assert "of this file (50%) is only zeros" in report["summary"]


def test_half_filled_data_that_passes_its_checksum():
    data = {"tree": changed(torch.rand(400_000), slice(9001, None), 0), "grid": torch.zeros(99, 999)}
    data["grid"].view(-1)[:4321] = 1
    assert outcome(save({"policy": layers(), "per": data}, "a.pt")) == ["healthy"]


def test_a_tail_of_a_flat_vector():
    path = save({"": weights(900_000)}, "flat.npy")
    zero_from(path, 1_800_002)
    assert outcome(path) == ["suspect", "zero-run"]


def test_a_zero_run_names_its_shard():
    names = [f"model-0000{n}-of-00002.safetensors" for n in (1, 2)]
    for number, name in enumerate(names):
        save({f"layers.{number}.weight": weights(300, 200)}, name)
    with open("model.safetensors.index.json", "w") as file:
        json.dump({"weight_map": {f"layers.{n}.weight": name for n, name in enumerate(names)}}, file)
    zero_from(names[0], 100_000)
    assert f"of {names[0]} (58%)" in cli.check("model.safetensors.index.json")["summary"]


def block_sparse():
    mask = (torch.rand(40, 24) < 0.3).repeat_interleave(32, 0).repeat_interleave(32, 1)
    return changed(weights(1280, 768).masked_fill(mask, 0), slice(320, 800), 0)


SOUND = {
    "zero biases": lambda: {f"experts.{n}.bias": torch.zeros(11_000) for n in range(32)},
    "a fused bias": lambda: {"qkv.bias": changed(weights(3 * 8192), slice(8192, 16384), 0)},
    "pruned rows": lambda: {"q.weight": changed(weights(1100, 750), slice(256, 704), 0)},
    "pruned rows and weights": lambda: {"q.weight": changed(pruned(weights(1100, 750), 0.95), slice(256, 704), 0)},
    "pruned rows and columns": lambda: {
        "q.weight": changed(changed(weights(1100, 750), slice(256, 704), 0), (..., slice(600, None)), 0)
    },
    "a weak head": lambda: {
        "k.weight": changed(changed(pruned(weights(192, 576), 0.7), slice(32, 64), 0), ([32, 63], [32, 540]), 0.1)
    },
    "pruned blocks": lambda: {"q.weight": block_sparse()},
    "pruned filters": lambda: {"conv.weight": changed(weights(256, 128, 3, 3), slice(17, 200), 0)},
    "a pruned expert": lambda: {
        f"experts.{n}.{name}.weight": weights(200, 300).abs() * (n != 1) for n in range(3) for name in ("up", "down")
    },
    "unused rows": lambda: {"wte.weight": changed(weights(3000, 300), slice(150, None), 0)},
    "a zero output": lambda: (
        {"out.0.weight": torch.zeros(20, 750), "out.1.weight": torch.zeros(20, 750)} | layers(2, 200, 300)
    ),
    "a triangle": lambda: {"attn.bias": torch.ones(1, 1, 1500, 1500).tril(), "proj.weight": torch.eye(1500)},
    "an adjacency matrix": lambda: {"graph": pruned(torch.ones(2000, 2000), 0.9999)},
    "a replay buffer": lambda: {"replay_buffer.rewards": changed(torch.randn(400_000), slice(9001, None), 0)},
    "flat moments": lambda: {"optimizer.exp_avg": changed(weights(900_000), slice(1001, 700_001), 0)},
    "a masked token": lambda: {"lm_head.bias": changed(weights(500), 3, -1e9)},
    "a mask of the least float": lambda: {"attn.bias": torch.full((64, 64), torch.finfo().min).triu(1)},
    "outlier features": lambda: {"norm.weight": changed(0.1 + weights(300), 17, 300)},
    "decayed filters": lambda: {"conv.weight": changed(1e-28 * weights(64, 16, 3, 3), (0, 0, 0, 0), 0.5)},
    "the variance of a raw feature": lambda: {"bn.running_var": changed(torch.ones(300), 5, 4e14)},
    "suppressed tokens": lambda: {"lm_head.bias": changed(weights(500), [3, 4], torch.tensor([-5e4, -(2.0**32)]))},
    "the largest float as a bound": lambda: {"space": torch.tensor([4.8, torch.finfo().max, 0.4, 1])},
    "a fresh average": lambda: {f"swa.{name}": 0 * value.abs() for name, value in layers(4, 99, 99).items()},
    "a counter": lambda: {"flops_seen": torch.tensor(3.1e23)},
    "a busy moment": lambda: {"optimizer.exp_avg_sq": changed(1e-30 * torch.rand(30, 30), (4, 9), 1e5)},
    "bin edges": lambda: {"quantiles": torch.tensor([-math.inf, -1, 0, 2, math.inf]).repeat(3, 1)},
    "unused extremes": lambda: {"running_min": torch.full((4,), math.inf), "running_max": torch.full((4,), -math.inf)},
    "an open bound": lambda: {"action_high": torch.tensor([1, math.inf, 1])},
    "a history with gaps": lambda: {"val_losses": torch.tensor([2.3, math.nan, 0.9])},
    "observers": lambda: observed().state_dict(),
    "empty by design": lambda: {
        "dummy_param": torch.empty(0),
        "layers.0.other.bias": torch.empty(0),
        "criterion.pos_weight": torch.empty(0),
        "conv.weight": torch.empty(0, 24, 3),
        "bn.weight": torch.empty(0),
    },
    "fresh LoRA in a whole model": lambda: adapter(0),
}


def observed():
    model = nn.Sequential(quantization.QuantStub(), nn.Linear(8, 8))
    model.qconfig = quantization.get_default_qat_qconfig("x86")
    return quantization.prepare_qat(model)


@pytest.mark.parametrize("kind", SOUND)
@pytest.mark.parametrize("name", ["a.safetensors", "a.pt"])
def test_sound_models_raise_no_alarm(kind, name):
    assert outcome(save(layers() | SOUND[kind](), name)) == ["healthy"]


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.bfloat16, torch.float16])
@pytest.mark.parametrize("name", ["layers.1.weight", "layers.2.bias"])
@pytest.mark.parametrize("flips", [1, 5])
def test_a_flipped_exponent_is_an_outlier(dtype, name, flips):
    state = layers(3, 300, 80, dtype)
    for place in range(flips):
        state[name].view(-1)[7 * place] = -0.03 - place / 1000
        state[name].view(torch.uint8).view(-1)[(7 * place + 1) * dtype.itemsize - 1] ^= 0x40
    report = cli.check(save(state))
    assert [each["path"] for each in report["findings"] if each["code"] == "outlier"] == [name]
    assert report["verdict"] == "suspect"
    assert name in report["summary"]
    assert outcome("model.safetensors", "--ignore", name) == ["healthy"]


@pytest.mark.parametrize(
    "state",
    [
        {"bn.running_var": changed(torch.ones(8), 2, 1e35)},
        {"table": changed(weights(2000, 1000), (1999, 999), -2e35)},
        {"fc.weight": changed(weights(40, 40), slice(0, 3), 1e30)},
        {"fc.weight": changed(weights(40, 40), (3, 3), -1e9)},
        {"fc.weight": changed(weights(10, 20), (3, 3), 1e12)},
        {"fc.bias": changed(weights(300), 3, -1e35)},
        {"norm.weight": changed(weights(300), 3, -1e30)},
    ],
)
def test_outliers_in_other_places(state):
    assert outcome(save(layers() | state, "a.pt")) == ["suspect", "outlier"]


def adapter(size, down="lora_A.weight", up="lora_B.weight"):
    shapes = {down: lambda: weights(4, 32), up: lambda: size * weights(32, 4).abs()}
    return {f"blocks.{n}.q.{name}": make() for n in range(2) for name, make in shapes.items()}


@pytest.mark.parametrize("names", [(), ("lora_down.weight", "lora_up.weight"), ("lora_a", "lora_b")])
def test_an_adapter_must_change_something(names):
    alpha = {"blocks.0.q.alpha": torch.tensor(4.0)}
    assert outcome(save(adapter(0, *names) | alpha)) == ["suspect", "untrained-adapter"]
    assert outcome(save(adapter(0, *names) | dict([adapter(1e-4, *names).popitem()]))) == ["healthy"]
    assert outcome(save(adapter(0, *names) | {"classifier.weight": weights(2, 32)})) == ["healthy"]


def test_an_adapter_that_scales_by_one():
    assert outcome(save({"k.ia3_l": torch.ones(32, 1)})) == ["suspect", "untrained-adapter"]
    assert outcome(save({"k.ia3_l": 1 + weights(32, 1)})) == ["healthy"]


@pytest.mark.parametrize("name", ["adapter_model.safetensors", "adapter_model.bin"])
def test_an_adapter_must_have_tensors(name):
    assert outcome(save({}, name)) == ["suspect", "untrained-adapter"]
    assert outcome(save({"rank": 4}, "lora_settings.pt")) == ["healthy"]


@pytest.mark.parametrize("name", ["a.safetensors", "a.pt", "a.h5"])
def test_an_empty_weight_is_pointer_only(name):
    path = save(layers() | {"layers.1.weight": torch.empty(0), "dummy_param": torch.empty(0)}, name)
    lost = [row["path"] for row in cli.check(path)["tensors"] if row["status"] == "pointer-only"]
    assert lost == ["layers.1.weight"]
    assert cli.run("export", path, "copy" + name).returncode == 2


@pytest.mark.parametrize("name", ["rnn.weight_ih_l0", "q.lora_A", "dense.vars.0", "W1", "experts.gate_up_proj"])
def test_empty_weights_by_other_names(name):
    assert outcome(save(layers() | {name: torch.empty(0)})) == ["pointer-only", "pointer-only"]


@pytest.mark.parametrize(
    "state",
    [
        {"fc.bias": torch.tensor([-math.inf, 0.1, 0.2, math.inf])},
        {"scales": torch.tensor([-math.inf, 0.3, 0.2, math.inf])},
        {"observer.max_val": torch.full((4,), math.inf)},
        {"history_encoder.table": torch.full((4,), math.nan)},
        {"layers.0.nu_log": torch.full((4,), math.nan)},
        {"params": {"mixer": {"nu_log": torch.full((4,), math.nan)}}},
        {"mae": {"fc.weight": weights(4, 4), "register": torch.full((4,), math.nan)}},
        {"score": {"w": torch.full((4, 4), math.nan)}},
        {"logit_scale": torch.tensor(math.inf)},
        {"loss.head.weight": torch.full((4,), math.nan)},
        {"replay_buffer.rewards": torch.full((4,), math.nan)},
        {"weights": [[0.1, math.nan], [0.2, 0.3]]},
        {"model": {"first": [0.1] * 99 + [math.nan]}},
    ],
)
def test_still_non_finite(state):
    assert outcome(save(layers() | state, "a.pt")) == ["non-finite", "non-finite"]


def test_lists_that_are_not_weights():
    lists = {"val_loss": [math.nan] * 100, "curves": {"mine": [math.nan] * 100}, "top3": [math.inf] * 3}
    assert outcome(save({"model": layers(), "unnamed": [math.nan] * 100} | lists, "a.pt")) == ["healthy"]
    assert outcome(save({"weights": [0.1, math.nan]}, "a.pkl"), "--ignore", "weights") == ["healthy"]


def test_roles():
    model = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4))
    optimizer = torch.optim.Adam(model.parameters())
    model(torch.randn(3, 4)).sum().backward()
    optimizer.step()
    saved = {"net": model.state_dict(), "o": optimizer.state_dict(), "rng": torch.get_rng_state(), "k": torch.ones(1)}
    roles = {(row["path"].split("/")[0], row["role"]) for row in cli.check(save(saved, "a.pt"))["tensors"]}
    assert roles == {("net", "weight"), ("o", "optimizer"), ("rng", "other"), ("k", "other")}
    assert cli.check(save({"cpu": torch.get_rng_state()}, "rng_state_3.pth"))["tensors"][0]["role"] == "other"


@pytest.mark.parametrize(
    ("name", "roles"),
    [
        ("julia/optimisers_leaf_tree.jld2", {"weight", "optimizer"}),
        ("python/mxnet_1.9_adam_gpu2.states", {"optimizer"}),
        ("python/mxnet_v2_gpu2.params", {"weight"}),
    ],
)
def test_roles_in_other_frameworks(name, roles):
    assert {row["role"] for row in cli.check(cli.fixture(name))["tensors"]} == roles


def test_check_names_the_export_that_cures_it():
    state = layers()
    donor = save(state, "earlier.pt")
    os.truncate(save(state, "it's cut.safetensors"), 5000)
    save({"model": state, "rate": np.float64(0.1), "table": np.ones(3)}, "numpy.pt")
    torch.save(state, "legacy.pt", _use_new_zipfile_serialization=False)
    for path in ("it's cut.safetensors", "numpy.pt", "legacy.pt"):
        _, *arguments = shlex.split(cli.check(path)["cure"].replace("EARLIER_SAVE", donor))
        assert cli.run(*arguments).returncode == 0
        assert "cure" not in cli.check(arguments[2])
        loaded = torch.load(arguments[2]) if path.endswith(".pt") else safetensors.torch.load_file(arguments[2])
        torch.testing.assert_close(dict(loaded.get("model", loaded)), state)
    assert "cure" not in cli.check(save({"fc.weight": torch.full((2,), math.nan), "x": np.ones(2)}, "nan.pt"))


def test_check_and_export_give_the_same_flags():
    path = save(layers(), "cut.safetensors")
    os.truncate(path, 5000)
    drop, fill = cli.check(path)["actions"]
    assert drop == {"action": "drop-lost", "flags": "--drop-lost"}
    assert fill == {
        "action": "fill-from-donor",
        "target": "cut.mended.safetensors",
        "flags": "--fill-from EARLIER_SAVE",
    }
    assert f"({fill['flags']} or {drop['flags']})." in cli.run("export", path, "rest.pt").stderr
    cli.export(path, "rest.pt", drop["flags"])
    assert "(--force)." in cli.run("export", path, "rest.pt", drop["flags"]).stderr


def test_the_onnx_exporters_names_are_no_history():
    state = {"conv.weight": torch.ones(4, 4), "val_8": changed(torch.ones(4, 4), (0, 0), math.nan)}
    assert outcome(save(state, "a.pt")) == ["non-finite", "non-finite"]


def test_an_archive_is_not_healthy_for_its_settings_alone():
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("settings.pkl", pickle.dumps({"layers": 3}))
        archive.writestr("weights.raw", bytes(range(256)))
    assert outcome("a.zip") == ["unsupported", "wrapped"]
