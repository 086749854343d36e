"""A file is suspect if loading it would run a command or code, and only then. No test loads one of these files."""

import functools
import io
import json
import operator
import os
import pickle
import pickletools
import subprocess
import urllib.parse
import zipfile

import cli
import numpy as np
import pytest
import torch

pytestmark = pytest.mark.filterwarnings("ignore")


class Opcodes(bytes):
    """A part of a pickle that leaves one object on the stack."""


def opcodes_of(value):
    if isinstance(value, Opcodes):
        return value
    if isinstance(value, tuple):
        return b"(" + b"".join(map(opcodes_of, value)) + b"t"
    return pickletools.optimize(pickle.dumps(value, 3))[2:-1]


def name(text):
    """The global "module:name"."""
    return Opcodes(b"".join(map(opcodes_of, text.split(":"))) + pickle.STACK_GLOBAL)


def call(callee, *arguments):
    return Opcodes((name(callee) if isinstance(callee, str) else callee) + opcodes_of(arguments) + pickle.REDUCE)


def function(code_name, *uses):
    """A function as cloudpickle stores one that cannot be imported."""
    code = call(call("cloudpickle.cloudpickle:_builtin_type", "CodeType"), 1, b"\x97\0", uses, "train.py", code_name)
    return call("cloudpickle.cloudpickle:_make_function", code, {}, code_name, None, None)


def with_states(instance, *states):
    return Opcodes(instance + b"".join(opcodes_of(state) + pickle.BUILD for state in states))


def module(text):
    return call("cloudpickle.cloudpickle:subimport", text)


class Call:
    def __init__(self, callee, *arguments):
        self.callee, self.arguments = callee, arguments

    def __reduce__(self):
        return self.callee, self.arguments


class Settings:
    def __init__(self):
        self.command = "os.system('python train.py')"

    def system(self):
        return self.command


COMMAND = pickle.dumps(Call(os.system, "true"))
SETS_STATE = Opcodes(pickle.EMPTY_DICT + opcodes_of("__setstate__") + name("pickle:loads") + pickle.SETITEM)

# Each with what the message must say.
DANGEROUS = {
    "system": (call("posix:system", "true"), "call posix.system('true'), which runs a command"),
    "on Windows": (call("nt:system", "true"), "nt.system"),
    "a list of words": (call("subprocess:Popen", ["sh", "-c", "true"]), "Popen('sh -c true')"),
    "run": (call("subprocess:run", "true"), "subprocess.run"),
    "execv": (call("os:execvp", "true", ["true"]), "os.execvp"),
    "pty": (call("pty:spawn", "true"), "pty.spawn"),
    "eval": (call("builtins:eval", "1"), "builtins.eval('1'), which runs code"),
    "exec": (call("builtins:exec", "pass"), "builtins.exec"),
    "compile": (call("builtins:compile", "1", "f", "eval"), "builtins.compile"),
    "Python 2's execfile": (call("__builtin__:execfile", "f.py"), "execfile"),
    "Python 2's commands": (call("commands:getoutput", "true"), "getoutput"),
    "import": (call("builtins:__import__", "x"), "__import__"),
    "importlib": (call("importlib:import_module", "x"), "import_module"),
    "runpy": (call("runpy:_run_code", "pass", {}), "runpy._run_code"),
    "timeit": (call("timeit:timeit", "pass"), "timeit"),
    "ctypes": (call("ctypes:CDLL", "x.so"), "CDLL"),
    "another pickle": (call("_pickle:loads", COMMAND), "_pickle.loads"),
    "marshal": (call("marshal:loads", b"N"), "marshal.loads"),
    "a pickle for a storage": (call("torch.storage:_load_from_bytes", COMMAND), "not a storage"),
    "through a module": (call("torch.serialization:os.system", "true"), "os.system"),
    "through a private name": (call("random:_os.system", "true"), "_os.system"),
    "through an attribute": (call("os:system.__call__", "true"), "os.system"),
    "getattr of a module": (
        call(call("builtins:getattr", name("torch.hub:os"), "system"), "true"),
        "os.system('true')",
    ),
    "getattr of an import": (call(call("builtins:getattr", module("os"), "popen"), "true"), "os.popen"),
    "getattr of globals": (call("builtins:getattr", name("copy:copy"), "__globals__"), "__globals__"),
    "a hidden name": (call("builtins:getattr", module("os"), call("builtins:str", b"system", "ascii")), "hidden name"),
    "a module's dictionary": (call(call("operator:getitem", name("os:__dict__"), "system"), "true"), "system"),
    "attrgetter": (call(call(call("operator:attrgetter", "system"), module("os")), "true"), "os.system"),
    "map": (call("builtins:list", call("builtins:map", name("builtins:eval"), ["1"])), "builtins.eval"),
    "getattr in map": (call("builtins:map", name("builtins:getattr"), (module("os"),), ["system"]), "getattr"),
    "partial": (call(call("functools:partial", name("os:system"), "true")), "os.system"),
    "only named": (call("model:Hook", name("posix:system")), "import posix.system"),
    "as __setstate__": (with_states(call("model:Net"), SETS_STATE, COMMAND), "call pickle.loads"),
    "a file": (call("builtins:open", "f", "w"), "builtins.open('f')"),
    "the network": (call("urllib.request:urlopen", "file:"), "uses the network"),
    "dill's eval": (call("dill._dill:_eval_repr", "print(1)"), "_eval_repr"),
    "a function that is called": (call(function("f")), "bytecode is in the file"),
    "a method that loading calls": (function("__setstate__", "os", "system"), "__setstate__"),
}

