"""The functions of the Python package, and the line for Julia."""

import os
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import cli
import pytest
from python_package import checkpoint_browser as cb
from python_package import listing, replace_checker

BASE = cli.fixture("python/base.pt")
TAGGED = cli.fixture("python/torch_zip_cuda2.pt")
NON_FINITE = cli.fixture("python/torch_nan_inf.pt")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_importing_imports_no_framework():
    code = "import sys; before = set(sys.modules); import checkpoint_browser; print(*set(sys.modules) - before)"
    names = subprocess.check_output([sys.executable, "-c", code], cwd=cli.ROOT / "app/python", text=True).split()
    assert {name.split(".")[0] for name in names} - sys.stdlib_module_names == {"checkpoint_browser"}


def test_check_gives_the_json_as_objects():
    report = cb.check(BASE, bins=4, sha256=True)
    assert report.json == cli.check(BASE, "--bins", 4, "--sha256")
    assert (bool(report), report.verdict, report.cure) == (True, "healthy", None)
    assert [tensor.mean for tensor in report.tensors] == [tensor.get("mean") for tensor in report.json["tensors"]]


@pytest.mark.parametrize("name", ["torch_nan_inf.pt", "damaged_truncated_zip.pt", "damaged_empty.pt"])
def test_damage_is_a_false_report(name):
    report = cb.check(cli.fixture("python/" + name))
    assert not report
    assert report.findings[0].severity == "error"
    assert report.findings[0].message in str(report)


def test_an_empty_digest_is_not_passed_over():
    with pytest.raises(cb.CheckpointError, match="SHA-256"):
        cb.check(BASE, expect_sha256="")


def test_diff():
    assert cb.diff(BASE, TAGGED).identical
    tuned = cli.fixture("python/finetuned_module_prefix.pt")
    comparison = cb.diff(BASE, tuned)
    changed = [pair for pair in comparison.pairs if pair.change == "changed"]
    assert len(changed) == comparison.counts["changed"] > 0
    assert cb.diff(BASE, tuned, atol=max(pair.max_abs for pair in changed)).counts["changed"] < len(changed)


def test_export():
    plan = cb.export(TAGGED, "cpu.pt", dry_run=True)
    assert (plan.written, listing(".")) == (False, [])
    result = cb.export(TAGGED, "cpu.pt")
    assert result.json == plan.json | {"written": True}
    assert [(move.source, move.target) for move in result.moves] == [("cuda:2", "cpu")]
    assert cb.check("cpu.pt").verdict == "healthy"
    with pytest.raises(cb.CheckpointError, match="--force"):
        cb.export(TAGGED, "cpu.pt")
    cb.export(TAGGED, "cpu.pt", force=True, map={"cuda:2": "cuda:0"})
    assert cb.check("cpu.pt").devices == ["cuda:0"]


def test_export_takes_lists_and_dicts():
    first, second = (tensor.path for tensor in cb.check(BASE).tensors[:2])
    result = cb.export(BASE, "two.safetensors", select=[first, second], rename={first: "-first"})
    assert [(link.source, link.target) for link in result.renamed] == [(first, "-first")]
    assert cb.export("two.safetensors", "one.safetensors", select="-first").tensors == 1


def test_export_tells_what_it_filled_and_left_out():
    lost, donor = cli.fixture("julia/flux_state_mixed_cpu_gpu.jld2"), cli.fixture("julia/flux_state_cpu.jld2")
    names = {tensor.path for tensor in cb.check(lost).tensors if tensor.status == "pointer-only"}
    assert {link.target for link in cb.export(lost, "filled.jld2", fill_from=donor).filled} == names
    result = cb.export(lost, "rest.safetensors", drop_lost=True)
    assert names <= set(result.dropped)


def test_export_logs_its_warnings(caplog):
    (warning,) = cb.export(NON_FINITE, "copy.pt").warnings
    assert warning in caplog.text


@pytest.mark.parametrize(
    "name", ["--json.pt", "-x.pt", "12:30.pt", "a b\n$(c).pt", "[a,b].pt", os.fsdecode(b"\xff.pt")]
)
def test_a_path_is_only_a_path(name):
    cb.export(TAGGED, name)
    assert listing(".") == [name]
    assert cb.check(name)
    assert cb.diff(name, Path(name)).identical
    assert cb.export(BASE, "poured.pt", like=name).placed


@pytest.mark.parametrize("call", [cb.check, lambda path: cb.diff(BASE, path), lambda path: cb.export(path, "out.pt")])
def test_what_is_no_checkpoint_raises(call):
    Path("notes.txt").write_text("Not a checkpoint at all.\n")
    for name in ["absent.pt", "notes.txt"]:
        with pytest.raises(cb.CheckpointError, match=name):
            call(name)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("kill -KILL $$", "signal 9"),
        ("exit 0", "no answer"),
        ("echo '{'; exit 1", "no answer"),
        ("exec sleep 9", "1 s"),
    ],
)
def test_a_program_that_fails_raises(monkeypatch, fault, message):
    replace_checker(monkeypatch, ".", fault)
    with pytest.raises(cb.CheckpointError, match=message):
        cb.check(BASE, timeout=1)


def test_a_save_that_is_still_growing_is_judged_whole():
    from checkpoint_browser._guard import Guard, Options, Ranks

    Path("model.pt").write_bytes(NON_FINITE.read_bytes()[:500])
    guard = Guard(Options(), Ranks(is_first=True, span_machines=False, broadcast=lambda value: value))
    guard.add("model.pt", 1)
    threading.Timer(0.5, shutil.copy, [NON_FINITE, "model.pt"]).start()
    with pytest.raises(cb.BadSaveError, match="non-finite"):
        guard.wait()


def test_the_line_for_julia():
    julia = os.environ.get("CKPT_JULIA") or shutil.which("julia") or pytest.skip("There is no Julia. Set CKPT_JULIA.")
    (line,) = re.findall("```julia\n(.*)\n```", (cli.ROOT / "docs/python.md").read_text())
    shutil.copy(cli.fixture("julia/flux_state_gpu_cuda54.jld2"), "-lost.jld2")
    script = f"""
        using Serialization
        serialize("12:30.jls", Dict("weight" => randn(Float32, 8, 8)))
        for path in ["12:30.jls", "absent.jls", "-lost.jld2", "12:30.jls"]
            {line}
            println("went on after $path")
        end"""
    path = os.pathsep.join([os.path.dirname(cli.PROGRAM), os.environ["PATH"]])
    result = subprocess.run([julia, "-e", script], env=os.environ | {"PATH": path}, capture_output=True, text=True)
    assert re.findall("went on after (.*)", result.stdout) == ["12:30.jls", "absent.jls"]
    assert "absent.jls" in result.stderr
    assert "-lost.jld2 is a bad save" in result.stderr
