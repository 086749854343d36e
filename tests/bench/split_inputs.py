"""Writes the benchmark's checkpoints that are split over ranks."""

import math
import os
import sys
from pathlib import Path

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from inputs import SIDE
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import DTensor, Shard

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "interop"))
from distributed_saves import on_ranks

RANKS = 4


def names_for(size):
    return [f"layers.{index}.weight" for index in range(max(size // (4 * SIDE * SIDE), 1))]


def save_dcp(folder, size):
    torch.manual_seed(dist.get_rank())
    rows = DTensor.from_local(0.02 * torch.randn(SIDE // RANKS, SIDE), init_device_mesh("cpu", (RANKS,)), [Shard(0)])
    dcp.save(dict.fromkeys(names_for(size), rows), checkpoint_id=folder)


def distributed_checkpoint(folder, size):
    on_ranks(RANKS, save_dcp, folder, size)
    os.sync()
    return folder


def zero3(folder, size, ranks=RANKS):
    """The entries that zero_to_fp32 reads, without the moments, which training would need three times the size for."""
    shapes = dict.fromkeys(names_for(size), torch.Size([SIDE, SIDE]))
    model = {"module": dict.fromkeys(shapes, torch.empty(0)), "param_shapes": [shapes], "buffer_names": []}
    (folder / "global_step1").mkdir(parents=True)
    (folder / "latest").write_text("global_step1")
    for rank in range(ranks):
        prefix = folder / f"global_step1/zero_pp_rank_{rank}_mp_rank_00"
        flat = (0.02 * torch.randn(math.ceil(SIDE * SIDE / ranks))).repeat(len(shapes))
        state = {"zero_stage": 3, "partition_count": ranks, "fp32_flat_groups": [flat]}
        torch.save(model | {"shared_params": {}}, f"{prefix}_model_states.pt")
        torch.save({"optimizer_state_dict": state}, f"{prefix}_optim_states.pt")
    os.sync()
    return folder
