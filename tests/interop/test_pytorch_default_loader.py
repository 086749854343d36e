"""`will-not-load` is held against torch.load with its defaults, and so is the export that is to cure it."""

import argparse
import collections
import datetime
import enum
import io
import pathlib
import pickle
import re
import zipfile

import cli
import numpy as np
import pytest
import torch
from torch._weights_only_unpickler import _get_allowed_globals
from torch_samples import SAMPLES, Reduces, Tagged, assert_same, net, save, saved_from

pytestmark = pytest.mark.filterwarnings("ignore")

Point = collections.namedtuple("Point", "x y")


class Colour(enum.Enum):
    RED = "red"


def ring():
    outer = ([],)
    outer[0].append(outer)
    return outer


def noted():
    parameter = torch.nn.Parameter(torch.ones(2))
    parameter.group = {"decay": 0.1}
    return parameter


CONTENTS = {
    "nothing": lambda: None,
    "numbers": lambda: [True, -(2**70), 0.5, 2j],
    "huge integer": lambda: 2**3000,
    "bytes": lambda: [b"\xff" * 300, bytearray(b"ab"), bytearray()],
    "empty bytes": lambda: b"",
    "sets": lambda: [{1, (2, 3)}, set()],
    "frozenset": lambda: frozenset("a"),
    "mappings": lambda: [collections.Counter("aab"), collections.OrderedDict(a=1)],
    "defaultdict": lambda: collections.defaultdict(list, a=[1]),
    "deque": lambda: collections.deque([1]),
    "range": lambda: range(3),
    "torch values": lambda: [torch.Size([2]), torch.float16, torch.device("cpu"), torch.strided, torch.Tensor],
    "version": lambda: torch.__version__,
    "generator": torch.Generator,
    "parameter with attributes": noted,
    "subclass": lambda: torch.ones(2).as_subclass(Tagged),
    "storage": lambda: torch.ones(2).untyped_storage(),
    "sparse": SAMPLES["sparse"],
    "quantized": SAMPLES["quantized"],
    "module": net,
    "array": lambda: np.arange(3),
    "scalar": lambda: np.float64(0.5),
    "namespace": lambda: argparse.Namespace(lr=0.1),
    "path": lambda: pathlib.Path("data"),
    "date": lambda: datetime.date(2024, 1, 2),
    "named tuple": lambda: Point(1, 2),
    "enumeration": lambda: Colour.RED,
    "function": lambda: torch.nn.functional.relu,
    "tuple in itself": ring,
}


def loads(path):
    try:
        torch.load(path)
    except pickle.UnpicklingError:
        return False
    return True


def findings(path, code):
    return [finding for finding in cli.check(path)["findings"] if finding["code"] == code]


@pytest.mark.parametrize(("container", "protocol"), [("zip", 1), ("zip", 2), ("zip", 3), ("zip", 5), ("legacy", 2)])
@pytest.mark.parametrize("name", CONTENTS)
def test_the_warning_agrees_with_the_loader(tmp_path, name, container, protocol):
    source = save({"weight": torch.ones(3), "extra": CONTENTS[name]()}, tmp_path / "a.pt", container, protocol)
    warnings = findings(source, "will-not-load")
    assert len(warnings) == (0 if loads(source) else 1)

    copy = cli.export(source, tmp_path / "copy.pt")
    assert loads(copy) == (not findings(copy, "will-not-load"))
    if warnings:
        assert loads(copy) == warnings[0]["remedy"].startswith("Export it.")
    assert torch.load(cli.export(source, tmp_path / "plain.pt", "--weights-only"))["weight"].tolist() == [1, 1, 1]


def test_every_allowed_name_is_known(tmp_path):
    names = b"".join("c{}\n{}\n".format(*name.rsplit(".", 1)).encode() for name in _get_allowed_globals())
    with zipfile.ZipFile(save([], tmp_path / "empty.pt")) as old, zipfile.ZipFile(tmp_path / "names.pt", "w") as new:
        for member in old.namelist():
            new.writestr(member, b"\x80\x02](" + names + b"e." if member.endswith("data.pkl") else old.read(member))
    assert loads(tmp_path / "names.pt")
    assert not findings(tmp_path / "names.pt", "will-not-load")


def test_the_message_names_the_cause(tmp_path):
    source = save([argparse.Namespace(), np.ones(2)], tmp_path / "a.pt")
    assert findings(source, "will-not-load")[0]["message"].endswith("it holds argparse.Namespace and NumPy values.")


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_a_legacy_file_becomes_a_zip(tmp_path, protocol):
    content = {"state": net().state_dict(), "tags": {"a"}, "key": b"\xff", "codes": torch.ones(2, dtype=torch.int16)}
    with saved_from("cuda:0"):
        source = save(content, tmp_path / "old.pth", "legacy", protocol)
    assert_same(torch.load(cli.export(source, tmp_path / "cpu.pth"), mmap=True), content)


