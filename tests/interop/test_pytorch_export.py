"""PyTorch loads our exports, with no map_location."""

import collections
import io
import pickle
import zipfile

import cli
import numpy as np
import pytest
import torch
from torch_samples import (
    SAMPLES,
    Net,
    Reduces,
    assert_same,
    assert_same_tensor,
    load_by_computed_offsets,
    locations,
    net,
    save,
    saved_from,
)

pytestmark = pytest.mark.filterwarnings("ignore")

TAGGED = """torch_zip_cuda2.pt torch_legacy_cuda2.pt torch_split_cuda0_cuda1.pt torch_mps_shared_string.pt
torch_training_state_cuda2.pt torch_zero3_placeholders.pt"""


class Node:
    __slots__ = ("links", "weight")


def set_links(node, links):
    node.links = links


def load(path, container):
    return pickle.loads(path.read_bytes()) if container == "pickle" else torch.load(path, weights_only=False)


@pytest.mark.parametrize("name", TAGGED.split())
def test_tagged_fixtures_load_as_they_would_with_map_location(tmp_path, name):
    source = cli.fixture(f"python/{name}")
    expected = torch.load(source, "cpu", weights_only=False)
    target = cli.export(source, tmp_path / name)
    assert_same(torch.load(target, weights_only=False), expected)
    assert zipfile.ZipFile(target).testzip() is None
    assert_same(torch.load(target, weights_only=False, mmap=True), expected)


@pytest.mark.parametrize("sample", SAMPLES)
def test_awkward_tensors_move_and_convert(tmp_path, sample):
    tensors = SAMPLES[sample]()
    with saved_from("cuda:3"):
        source = save(tensors, tmp_path / "gpu.pt", "zip")
    assert_same(torch.load(cli.export(source, tmp_path / "cpu.pt"), weights_only=False), tensors)

    plain = load_by_computed_offsets(cli.export(source, tmp_path / "plain.pt", "--weights-only"))
    assert plain.keys() == tensors.keys()
    for name, tensor in tensors.items():
        assert (plain[name].layout, plain[name].dtype) == (tensor.layout, tensor.dtype)
        assert_same_tensor(plain[name], tensor)
    if sample == "views":
        assert plain["tied"] is plain["base"]
        assert plain["strided"].untyped_storage().data_ptr() == plain["base"].untyped_storage().data_ptr()


@pytest.mark.parametrize(
    ("container", "protocol"),
    [("zip", 1), ("zip", 2), ("zip", 4), ("legacy", 2), ("legacy", 5), *(("pickle", each) for each in range(6))],
)
def test_everything_else_survives(tmp_path, container, protocol):
    shared = [1.5, "cuda:2"]
    content = {
        "state": net().state_dict(),
        "numbers": [0, -1, 255, 70_000, -(2**40), 2**64, -(2**90), 0.1, True, None, 3j],
        "text": ["cuda:2", "line\nbreak \\u1234 ü \U0001f600" * 40, b"\xff\x00" * 300, bytearray(b"\x80"), b""],
        "containers": [{1, 2}, frozenset("ab"), collections.Counter("aab"), collections.deque([1]), list(range(2500))],
        "arrays": [np.arange(6.0).reshape(2, 3).T, np.float32(2.5)],
        "shared": (shared, shared),
    }
    with saved_from("cuda:2"):
        source = save(content, tmp_path / "gpu.bin", container, protocol)
    assert cli.check(source)["devices"] == ["cuda:2"]
    loaded = load(cli.export(source, tmp_path / "cpu.bin"), container)
    assert_same(loaded, content)
    assert loaded["shared"][0] is loaded["shared"][1]
    assert loaded["state"]._metadata == content["state"]._metadata


def test_cycles_slots_and_state_setters_survive(tmp_path):
    ring = ([],)
    ring[0].append(ring)
    node = Node()
    node.weight, node.links = torch.ones(2), [node]
    content = [ring, node, Reduces(Node, (), [torch.ones(3)], None, None, set_links)]
    with saved_from("cuda:0"):
        source = save(content, tmp_path / "gpu.pt", "zip", 5)
    assert len(cli.check(source)["tensors"]) == 2
    ring, node, built = load(cli.export(source, tmp_path / "cpu.pt"), "zip")
    assert ring[0][0] is ring
    assert node.links[0] is node
    assert built.links[0].tolist() == [1, 1, 1]


