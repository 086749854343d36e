#include "app/cli/command.h"
#include "model/io/error.h"
#include "model/reports/comparison/comparison_report.h"

namespace ckpt::cli {
namespace {

class DiffCommand final : public Command {
public:
    Usage usage() const override
    {
        return {"diff", "Compare two checkpoints of any formats, element by element",
                "  checkpoint-cli diff epoch_03.jld2 epoch_04.jld2\n"
                "  checkpoint-cli diff --rtol 0.004 model.pt model.bf16.safetensors\n"
                "  checkpoint-cli diff --subtree-a model --subtree-b ema run.pt run.pt\n"
                "  checkpoint-cli diff --rename kernel=weight --transpose '*.weight' model.h5 model.pt"};
    }

    void declare(Arguments& arguments) override
    {
        PairingOptions& pairing = m_options.pairing;
        arguments.positional("A", m_pathA, "The checkpoint to start from");
        arguments.positional("B", m_pathB, "The checkpoint to compare with it");
        arguments.flag("--json", m_json, "Print one JSON object");
        arguments.flag("--csv", m_csv, "Print a table for a spreadsheet");
        arguments.flag("--html", m_html, "Print a self-contained web page");
        arguments.flag("--all", m_withIdentical, "List what is identical too");
        arguments.option("--atol", "X", m_options.tolerance.absolute, "Let |B - A| reach X; not for integers");
        arguments.option("--rtol", "X", m_options.tolerance.relative, "Let |B - A| reach X times |A| more");
        arguments.option("--subtree-a", "PATH", pairing.subtreeA, "Compare only what lies below this path in A");
        arguments.option("--subtree-b", "PATH", pairing.subtreeB, "Compare only what lies below this path in B");
        arguments.option("--rename", "FROM=TO", m_renames,
                         "Replace text in A's names; ^ and $ tie it to an end; may be repeated");
        arguments.option("--transpose", "GLOB", pairing.transposed, "Reverse B's axes in these pairs; may be repeated");
    }

    ExitCode run(Session& session, Console& console) override
    {
        try {
            const SharedComparison comparison = compare(session, console);
            console.print(reportOf(*comparison, console.style()));
            return comparison->isIdentical() ? ExitCode::Fine : ExitCode::Problem;
        } catch (const Error& error) {
            if (m_json && error.kind() != ErrorKind::Cancelled)
                console.print(failedComparisonJson(m_pathA, m_pathB, error.what()) + "\n");
            throw;
        }
    }

private:
    SharedComparison compare(Session& session, Console& console)
    {
        if (m_json + m_csv + m_html > 1)
            throw Error(ErrorKind::Refused, "Choose one of --json, --csv and --html.");
        for (const std::string& rule : m_renames)
            m_options.pairing.renames.push_back(RenameRule::parse(rule));
        const CheckpointHandle a = session.open(m_pathA);
        const CheckpointHandle b = session.open(m_pathB);
        return session.ask(&Engine::compare, {a.id(), b.id(), m_options}, console.progress("Comparing"));
    }

    std::string reportOf(const Comparison& comparison, const TextStyle& style) const
    {
        if (m_json)
            return comparisonJson(comparison) + "\n";
        if (m_csv)
            return comparisonCsv(comparison);
        return m_html ? comparisonHtml(comparison) : comparisonText(comparison, style, m_withIdentical);
    }

    std::string m_pathA;
    std::string m_pathB;
    ComparisonOptions m_options;
    std::vector<std::string> m_renames;
    bool m_json = false;
    bool m_csv = false;
    bool m_html = false;
    bool m_withIdentical = false;
};

} // namespace

std::unique_ptr<Command> diffCommand()
{
    return std::make_unique<DiffCommand>();
}

} // namespace ckpt::cli