def test_a_view_of_a_storage_from_before_0_4_keeps_its_place(tmp_path):
    whole = save(torch.arange(8.0)[1:3], tmp_path / "new.pth", "legacy").read_bytes()
    view = b"(X\x01\x00\x00\x00vK\x04K\x04t"  # Four elements from the fifth on.
    (tmp_path / "old.pth").write_bytes(whole.replace(b"K\x08Nt", b"K\x08" + view + b"t"))
    assert torch.load(tmp_path / "old.pth", weights_only=False).tolist() == [5, 6]
    assert torch.load(cli.export(tmp_path / "old.pth", tmp_path / "out.pth")).tolist() == [5, 6]


def legacy_bytes(value):
    file = io.BytesIO()
    torch.save(value, file, _use_new_zipfile_serialization=False)
    return file.getvalue()


def test_what_follows_a_legacy_save_is_shown_and_kept(tmp_path):
    weight = torch.ones(3)
    with saved_from("cuda:1"):  # One storage has one key in both saves.
        parts = [legacy_bytes({"w": weight}), pickle.dumps({"mean": np.ones(2)}), legacy_bytes({"w": weight.add_(1)})]
    source = tmp_path / "run.pth"
    source.write_bytes(b"".join(parts))
    assert {row["path"]: row["max"] for row in cli.check(source)["tensors"]} == {"0/w": 1, "1/mean": 1, "2/w": 2}

    with cli.export(source, tmp_path / "cpu.pth").open("rb") as file:
        loaded = [torch.load(file, weights_only=False), pickle.load(file), torch.load(file, weights_only=False)]
    assert_same(loaded, [{"w": torch.ones(3)}, {"mean": np.ones(2)}, {"w": weight}])
    assert_same(torch.load(cli.export(source, tmp_path / "plain.pth", "--weights-only"))[2], {"w": weight})

    for missing in (5, len(parts[2]) - 40):
        source.write_bytes(b"".join(parts)[:-missing])
        assert cli.check(source)["verdict"] == "corrupt"


@pytest.mark.parametrize("stray", [b"\n", b"\0" * 512, b"N.", b"<!-- served in 12 ms -->", b"\x80\x02\xff"])
def test_stray_bytes_after_a_legacy_save_are_named(tmp_path, stray):
    source = tmp_path / "a.pth"
    source.write_bytes(legacy_bytes({"w": torch.ones(3)}) + stray)
    assert cli.check(source)["verdict"] == "healthy"
    (finding,) = findings(source, "trailing-bytes")
    for target in ("out.pth", "out.safetensors"):
        result = cli.run("export", source, tmp_path / target)
        assert finding["message"] in " ".join((result.stdout + result.stderr).split())
        assert torch.load(tmp_path / target)["w"].tolist() == [1, 1, 1]


def test_a_cut_legacy_file_tells_how_much_is_missing(tmp_path):
    whole = legacy_bytes({name: torch.ones(50_000) for name in "abc"})
    storages = len(whole) - 3 * (8 + 200_000)
    for size, slack in [(len(whole) - 1, 0), (storages + 100, 0), (storages + 3, 0), (storages - 20, 50)]:
        (tmp_path / "cut.pth").write_bytes(whole[:size])
        finding = findings(tmp_path / "cut.pth", "truncated")[0]
        expected = int(re.search(r"at least ([\d,]+)", finding["message"])[1].replace(",", ""))
        assert len(whole) - slack <= expected <= len(whole)


@pytest.mark.parametrize("whole_module", [False, True])
def test_lazy_layers_have_no_values_until_they_are_filled(tmp_path, whole_module):
    def lazy():
        return torch.nn.Sequential(torch.nn.LazyLinear(4), torch.nn.LazyBatchNorm1d()).eval()

    source = save(lazy() if whole_module else lazy().state_dict(), tmp_path / "lazy.pt")
    report = cli.check(source)
    assert report["verdict"] == "pointer-only"
    assert [row["path"] for row in report["tensors"] if row["status"] == "ok"] == ["1.num_batches_tracked"]

    model, batch = lazy(), torch.randn(2, 3)
    expected = model(batch)
    donor = save(model.state_dict(), tmp_path / "donor.pt")
    filled = lazy()
    filled.load_state_dict(torch.load(cli.export(source, tmp_path / "a.pt", "--fill-from", donor, "--weights-only")))
    assert torch.equal(filled(batch), expected)
    edited = torch.load(cli.export(source, tmp_path / "b.pt", "--fill-from", donor), weights_only=whole_module is False)
    assert isinstance(edited[0].weight if whole_module else edited["0.weight"], torch.nn.Parameter)


def test_a_call_that_is_allowed_raises_no_warning(tmp_path):
    source = save({"w": Reduces(torch.nn.Parameter, (torch.ones(2), True))}, tmp_path / "a.pt")
    assert loads(source)
    assert not findings(source, "will-not-load")
