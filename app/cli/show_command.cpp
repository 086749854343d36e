#include "app/cli/command.h"
#include "model/reports/check/check_report.h"

namespace ckpt::cli {
namespace {

class ShowCommand final : public Command {
public:
    Usage usage() const override
    {
        return {"show", "Print the tree of a checkpoint, without reading any tensor's values",
                "  checkpoint-cli show model.safetensors\n"
                "  checkpoint-cli show --json model.pt | jq -r '.devices[]'"};
    }

    void declare(Arguments& arguments) override
    {
        arguments.positional("FILE", m_path, "A checkpoint, an index of shards, or the folder that holds one");
        arguments.flag("--json", m_json, "Print one JSON object");
    }

    ExitCode run(Session& session, Console& console) override
    {
        const CheckpointHandle checkpoint = session.open(m_path);
        const ScanResults unscanned;
        const Diagnosis diagnosis = session.ask(&Engine::diagnose, {checkpoint.id()});
        const CheckReport report = {*checkpoint.manifest(), unscanned, diagnosis};
        console.print(m_json ? report.toJson() + "\n" : report.toText(console.style(), true));
        if (diagnosis.verdict == Verdict::Unsupported)
            console.error(diagnosis.headline);
        return diagnosis.verdict == Verdict::Unchecked ? ExitCode::Fine : exitCodeOf(diagnosis.verdict);
    }

private:
    std::string m_path;
    bool m_json = false;
};

} // namespace

std::unique_ptr<Command> showCommand()
{
    return std::make_unique<ShowCommand>();
}

} // namespace ckpt::cli
