"""Joins of checkpoints that several processes wrote, against PyTorch's and DeepSpeed's own."""

import resource
import shutil
import subprocess

import cli
import distributed_saves as saves
import pytest
import torch
from deepspeed.utils.zero_to_fp32 import get_fp32_state_dict_from_zero_checkpoint as zero_to_fp32
from safetensors.torch import load_file
from torch.distributed.checkpoint.format_utils import dcp_to_torch_save

MESHES = [((3,), ""), ((2, 2), "tp"), ((2, 2), "hybrid")]


def assert_same(ours, theirs):
    """Bit for bit, and in the same containers."""
    if isinstance(theirs, dict):
        assert set(ours) == set(theirs)
        for key in theirs:
            assert_same(ours[key], theirs[key])
    elif isinstance(theirs, torch.Tensor):
        assert ours.dtype == theirs.dtype
        assert torch.equal(ours, theirs)
    else:
        assert ours == theirs


def joined(folder, extension):
    assert cli.check(folder)["verdict"] == "healthy"
    target = cli.export(folder, folder.with_suffix(extension))
    return torch.load(target) if extension == ".pt" else load_file(target)


def codes(path):
    return {finding["code"] for finding in cli.check(path)["findings"] if finding["severity"] == "error"}


def count(mesh):
    return torch.Size(mesh).numel()


@pytest.mark.parametrize(
    ("mesh", "kind", "options"), [*((*each, {}) for each in MESHES), ((2, 2), "tp", {"zstd": True})]
)
def test_dcp_equals_dcp_to_torch_save(tmp_path, mesh, kind, options):
    state = saves.on_ranks(count(mesh), saves.save_dcp, tmp_path / "save", mesh, kind, **options)
    dcp_to_torch_save(tmp_path / "save", tmp_path / "theirs.pt")
    assert_same(joined(tmp_path / "save", ".pt"), torch.load(tmp_path / "theirs.pt"))
    assert_same(joined(tmp_path / "save", ".safetensors"), state["model"])


def test_dcp_with_an_index_for_each_rank(tmp_path):
    state = saves.on_ranks(3, saves.save_dcp, tmp_path / "save", (3,), collectives=False)
    assert_same(joined(tmp_path / "save", ".pt"), state)
    (tmp_path / "save/__1.metadata").unlink()
    assert codes(tmp_path / "save") == {"missing-shard"}


def test_dcp_safetensors(tmp_path):
    state = saves.on_ranks(4, saves.save_dcp_safetensors, tmp_path / "save", (2, 2), "tp")
    assert_same(joined(tmp_path / "save", ".safetensors"), state["model"])


@pytest.mark.parametrize(("mesh", "kind"), MESHES)
def test_a_file_for_each_rank(tmp_path, mesh, kind):
    state = saves.on_ranks(count(mesh), saves.save_each_rank, tmp_path / "save", mesh, kind)
    assert_same(joined(tmp_path / "save", ".pt"), state)


@pytest.mark.parametrize("name", ["{part}-rank{rank:02}.pth", "{part}_{rank}.pt"])
def test_ranks_under_other_names(tmp_path, name):
    state = saves.on_ranks(2, saves.save_each_rank, tmp_path / "save", (2,), name=name)
    assert_same(joined(tmp_path / "save", ".safetensors"), state["model"])


def test_sharded_tensors(tmp_path):
    state = saves.on_ranks(3, saves.save_sharded_tensors, tmp_path / "save")
    assert_same(joined(tmp_path / "save", ".safetensors"), state["model"])
    (tmp_path / "save/rank2.pt").unlink()
    assert codes(tmp_path / "save") == {"missing-shard"}


def test_four_ranks_equal_two(tmp_path):
    saves.on_ranks(4, saves.save_each_rank, tmp_path / "four", (4,), steps=1)
    saves.on_ranks(2, saves.save_each_rank, tmp_path / "two", (2,), steps=1)
    assert cli.run("diff", tmp_path / "four", tmp_path / "two").returncode == 0


def test_replicas_from_another_step_are_not_joined(tmp_path):
    for steps in (2, 3):
        saves.on_ranks(4, saves.save_each_rank, tmp_path / str(steps), (2, 2), "hybrid", steps)
    for part in ("model", "optim"):
        shutil.copy(tmp_path / f"2/{part}_world_size_4_rank_3.pt", tmp_path / "3")
    assert codes(tmp_path / "3") == {"replicas-differ", "mixed-saves"}
    assert "cannot be joined" in cli.run("export", tmp_path / "3", tmp_path / "out.safetensors").stderr


def test_one_rank_alone_still_moves_to_the_cpu(tmp_path):
    saves.on_ranks(2, saves.save_each_rank, tmp_path / "save", (2,), steps=1)
    alone = shutil.copy(tmp_path / "save/model_world_size_2_rank_1.pt", tmp_path)
    assert "model_world_size_2_rank_0.pt" in cli.check(alone)["summary"]
    cli.export(cli.export(alone, tmp_path / "gpu.pt", "--map", "cpu=cuda:1"), tmp_path / "cpu.pt")
    ours, theirs = (torch.load(path, weights_only=False)["up.weight"] for path in (tmp_path / "cpu.pt", alone))
    assert torch.equal(ours._local_tensor, theirs._local_tensor)


@pytest.mark.parametrize(
    ("stage", "ranks", "options"),
    [(1, 2, {"parameter_alignment": True}), (2, 3, {"bf16": True}), (3, 3, {"bf16": True, "sub_group_size": 100})],
)
def test_zero_equals_zero_to_fp32(tmp_path, stage, ranks, options):
    saves.on_ranks(ranks, saves.save_zero, tmp_path / "save", stage, **options)
    ours = joined(tmp_path / "save", ".safetensors")
    assert set(ours) == set(saves.TiedNetwork().state_dict())
    for name, theirs in zero_to_fp32(tmp_path / "save").items():
        # It casts buffers and frozen weights, which we keep as they are stored.
        assert_same(ours[name].to(theirs.dtype) if name.startswith(("seen", "frozen")) else ours[name], theirs.data)


@pytest.mark.parametrize("stage", [1, 2, 3])
def test_joined_zero_takes_the_same_next_step(tmp_path, stage):
    after = saves.on_ranks(2, saves.save_zero, tmp_path / "save", stage)
    state = joined(tmp_path / "save", ".pt")
    model = saves.TiedNetwork()
    model.load_state_dict(state["model"])
    optimizer = saves.adamw_in_two_groups(model)
    optimizer.load_state_dict(state["optimizer"])
    model(saves.batch(3)).backward()
    optimizer.step()
    for name, weights in after.items():
        torch.testing.assert_close(model.get_parameter(name).data, weights, rtol=0, atol=1e-6)


def test_4096_ranks_need_few_descriptors(tmp_path):
    folder = tmp_path / "save"
    folder.mkdir()
    weights = torch.randn(4096, 3)
    for rank, row in enumerate(weights):
        prefix = f"{folder}/zero_pp_rank_{rank}_mp_rank_00"
        torch.save(
            {"module": {"w": torch.empty(0)}, "param_shapes": [{"w": weights.shape}]}, f"{prefix}_model_states.pt"
        )
        state = {"partition_count": 4096, "fp32_flat_groups": [row.clone()]}
        torch.save({"optimizer_state_dict": state}, f"{prefix}_optim_states.pt")
    subprocess.run(
        [cli.PROGRAM, "export", folder, tmp_path / "out.safetensors"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)),
        check=True,
    )
    assert_same(load_file(tmp_path / "out.safetensors"), {"w": weights})
