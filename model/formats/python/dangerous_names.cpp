#include "model/formats/python/dangerous_names.h"

#include <algorithm>
#include <array>
#include <span>
#include <vector>

namespace ckpt::python {
namespace {

constexpr Danger runsCommand = {"runs a command"};
constexpr Danger runsCode = {"runs code"};
constexpr Danger importsAnything = {"can import and run any code"};
constexpr Danger decodesCode = {"turns bytes into code"};
constexpr Danger reachesInside = {"gives access to any function of the interpreter"};
constexpr Danger unpickles = {.effect = "unpickles more, out of sight of this check", .onlyIfCalled = true};
constexpr Danger evaluates = {.effect = "runs code", .onlyIfCalled = true};
constexpr Danger changesSystem = {.effect = "can change files or processes", .onlyIfCalled = true};
constexpr Danger usesNetwork = {.effect = "uses the network", .onlyIfCalled = true};

/// Whole modules are never listed: `os.stat_result` and `subprocess.CompletedProcess` are data, and people call their
/// own packages `code` or `profile`.
struct Rule {
    std::string_view packages; ///< Empty for any.
    std::string_view members;  ///< At any depth below the package. One may end in a star.
    Danger danger;
};

constexpr auto rules = std::to_array<Rule>({
    {"os posix nt", "system popen* exec* spawn* posix_spawn* fork* startfile _execvpe _spawnvef _wrap_close",
     runsCommand},
    {"subprocess", "run call", runsCommand},
    {"commands", "getstatus", runsCommand},
    {"", "Popen popen popen2 popen3 popen4 Popen3 Popen4 check_call check_output getoutput getstatusoutput fork_exec",
     runsCommand},
    {"pty distutils setuptools", "spawn fork run_setup", runsCommand},
    {"asyncio", "create_subprocess_* subprocess_* _UnixSubprocessTransport", runsCommand},
    {"multiprocessing", "spawnv_passfds", runsCommand},
    {"platform uuid _osx_support _aix_support", "_syscmd_* _get_command_stdout _popen _read_*", runsCommand},
    {"pydoc", "pipepager pipe_pager tempfilepager tempfile_pager", runsCommand},
    {"webbrowser", "open* get", runsCommand},
    {"pip ensurepip venv", "main _main _run_pip bootstrap create call_subprocess", runsCommand},
    {"torch numpy", "collect_env exec_command", runsCommand},

    {"builtins __builtin__", "eval exec execfile compile breakpoint input", runsCode},
    {"runpy", "run_* _run_*", runsCode},
    {"code codeop", "interact Interactive* compile_command", runsCode},
    {"pdb bdb profile cProfile trace", "run runctx runcall runeval runfunc set_trace", evaluates},
    {"timeit", "timeit repeat Timer main", evaluates},
    {"doctest", "debug* testfile run_docstring_examples", runsCode},
    {"idlelib", "runcode runcommand get_entity fetch_*", runsCode},
    {"logging", "fileConfig dictConfig listen", evaluates},
    {"typing dataclasses", "get_type_hints _evaluate _eval_type _create_fn", evaluates},
    {"ctypes _ctypes", "CDLL PyDLL WinDLL OleDLL cdll pydll windll pythonapi dlopen LoadLibrary CFUNCTYPE", runsCode},
    {"numpy", "runstring myeval _eval_* load_library", runsCode},
    {"pandas", "eval", evaluates},
    {"sympy", "sympify parse_expr eval_expr lambdify", evaluates},
    {"torch",
     "execWrapper run_cprofile run_autograd_prof load_inline load_library _exec_with_source PyCodeCache "
     "evaluate_guards_*",
     runsCode},

    {"", "__import__ exec_module load_module", importsAnything},
    {"importlib imp zipimport _frozen_importlib _frozen_importlib_external", "import_module reload load_* _gcd_import",
     importsAnything},
    {"pkgutil pydoc", "resolve_name locate safeimport importfile", importsAnything},

    {"pickle _pickle cPickle dill cloudpickle joblib", "load loads _load _loads Unpickler _Unpickler", unpickles},
    {"dill", "_unmarshal load_session", unpickles},
    {"marshal", "load loads", decodesCode},
    {"torch numpy", "load _load _legacy_load", unpickles},
    {"pandas shelve yaml", "read_pickle open load load_all unsafe_load*", unpickles},

    {"", "__builtins__ __globals__ __subclasses__ func_globals f_globals f_builtins", reachesInside},
    {"builtins __builtin__", "globals locals", reachesInside},
    {"sys _sys", "modules _getframe settrace setprofile", reachesInside},

    {"builtins __builtin__ io _io codecs", "open file FileIO", changesSystem},
    {"os posix nt", "open write remove* unlink rmdir rename* replace truncate chmod chown link symlink kill* putenv",
     changesSystem},
    {"shutil", "rmtree move copy* chown unpack_archive", changesSystem},
    {"pathlib", "write_text write_bytes unlink chmod", changesSystem},
    {"socket _socket", "socket create_connection", usesNetwork},
    {"urllib urllib2 http httplib ftplib smtplib", "urlopen urlretrieve HTTPConnection HTTPSConnection FTP SMTP*",
     usesNetwork},
    {"requests httpx", "get post put request", usesNetwork},
    {"torch", "download_url_to_file load_state_dict_from_url", usesNetwork},
});

std::vector<std::string_view> split(std::string_view text, char separator)
{
    std::vector<std::string_view> parts;
    while (!text.empty()) {
        parts.push_back(text.substr(0, text.find(separator)));
        text.remove_prefix(std::min(parts.back().size() + 1, text.size()));
    }
    return parts;
}

bool matchesAny(std::string_view word, std::string_view patterns)
{
    return std::ranges::any_of(split(patterns, ' '), [&](std::string_view pattern) {
        return pattern.ends_with('*') ? word.starts_with(pattern.substr(0, pattern.size() - 1)) : word == pattern;
    });
}

} // namespace

std::optional<Danger> dangerOf(std::string_view name)
{
    std::vector<std::string_view> parts = split(name, '.');
    std::ranges::replace(parts, std::string_view("_os"), std::string_view("os")); // As many modules import it.
    // Before the name of a class, a word such as "load" is a module's.
    const bool isClass = !parts.empty() && !parts.back().empty() && parts.back()[0] >= 'A' && parts.back()[0] <= 'Z';
    for (const Rule& rule : rules) {
        const auto isPackage = [&](std::string_view part) {
            return rule.packages.empty() ||
                   (rule.packages.find(part) != std::string_view::npos && matchesAny(part, rule.packages));
        };
        const auto isMember = [&](std::string_view part) { return matchesAny(part, rule.members); };
        const auto package = std::ranges::find_if(parts, isPackage);
        const std::span<const std::string_view> below(package == parts.end() ? package : std::next(package),
                                                      parts.end());
        if (std::ranges::any_of(isClass && !below.empty() ? below.last(1) : below, isMember))
            return rule.danger;
    }
    return std::nullopt;
}

bool runsSomething(std::string_view word)
{
    // Not `eval`, which is also a method of every PyTorch module.
    return matchesAny(word, "system popen Popen subprocess exec execv* execl* __import__");
}

} // namespace ckpt::python
