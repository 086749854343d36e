#include "model/formats/python/imports.h"

#include "model/core/text.h"

#include <algorithm>

namespace ckpt::python {
namespace {

constexpr std::size_t mostListed = 200;

/// Modules that start processes, evaluate code, touch files or the network, or unpickle once more.
constexpr auto dangerousModules = std::to_array<std::string_view>({
    "_ctypes",     "_pickle", "_posixsubprocess",
    "_socket",     "_thread", "asyncio",
    "bdb",         "cPickle", "cProfile",
    "cloudpickle", "code",    "commands",
    "ctypes",      "dill",    "ftplib",
    "http",        "httplib", "imp",
    "importlib",   "marshal", "multiprocessing",
    "nt",          "os",      "pdb",
    "pickle",      "pip",     "pkgutil",
    "platform",    "popen2",  "posix",
    "profile",     "pty",     "pydoc",
    "requests",    "runpy",   "shutil",
    "smtplib",     "socket",  "subprocess",
    "sys",         "timeit",  "trace",
    "urllib",      "urllib2", "venv",
    "webbrowser",
});

/// Under any module, since most modules can be made to hand over a built-in.
constexpr auto dangerousNames = std::to_array<std::string_view>({
    "CodeType",     "FunctionType", "Popen",          "__builtins__", "__getattribute__",
    "__globals__",  "__import__",   "__subclasses__", "attrgetter",   "breakpoint",
    "eval",         "exec",         "execfile",       "getattr",      "globals",
    "methodcaller", "popen",        "runstring",      "setattr",      "subprocess",
    "system",
});

constexpr auto dangerousGlobals = std::to_array<std::string_view>({
    "__builtin__.apply",
    "__builtin__.compile",
    "__builtin__.file",
    "__builtin__.input",
    "__builtin__.open",
    "_io.FileIO",
    "_io.open",
    "builtins.compile",
    "builtins.open",
    "io.FileIO",
    "io.open",
    "numpy.load",
    "torch.hub.load",
    "torch.load",
    "torch.serialization.load",
});

bool isAmong(std::string_view word, std::span<const std::string_view> words)
{
    return std::ranges::find(words, word) != words.end();
}

bool canRunCommands(std::string_view name)
{
    if (isAmong(name, dangerousGlobals) || isAmong(name.substr(0, name.find('.')), dangerousModules))
        return true;
    // From protocol 4 a name can walk through attributes, as in torch.serialization.os.execv.
    for (std::size_t dot = name.find('.'); dot != std::string_view::npos; dot = name.find('.')) {
        name.remove_prefix(dot + 1);
        const std::string_view part = name.substr(0, name.find('.'));
        if (part == "os" || part == "sys" || isAmong(part, dangerousNames))
            return true;
    }
    return false;
}

} // namespace

void Imports::collect(Graph& graph)
{
    for (const std::string_view name : graph.globalNames())
        m_names.emplace(name);
}

bool Imports::hasPackage(std::string_view package) const
{
    const std::string prefix = std::string(package) + ".";
    const auto next = m_names.lower_bound(prefix);
    return next != m_names.end() && next->starts_with(prefix);
}

void Imports::report(CheckpointBuilder& builder) const
{
    std::vector<std::string> all;
    std::vector<std::string> dangerous;
    for (const std::string& name : m_names) {
        all.push_back(printable(name));
        if (canRunCommands(name))
            dangerous.push_back(all.back());
    }
    if (!dangerous.empty())
        builder.report({.code = FindingCode::DangerousImport,
                        .message = "Loading this file in Python would import " + listInWords(dangerous, mostListed) +
                                   ", which can run commands. Nothing was run here.",
                        .remedy = "Load it only if you trust its author. Exporting it with --weights-only, or to "
                                  "safetensors, keeps the tensors and leaves the code behind."});
    if (!all.empty())
        builder.report({.code = FindingCode::PickleImports,
                        .message = "Loading this file in Python imports " + listInWords(all, mostListed) + "."});
}

} // namespace ckpt::python
