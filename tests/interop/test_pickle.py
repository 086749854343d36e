"""What Python's own pickler and NumPy write is read as they mean it, and an export loads as its source did."""

import collections
import io
import json
import math
import pickle
import random
import zipfile

import cli
import numpy as np
import pytest
import torch

pytestmark = pytest.mark.filterwarnings("ignore")

RANDOM = np.random.default_rng(0)
MIB = 2**20


def save(path, value, protocol=4):
    path.write_bytes(pickle.dumps(value, protocol))
    return path


def tensors_in(path):
    report = cli.check(path)
    assert report["verdict"] == "healthy", report["summary"]
    return {each["path"]: each for each in report["tensors"]}


def differ(tmp_path, a, b, protocols=(4, 4)):
    result = cli.run("diff", save(tmp_path / "a.pkl", a, protocols[0]), save(tmp_path / "b.pkl", b, protocols[1]))
    assert result.returncode in (0, 1), result.stderr
    return result.returncode == 1


@pytest.mark.parametrize("protocol", range(6))
def test_one_pickler_dumps_several_times(tmp_path, protocol):
    tied = RANDOM.normal(size=(3, 2))
    with (tmp_path / "model.pkl").open("wb") as file:
        pickler = pickle.Pickler(file, protocol)
        for step in range(3):
            pickler.dump({"tied": tied, "own": np.full(2, step + 1.0)})
    assert tensors_in(tmp_path / "model.pkl")["2/own"]["mean"] == 3

    with cli.export(tmp_path / "model.pkl", tmp_path / "copy.pkl").open("rb") as file:
        unpickler = pickle.Unpickler(file)
        first, second, third = (unpickler.load() for _ in range(3))
    assert first["tied"] is third["tied"]
    assert (second["tied"].tolist(), second["own"].tolist()) == (tied.tolist(), [2, 2])


@pytest.mark.parametrize("protocol", [0, 2, 4])
@pytest.mark.parametrize("extra", [b"\n", b"<!-- served in 12 ms -->\n", bytes(4096), b"\xff\xfe", b"cat\ndog\n"])
def test_bytes_after_a_pickle_are_no_damage(tmp_path, protocol, extra):
    (tmp_path / "model.pkl").write_bytes(pickle.dumps({"weight": np.ones(3)}, protocol) + extra)
    report = cli.check(tmp_path / "model.pkl")
    assert report["verdict"] == "healthy"
    assert "trailing-bytes" in [each["code"] for each in report["findings"]]
    with cli.export(tmp_path / "model.pkl", tmp_path / "copy.pkl").open("rb") as file:
        assert (pickle.load(file)["weight"].tolist(), file.read()) == ([1, 1, 1], extra)


@pytest.mark.parametrize("protocol", [2, 4])
def test_the_rest_of_a_pickle_is_not_taken_for_such_bytes(tmp_path, protocol):
    whole = pickle.dumps({"weight": np.ones(3), "bias": np.ones(1)}, protocol)
    for damaged in (whole + whole[:1], whole + whole[:40], whole + b"?" + whole[1:], whole.replace(b"(", b".", 1)):
        (tmp_path / "model.pkl").write_bytes(damaged)
        assert cli.check(tmp_path / "model.pkl")["verdict"] == "corrupt"


def lists():
    return {
        "flat": RANDOM.normal(size=20_000).tolist(),
        "odd": RANDOM.normal(size=17_001).tolist(),
        "matrix": RANDOM.normal(size=(20, 1000)).tolist(),
        "kernel": RANDOM.normal(size=(1001, 2, 1, 3, 3)).tolist(),
        "integers": (RANDOM.integers(-(2**62), 2**62, 20_000) >> RANDOM.integers(0, 63, 20_000)).tolist(),
        "flags": (RANDOM.random((200, 100)) > 0.5).tolist(),
        "mixed": [0, 0.5] * 10_000,
    }


@pytest.mark.parametrize("protocol", range(1, 6))
@pytest.mark.parametrize("dumps", [pickle.dumps, pickle._dumps])
def test_a_long_list_is_a_tensor_and_stays_a_list(tmp_path, protocol, dumps):
    saved = lists()
    source = tmp_path / "model.pkl"
    source.write_bytes(dumps(saved | {"epoch": "last", "again": "last"}, protocol))
    tensors = tensors_in(source)
    for name in saved.keys() - ({"flags", "integers"} if protocol == 1 else set()):  # Those it spells as text.
        array = np.array(saved[name])
        assert (tensors[name]["dtype"], tensors[name]["shape"]) == (str(array.dtype), list(array.shape))
    copy = pickle.loads(cli.export(source, tmp_path / "copy.pkl").read_bytes())
    assert repr(copy) == repr(saved | {"epoch": "last", "again": "last"})
    with np.load(cli.export(source, tmp_path / "copy.npz")) as arrays:
        assert all(arrays[name].tolist() == saved[name] for name in tensors)