ORDINARY = {
    "a class": Settings(),
    "a bound method": Settings().system,
    "a module's eval": torch.nn.Tanh().eval,
    "a method of a class": torch.nn.Module.eval,
    "partial": functools.partial(torch.nn.functional.gelu, approximate="tanh"),
    "getters": [operator.attrgetter("system"), operator.itemgetter(0), operator.methodcaller("eval")],
    "built-ins": [print, getattr, setattr, open, dict],
    "a data set's loaders": [np.load, torch.load, pickle.load],
    "data from os": [os.stat("."), os.terminal_size((80, 24)), os.path.join, os.getcwd, os.listdir],
    "data from subprocess": subprocess.CompletedProcess(["git", "log"], 0),
    "a URL": urllib.parse.urlparse("file:///data"),
    "a lambda": function("<lambda>", "os", "path", "join"),
    "a method that loading does not call": function("notify", "subprocess", "run"),
    "a module among a function's globals": module("os"),
    "dill's types": (call("dill._dill:_load_type", "set"), call("dill._dill:_eval_repr", "Ellipsis")),
    "the user's own modules": (call("code.model:Net"), call("app.eval:Metric"), call("app.torch.load:Config")),
}


def verdicts(folder, parts):
    paths = [folder / f"{index}.pkl" for index in range(len(parts))]
    for path, part in zip(paths, parts, strict=True):
        is_built = isinstance(part, Opcodes | tuple)
        path.write_bytes(b"\x80\4" + opcodes_of((part,)) + b"." if is_built else pickle.dumps([part], 4))
    return [json.loads(line) for line in cli.run("check", "--json", *paths).stdout.splitlines()]


def danger_in(report):
    return "".join(each["message"] for each in report["findings"] if each["code"] == "dangerous-import")


def test_what_runs_code_is_named(tmp_path):
    reports = verdicts(tmp_path, [part for part, _ in DANGEROUS.values()])
    for (case, (_, evidence)), report in zip(DANGEROUS.items(), reports, strict=True):
        assert evidence in danger_in(report), case
        assert report["verdict"] == ("corrupt" if case == "a pickle for a storage" else "suspect"), case


def test_ordinary_objects_raise_no_alarm(tmp_path):
    for case, report in zip(ORDINARY, verdicts(tmp_path, ORDINARY.values()), strict=True):
        assert report["verdict"] == "healthy", f"{case}: {report['summary']}"


def save_in_a_storage(value, path):
    inner = io.BytesIO()
    torch.save(value, inner, _use_new_zipfile_serialization=False)
    path.write_bytes(pickle.dumps(Call(torch.storage._load_from_bytes, inner.getvalue())))


def save_array(array, path):
    with path.open("wb") as file:
        np.save(file, array)


def save_archive(value, path, member):
    with zipfile.ZipFile(path, "w") as archive:
        for each, array in {"weight.npy": np.ones(3), member: np.array(value)}.items():
            with archive.open(each, "w") as file:
                np.save(file, array)


CONTAINERS = {
    "zip": torch.save,
    "legacy": functools.partial(torch.save, _use_new_zipfile_serialization=False),
    "protocol 0": lambda value, path: path.write_bytes(pickle.dumps(value, 0)),
    "a second pickle": lambda value, path: path.write_bytes(pickle.dumps({"a": 1}) + pickle.dumps(value, 0)),
    "a cut pickle": lambda value, path: path.write_bytes(pickle.dumps(value)[:-2]),
    "storage": save_in_a_storage,
    "npy": lambda value, path: save_array(np.array(value), path),
    "records": lambda value, path: save_array(np.array([(1, value)], [("step", "i4"), ("state", "O")]), path),
    "npz": functools.partial(save_archive, member="state.npy"),
    "npz with a bare name": functools.partial(save_archive, member="state"),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_is_searched(tmp_path, container):
    CONTAINERS[container]({"extra": Call(os.system, "true")}, tmp_path / "model")
    report = cli.check(tmp_path / "model")
    assert "system('true')" in danger_in(report)
    assert report["verdict"] == ("corrupt" if container in ("a cut pickle", "storage") else "suspect")


def test_the_weights_alone_leave_the_code_behind(tmp_path):
    torch.save({"weight": torch.ones(3), "extra": Call(os.system, "true")}, tmp_path / "model.pt")
    target = cli.export(tmp_path / "model.pt", tmp_path / "weights.pt", "--weights-only")
    assert torch.serialization.get_unsafe_globals_in_checkpoint(target) == []
    assert cli.check(target)["verdict"] == "healthy"
