"""Checkpoints that real processes train and save, over gloo on the CPU. Each function returns the whole state."""

import datetime
import multiprocessing
import os
import tempfile
from pathlib import Path

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from torch import nn
from torch.distributed.checkpoint.state_dict import get_state_dict
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import FullyShardedDataParallel, StateDictType, fully_shard
from torch.distributed.tensor import DTensor
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module

os.environ["DS_ACCELERATOR"] = "cpu"
torch.set_num_threads(1)  # A pool of threads does not survive a fork.


def on_ranks(count, function, *arguments, **options):
    """Runs the function in `count` processes, and returns rank 0's result."""

    def run(rank, scratch):
        os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), MASTER_PORT="0")
        os.environ.update(dict.fromkeys(["WORLD_SIZE", "LOCAL_SIZE", "LOCAL_WORLD_SIZE"], str(count)))
        patience = datetime.timedelta(minutes=3)
        dist.init_process_group("gloo", f"file://{scratch}/store", patience, count, rank)
        torch.manual_seed(0)
        result = function(*arguments, **options)
        if rank == 0:
            torch.save(result, f"{scratch}/result")
        dist.barrier()
        os._exit(0)

    with tempfile.TemporaryDirectory() as scratch:
        ranks = [multiprocessing.get_context("fork").Process(target=run, args=(r, scratch)) for r in range(count)]
        for process in ranks:
            process.start()
        for process in ranks:
            process.join()
        return torch.load(f"{scratch}/result", weights_only=False)


class Network(nn.Module):
    """Its sizes divide by no number of ranks, and `gain` leaves most ranks with nothing."""

    def __init__(self, hidden=14):
        super().__init__()
        self.embed = nn.Embedding(23, 10)
        self.up = nn.Linear(10, hidden)
        self.down = nn.Linear(hidden, 10, bias=False)
        self.gain = nn.Parameter(torch.ones(1))
        self.register_buffer("seen", torch.arange(5))

    def forward(self, tokens):
        return (self.gain * self.down(self.up(self.embed(tokens)).tanh())).float().square().mean()


def batch(step):
    return torch.randint(23, (8,), generator=torch.Generator().manual_seed(step))


def whole(state):
    if isinstance(state, dict):
        return {key: whole(value) for key, value in state.items()}
    return state.full_tensor() if isinstance(state, DTensor) else state


def train_fsdp2(mesh_shape, kind, steps):
    """On two axes, `kind` is "tp" for FSDP over tensor parallelism, and "hybrid" for replicas of shards."""
    model = Network()
    mesh = init_device_mesh("cpu", mesh_shape, mesh_dim_names=("outer", "inner")[: len(mesh_shape)])
    if kind == "tp":
        parallelize_module(model, mesh["inner"], {"up": ColwiseParallel(), "down": RowwiseParallel()})
    fully_shard(model, mesh=mesh["outer"] if kind == "tp" else mesh)
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.01)
    for step in range(steps):
        model(batch(step)).backward()
        optimizer.step()
        optimizer.zero_grad()
    return get_state_dict(model, optimizer)


def save_dcp(folder, mesh_shape, kind="", steps=3, *, zstd=False, collectives=True):
    model, optimizer = train_fsdp2(mesh_shape, kind, steps)
    state = {"model": model, "optimizer": optimizer, "step": steps}
    extensions = [dcp._extension.ZStandard()] if zstd else None
    dcp.save(state, storage_writer=dcp.FileSystemWriter(folder, _extensions=extensions), use_collectives=collectives)
    return whole(state)


def save_dcp_safetensors(folder, mesh_shape, kind=""):
    model, _ = train_fsdp2(mesh_shape, kind, 1)
    dcp.save(model, storage_writer=dcp.HuggingFaceStorageWriter(str(folder), save_distributed=True))
    return {"model": whole(model)}


def save_each_rank(folder, mesh_shape, kind="", steps=3, name="{part}_world_size_{size}_rank_{rank}.pt"):
    state = dict(zip(["model", "optim"], train_fsdp2(mesh_shape, kind, steps), strict=True))
    Path(folder).mkdir(exist_ok=True)
    for part, entries in state.items():
        torch.save(entries, Path(folder) / name.format(part=part, size=dist.get_world_size(), rank=dist.get_rank()))
    return whole(state)


def save_sharded_tensors(folder):
    model = Network()
    state = {"model": {key: value.clone() for key, value in model.state_dict().items()}}
    model = FullyShardedDataParallel(model, device_id=torch.device("cpu"))
    Path(folder).mkdir(exist_ok=True)
    with FullyShardedDataParallel.state_dict_type(model, StateDictType.SHARDED_STATE_DICT):
        torch.save(model.state_dict(), Path(folder) / f"rank{dist.get_rank()}.pt")
    return state


class TiedNetwork(Network):
    """With what ZeRO treats apart: a tie, and a layer that is not trained."""

    def __init__(self):
        super().__init__()
        self.frozen = nn.Linear(10, 10).requires_grad_(False)
        self.head = nn.Linear(10, 23, bias=False)
        self.head.weight = self.embed.weight

    def forward(self, tokens):
        hidden = self.gain * self.down(self.up(self.frozen(self.embed(tokens))).tanh())
        return nn.functional.cross_entropy(self.head(hidden).float(), tokens)


def adamw_in_two_groups(model):
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    groups = [[each for each in trained if (each.dim() > 1) == is_matrix] for is_matrix in (True, False)]
    return torch.optim.AdamW([{"params": groups[0]}, {"params": groups[1], "weight_decay": 0}], lr=0.01)


def save_zero(folder, stage, steps=3, *, bf16=False, **zero):
    """Returns the float32 weights that the engine has after one more step, on `batch(steps)`."""
    import deepspeed  # It is slow to import, and few callers need it.

    deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False  # Or it would compile an extension.
    model = TiedNetwork()
    buckets = {"reduce_bucket_size": 1000, "allgather_bucket_size": 1000}
    settings = {
        "train_micro_batch_size_per_gpu": 8,
        "gradient_clipping": 0,
        "bf16": {"enabled": bf16},
        "zero_optimization": {"stage": stage, **buckets, **zero},
    }
    engine, *_ = deepspeed.initialize(
        model=model, optimizer=adamw_in_two_groups(model), config=settings, dist_init_required=False
    )
    for step in range(steps + 1):
        if step == steps:
            engine.save_checkpoint(folder)
        engine.backward(engine(batch(step)))
        engine.step()
    trained = {name: each for name, each in model.named_parameters() if each.requires_grad}
    return {name: deepspeed.utils.safe_get_full_fp32_param(each).clone() for name, each in trained.items()}