def test_an_edit_still_passes_the_default_loader(tmp_path):
    target = cli.export(cli.fixture("python/torch_zip_cuda2.pt"), tmp_path / "cpu.pt")
    assert_same(load_by_computed_offsets(target), torch.load(cli.fixture("python/base.pt")))


def test_device_objects_move_and_text_does_not(tmp_path):
    source = cli.fixture("python/torch_device_in_hyperparameters.ckpt")
    before = repr(torch.load(source, weights_only=False))
    after = repr(torch.load(cli.export(source, tmp_path / "cpu.ckpt"), weights_only=False))
    assert after == before.replace("device(type='cuda', index=2)", "device(type='cpu')") != before


def test_tensors_of_devices_without_storage(tmp_path):
    values = torch.arange(4.0)
    content = [
        Reduces(torch._utils._rebuild_device_tensor_from_cpu_tensor, (values, torch.float32, "xla:1", False)),
        Reduces(torch._utils._rebuild_device_tensor_from_numpy, (values.numpy(), torch.float32, "xla:1", False)),
    ]
    source = save(content, tmp_path / "xla.pt", "zip")
    assert [row["placement"] for row in cli.check(source)["tensors"]] == ["xla:1", "xla:1"]
    assert_same(load(cli.export(source, tmp_path / "cpu.pt"), "zip"), [values, values])


def test_generators_stay_loadable(tmp_path):
    state = (7, 0, torch.zeros(16, dtype=torch.uint8))
    on_gpu = Reduces(torch.Generator, (torch.device("cuda", 0),), state)
    source = save([on_gpu, torch.Generator().manual_seed(5)], tmp_path / "gpu.pt", "zip")
    was_on_gpu, on_cpu = load(cli.export(source, tmp_path / "cpu.pt"), "zip")
    assert_same(was_on_gpu["state"], state)
    assert on_cpu.initial_seed() == 5


def test_maps_apply_at_once(tmp_path):
    source = cli.fixture("python/torch_split_cuda0_cuda1.pt")
    swapped = cli.export(source, tmp_path / "swapped.pt", "--map", "cuda:0=cuda:1", "--map", "cuda:1=cuda:0")
    placements = [[row["placement"] for row in cli.check(each)["tensors"]] for each in (source, swapped)]
    assert all(before != after for before, after in zip(*placements, strict=True))
    assert locations(swapped) == {"cuda:0", "cuda:1"}

    source = cli.fixture("python/torch_training_state_cuda2.pt")
    assert locations(cli.export(source, tmp_path / "first.pt", "--to", "cuda:0")) == {"cpu", "cuda:0"}
    assert locations(cli.export(source, tmp_path / "all.pt", "--map", "cpu=cuda:2")) == {"cuda:2"}


def test_data_parallel_runs_on_the_cpu(tmp_path):
    model = torch.nn.DataParallel(net())
    model.device_ids, model.output_device, model.src_device_obj = [2, 3], 2, torch.device("cuda", 2)
    with saved_from("cuda:2"):
        source = save(model, tmp_path / "gpu.pt", "zip")
    assert cli.check(source)["devices"] == ["cuda:2", "cuda:3"]
    tokens = torch.tensor([1, 2])
    assert torch.equal(load(cli.export(source, tmp_path / "cpu.pt"), "zip")(tokens), net()(tokens))
    merged = torch.load(cli.export(source, tmp_path / "one.pt", "--to", "cuda:0"), "cpu", weights_only=False)
    assert (merged.device_ids, merged.output_device, merged.src_device_obj) == ([0], 0, torch.device("cuda", 0))


def test_a_module_with_a_missing_class_becomes_its_state_dict(tmp_path):
    source = cli.fixture("python/torch_whole_module_missing_class_cuda2.pt")
    loaded = torch.load(cli.export(source, tmp_path / "plain.pt", "--weights-only"))
    assert_same(dict(loaded), dict(torch.load(cli.fixture("python/base.pt"))))


@pytest.mark.parametrize("options", [[], ["--weights-only"]])
def test_a_prefix_leaves_the_keys_and_the_metadata(tmp_path, options):
    source = save(torch.nn.DataParallel(net()).state_dict(), tmp_path / "wrapped.pt", "zip")
    state = torch.load(cli.export(source, tmp_path / "bare.pt", "--strip-prefix", "module.", *options))
    Net().load_state_dict(state)
    assert state._metadata["body.1"] == {"version": 2}