def test_a_long_list_stays_a_list_among_the_weights(tmp_path):
    saved = lists()
    torch.save(saved, tmp_path / "model.pt")
    assert tensors_in(tmp_path / "model.pt").keys() == saved.keys()
    for source in (tmp_path / "model.pt", save(tmp_path / "model.pkl", saved)):
        assert repr(torch.load(cli.export(source, tmp_path / "weights.pt", "--weights-only", "--force"))) == repr(saved)


@pytest.mark.parametrize("protocol", [2, 4])
def test_a_list_that_only_starts_as_a_tensor_is_kept_whole(tmp_path, protocol):
    numbers, rows = list(range(20_000)), RANDOM.normal(size=(2000, 10)).tolist()
    saved = {
        "gap": [*numbers, None],
        "ragged": [*RANDOM.normal(size=(2000, 10)).tolist(), [1.0]],
        "rows": rows,
        "row": rows[1500],
        "repeated": [[0.5] * 20_000] * 2,
        "set": set(numbers),
        "queue": collections.deque(numbers),
        "inexact": [2**60 + 1, *[0.5] * 20_000],
    }
    source = save(tmp_path / "model.pkl", saved | {"objects": np.array(numbers, object)}, protocol)
    assert tensors_in(source).keys() <= {"repeated/0", "repeated/1"}
    copy = pickle.loads(cli.export(source, tmp_path / "copy.pkl").read_bytes())
    assert copy.pop("objects").tolist() == numbers
    assert (copy == saved, copy["row"] is copy["rows"][1500]) == (True, True)
    assert differ(tmp_path, {"set": set(numbers)}, {"set": set(numbers[1:])}, (protocol, protocol))


def test_a_long_list_is_scanned_and_a_cut_one_is_lost(tmp_path):
    numbers = RANDOM.normal(size=50_000).tolist()
    numbers[40_000] = math.nan
    source = save(tmp_path / "model.pkl", {"bias": np.ones(2), "weights": numbers})
    assert cli.check(source)["verdict"] == "non-finite"
    source.write_bytes(source.read_bytes()[:300_000])
    report = cli.check(source)
    assert (report["verdict"], [each["path"] for each in report["tensors"]]) == ("corrupt", ["bias"])


@pytest.mark.parametrize("protocol", [2, 5])
@pytest.mark.parametrize("order", "CF")
def test_nan_under_a_mask_is_no_value(tmp_path, protocol, order):
    values = np.asarray(RANDOM.normal(size=(4, 6)), order=order)
    values[1, 2:5] = math.nan
    masked = np.ma.masked_invalid(values)
    source = save(tmp_path / "model.pkl", {"weight": masked}, protocol)
    assert cli.check(source)["verdict"] == "healthy"
    copy = pickle.loads(cli.export(source, tmp_path / "copy.pkl").read_bytes())
    assert copy["weight"].mask.tolist() == masked.mask.tolist()
    conversion = cli.run("export", source, tmp_path / "copy.safetensors")
    assert "mask" in conversion.stdout + conversion.stderr

    masked.mask[1, 2] = False
    assert cli.check(save(source, {"weight": masked}, protocol))["verdict"] == "non-finite"


def test_an_archive_that_a_mac_packed_again(tmp_path):
    np.savez(tmp_path / "model.npz", weight=np.ones(3))
    with zipfile.ZipFile(tmp_path / "model.npz", "a") as archive:
        for name in ("__MACOSX/._weight.npy", ".DS_Store"):
            archive.writestr(name, b"\0\5\26\7")
    assert tensors_in(tmp_path / "model.npz").keys() == {"weight"}


@pytest.mark.parametrize("value", [np.ones(3), {"weight": np.ones(3)}, np.ones(2, [("step", "i4"), ("state", "O")])])
def test_an_array_of_objects_will_not_load_by_default(tmp_path, value):
    np.save(tmp_path / "model.npy", value)
    report = cli.check(tmp_path / "model.npy")
    assert report["verdict"] == "healthy"
    if "will-not-load" in [each["code"] for each in report["findings"]]:
        with pytest.raises(ValueError, match="allow_pickle"):
            np.load(tmp_path / "model.npy")
    else:
        assert np.load(tmp_path / "model.npy").tolist() == [1, 1, 1]


