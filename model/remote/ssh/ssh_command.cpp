#include "model/remote/ssh/ssh_command.h"

#include "model/core/address.h"
#include "model/core/remedy.h"
#include "model/io/paths.h"
#include "model/remote/protocol/build_id.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace ckpt::remote {
namespace {

/// The user's login shell may be csh or fish, and must pass this on to sh. So it becomes one line, and has no single
/// quote, backslash or exclamation mark. The quotes in the mark keep a script that echoes the command from printing it.
constexpr std::string_view bootstrap = R"sh(
home=${XDG_CACHE_HOME:-$HOME/.cache}/checkpoint-browser/$id;
fits() { [ "$("$1" serve --build-id 2>/dev/null </dev/null)" = "$id" ]; };
start() {
  for program in "$home/bin/checkpoint-cli" checkpoint-cli; do
    if fits "$program"; then exec "$program" serve; fi;
  done;
  echo checkpoint-cli"-serve" absent "$(uname -sm)";
};
start;
read size || exit;
draft=$home.$$;
clean() { rm -rf "$draft"; };
trap clean EXIT; trap exit HUP PIPE TERM;
mkdir -p "$draft" && head -c "$size" | tar -xzf - -C "$draft" --strip-components=1 || exit;
if fits "$home/bin/checkpoint-cli"; then :; elif fits "$draft/bin/checkpoint-cli"; then rm -rf "$home"; mv "$draft" "$home"; fi;
clean;
start
)sh";

} // namespace

ProgramCall sshCommand(const std::string& host, std::vector<std::string> environment)
{
    if (Address::parse(host + ":").host != host || host.empty())
        throw Refusal("'" + host + "' is not the name of a host.");
    std::string destination = host;
    std::erase_if(destination, [](char letter) { return letter == '[' || letter == ']'; });
    std::string script(bootstrap);
    std::ranges::replace(script, '\n', ' ');

    // As for scp, what the user's config adds to a login is turned off: a terminal, forwarded ports and a command.
    return {{"ssh", "-T", "-x", "-oClearAllForwardings=yes", "-oPermitLocalCommand=no", "-oRemoteCommand=none",
             "-oServerAliveInterval=15", "--", destination, fmt::format("exec sh -c 'id={};{}'", buildId(), script)},
            std::move(environment)};
}

std::optional<std::string> findTarball(std::string_view machine)
{
    std::string kind(machine);
    std::ranges::transform(kind, kind.begin(), [](unsigned char letter) {
        return std::isalnum(letter) || letter == '_' ? static_cast<char>(std::tolower(letter)) : '-';
    });
    const std::string name = fmt::format("checkpoint-cli-{}-{}.tar.gz", buildId().substr(0, buildId().find('-')), kind);
    for (const char* place : {"/../libexec/checkpoint-browser/", "/../", "/"}) {
        if (std::string path = folderOf(ownProgram()).append(place).append(name); stampOf(path))
            return path;
    }
    return std::nullopt;
}

std::string cacheFolderOnHost()
{
    return std::string("~/.cache/checkpoint-browser/").append(buildId());
}

} // namespace ckpt::remote
