#include "app/cli/check_command.h"

#include "model/formats/registry.h"
#include "model/reports/check/check_report.h"

#include <algorithm>

namespace ckpt::cli {
namespace {

constexpr std::size_t mostBins = 65536;

class CheckCommand final : public Command {
public:
    Usage usage() const override
    {
        return {"check", "Read every value, and give each checkpoint a verdict",
                "  checkpoint-cli check model.jld2\n"
                "  checkpoint-cli check --strict runs/*.pt && sbatch resume.sh\n"
                "  checkpoint-cli check --ignore 'replay_buffer/*' agent.pt\n"
                "  checkpoint-cli check --json --bins 64 model.safetensors"};
    }

    void declare(Arguments& arguments) override
    {
        arguments.positionals("FILE", m_paths, "Checkpoints, indexes of shards, or folders that hold one");
        arguments.flag("--json", m_json, "Print one JSON object for each file, one to a line");
        arguments.flag("--strict", m_strict, "Exit with 1 if loading asks for a device");
        arguments.flag("--brief", m_brief, "Print only verdicts and findings; the default for several files");
        arguments.count("--bins", m_bins, mostBins, "Add a histogram of N equal bins from min to max");
        arguments.option("--ignore", "GLOB", m_ignored, "Excuse NaN, Inf and zeros in these tensors; may be repeated");
    }

    ExitCode run(Console& console) override
    {
        ExitCode worst = ExitCode::Fine;
        for (const std::string& path : m_paths)
            worst = std::max(worst, check(path, console));
        return worst;
    }

private:
    ExitCode check(const std::string& path, Console& console) const
    {
        const SharedCheckpoint checkpoint = openCheckpoint(path, console.effort().stop);
        const ScanResults results =
            scanAll(*checkpoint, {.bins = m_bins}, console.effort(), console.progress("Checking"));
        const Diagnosis diagnosis = diagnose(*checkpoint, results, m_ignored);
        const CheckReport report = {*checkpoint, results, diagnosis};
        const bool withTree = !m_brief && (m_paths.size() == 1 || m_bins > 0);
        console.print(m_json ? report.toJson() + "\n" : report.toText(console.style(), withTree));
        if (diagnosis.verdict == Verdict::Unsupported)
            console.error(diagnosis.headline);
        return exitCodeOf(diagnosis.verdict, m_strict);
    }

    std::vector<std::string> m_paths;
    std::vector<std::string> m_ignored;
    std::size_t m_bins = 0;
    bool m_json = false;
    bool m_strict = false;
    bool m_brief = false;
};

} // namespace

std::unique_ptr<Command> checkCommand()
{
    return std::make_unique<CheckCommand>();
}

} // namespace ckpt::cli