@pytest.mark.parametrize("container", ["zip", "legacy", "pickle"])
def test_a_cut_file_is_filled_or_thinned(tmp_path, container):
    torch.manual_seed(0)
    state = {"first": torch.randn(9), "steps": 7, "last": torch.nn.Parameter(torch.randn(5000))}
    whole = save(state, tmp_path / "whole.bin", container, 3).read_bytes()
    (tmp_path / "cut.bin").write_bytes(whole[: len(whole) // 2] if container != "legacy" else whole[:-10])
    rows = cli.check(tmp_path / "cut.bin")["tensors"]
    (lost,) = [row["path"] for row in rows if row["status"] == "corrupt"]

    thinned = load(cli.export(tmp_path / "cut.bin", tmp_path / "thin.bin", "--drop-lost"), container)
    assert_same(thinned, {name: value for name, value in state.items() if name != lost})
    donor = save({"first": torch.ones(9), "last": torch.ones(5000)}, tmp_path / "donor.pt", "zip")
    filled = load(cli.export(tmp_path / "cut.bin", tmp_path / "full.bin", "--fill-from", donor), container)
    assert filled.keys() == state.keys()
    assert filled[lost].min() == filled[lost].max() == 1


def test_a_view_before_the_cut_keeps_its_values(tmp_path):
    flat = torch.arange(10_000.0)
    whole = io.BytesIO()
    torch.save([flat[:100], flat[100:]], whole)
    (tmp_path / "cut.pt").write_bytes(whole.getvalue()[:20_001])
    assert_same(torch.load(cli.export(tmp_path / "cut.pt", tmp_path / "out.pt", "--drop-lost")), [flat[:100], None])


def test_a_failed_checksum_is_dropped_and_the_rest_stay_in_order(tmp_path):
    target = cli.export(cli.fixture("python/damaged_crc_mismatch.pt"), tmp_path / "out.pt", "--drop-lost")
    expected = torch.load(cli.fixture("python/base.pt"))
    del expected["fc2.weight"]
    assert_same(load_by_computed_offsets(target), expected)


@pytest.mark.parametrize("hollow", ["meta", "skip_data"])
def test_a_hollow_module_is_filled_with_its_ties(tmp_path, hollow):
    if hollow == "meta":
        with torch.device("meta"):
            torch.save(Net().eval(), tmp_path / "hollow.pt")
    else:
        with torch.serialization.skip_data():
            torch.save(net(1), tmp_path / "hollow.pt")
    donor = save(net().state_dict(), tmp_path / "donor.pt", "legacy")
    model = load(cli.export(tmp_path / "hollow.pt", tmp_path / "full.pt", "--fill-from", donor), "zip")
    assert model.head.weight is model.embed.weight
    assert isinstance(model.head.weight, torch.nn.Parameter)
    assert_same(model.state_dict(), net().state_dict())


def test_a_cut_numpy_array_is_filled(tmp_path):
    arrays = {"small": np.arange(3), "large": np.arange(4000.0).reshape(40, 100)}
    donor = save(arrays, tmp_path / "whole.pkl", "pickle")
    (tmp_path / "cut.pkl").write_bytes(donor.read_bytes()[:9000])
    assert_same(load(cli.export(tmp_path / "cut.pkl", tmp_path / "out.pkl", "--fill-from", donor), "pickle"), arrays)


def test_julia_positions_keep_their_numbers(tmp_path):
    source = cli.fixture("julia/flux_state_cpu.jld2")
    loaded = load_by_computed_offsets(cli.export(source, tmp_path / "julia.pt"))
    rows = cli.check(source)["tensors"]
    assert rows
    for row in rows:
        tensor = loaded
        for step in row["path"].split("/"):
            tensor = tensor[int(step) if step.isdigit() else step]
        assert list(tensor.shape) == row["shape"]
        assert tensor.is_contiguous()
        assert tensor.double().mean().item() == pytest.approx(row["mean"], abs=1e-9)


def test_buffers_that_are_not_persistent_stay_out_of_the_state_dict(tmp_path):
    model = net()
    model.body.register_buffer("cache", torch.ones(3), persistent=False)
    source = save(model, tmp_path / "net.pt", "zip")
    model.load_state_dict(torch.load(cli.export(source, tmp_path / "plain.pt", "--weights-only")))
    assert load(cli.export(source, tmp_path / "same.pt"), "zip").body.cache.tolist() == [1, 1, 1]