def with_its_own_checksum(data):
    """As in a PNG file. The CRC-32 of the whole is then the same for any data."""
    return data + zipfile.crc32(data).to_bytes(4, "little")


PAIRS = {
    "large bytes": lambda last: bytes(17 * MIB) + bytes([last]),
    "checksummed bytes": lambda last: with_its_own_checksum(bytes(999) + bytes([last])),
    "escapes": lambda last: [b"\0", b"\\x00"][last],
    "large text": lambda last: "a" * 17 * MIB + str(last),
    "huge integer": lambda last: 2**9000 + last,
    "many texts": lambda last: np.array(["a"] * 250_000 + [str(last)]),
    "arguments": lambda last: slice(*[("1",), (1,)][last]),
    "unit of a date": lambda last: np.datetime64(5, "Ds"[last]),
    "fields": lambda last: np.dtype([("ab"[last], "f4")]),
    "mask": lambda last: np.ma.array([1.0, 2.0], mask=[0, last]),
    "fill value": lambda last: np.ma.array([1.0, 2.0], mask=[0, 1], fill_value=last),
    "masked texts": lambda last: np.ma.array(["a", "b"], mask=[0, last]),
    "long list": lambda last: [0.5] * 20_000 + [float(last)],
}


@pytest.mark.parametrize("kind", PAIRS)
def test_what_is_only_described_is_still_compared(tmp_path, kind):
    a, same, b = ({"weight": np.ones(2), "value": PAIRS[kind](last)} for last in (0, 0, 1))
    assert (differ(tmp_path, a, same), differ(tmp_path, a, b)) == (False, True)


def test_modules_differ_by_their_classes(tmp_path):
    linear = torch.nn.Linear(2, 2)
    tanh, sigmoid = (torch.nn.Sequential(linear, last) for last in (torch.nn.Tanh(), torch.nn.Sigmoid()))
    assert differ(tmp_path, {"model": tanh}, {"model": sigmoid})
    assert json.loads(cli.run("diff", "--json", tmp_path / "a.pkl", tmp_path / "b.pkl").stdout)["values"] == [
        {
            "a": "model/1",
            "b": "model/1",
            "change": "changed",
            "value_a": "torch.nn.modules.activation.Tanh",
            "value_b": "torch.nn.modules.activation.Sigmoid",
        }
    ]
    inside = ["--subtree-a", "model.0", "--subtree-b", "model.0"]
    assert cli.run("diff", tmp_path / "a.pkl", tmp_path / "b.pkl", *inside).returncode == 0
    assert differ(tmp_path, torch.nn.Tanh(), torch.nn.Sigmoid())
    assert not differ(tmp_path, tanh, tanh, (2, 5))
    assert not differ(tmp_path, tanh.state_dict(), dict(sigmoid.state_dict()))


DAMAGE = {
    "zeros to the end": lambda data, at: data[:at].ljust(len(data), b"\0"),
    "repeated bytes": lambda data, at: data[:at] + data[at - 1000 :],
}


@pytest.mark.parametrize("protocol", [2, 4, 5])
@pytest.mark.parametrize("damage", DAMAGE)
def test_the_array_in_which_damage_begins_is_lost(tmp_path, damage, protocol):
    late, early = ({name: np.full((50, 50), number) for name in "abc"} for number in (1 / 3, 1 / 7))
    data = pickle.dumps(late, protocol)
    source = tmp_path / "late.pkl"
    source.write_bytes(DAMAGE[damage](data, len(data) // 2))
    rest = pickle.loads(cli.export(source, tmp_path / "rest.pkl", "--drop-lost").read_bytes())
    assert rest.keys() == {"a"}
    donor = save(tmp_path / "early.pkl", early, protocol)
    mended = pickle.loads(cli.export(source, tmp_path / "mended.pkl", "--fill-from", donor).read_bytes())
    np.testing.assert_equal(mended, early | {"a": late["a"]})


def test_bytes_are_the_same_in_any_protocol(tmp_path):
    saved = {"weight": np.ones(2), "short": b"\xff", "long": random.Random(0).randbytes(1000)}
    assert not differ(tmp_path, saved, saved, (2, 4))


def test_a_buffer_that_is_elsewhere_is_never_identical(tmp_path):
    file = io.BytesIO()
    pickle.dump({"engine": pickle.PickleBuffer(b"abc")}, file, 5, buffer_callback=lambda _: None)
    (tmp_path / "model.pkl").write_bytes(file.getvalue())
    assert cli.run("diff", tmp_path / "model.pkl", tmp_path / "model.pkl").returncode == 1
