#include "app/cli/command.h"
#include "model/io/error.h"
#include "model/reports/overview/overview_report.h"

#include <algorithm>

namespace ckpt::cli {
namespace {

Measure parseMeasure(const std::string& text)
{
    const auto* const measure =
        std::ranges::find_if(allMeasures, [&](Measure each) { return nameOf(each).starts_with(text); });
    if (measure == allMeasures.end())
        throw Error(ErrorKind::Refused,
                    "'" + text + "' is not a measure. Write rms, largest, zeros, kurtosis or bits.");
    return *measure;
}

NodeId findTensor(const Manifest& checkpoint, const std::string& path)
{
    for (const NodeId id : checkpoint.nodeIds()) {
        if (checkpoint.node(id).kind != NodeKind::Tensor ||
            (checkpoint.pathOf(id) != path && checkpoint.pathOf(id, checkpoint.weightsNode()) != path))
            continue;
        if (const TensorStatus status = checkpoint.tensor(checkpoint.tensorAt(id)).status; status != TensorStatus::Ok)
            throw Error(ErrorKind::Refused,
                        path + " is " + std::string(nameOf(status)) + ", so its values cannot be read.");
        return id;
    }
    const std::string cause = checkpoint.tensorIds().size() == 0 && !checkpoint.findings().empty()
                                  ? " " + checkpoint.findings().front().message
                                  : "";
    throw Error(ErrorKind::Refused, checkpoint.path() + " has no tensor called " + path + "." + cause);
}

class OverviewCommand final : public Command {
public:
    Usage usage() const override
    {
        return {"overview", "Describe a model: its parameters by layer and kind, and what stands out",
                "  checkpoint-cli overview output/checkpoint-400\n"
                "  checkpoint-cli overview --html --measure kurtosis model.gguf > model.html\n"
                "  checkpoint-cli overview model.pt --tensor fc.weight --singular-values"};
    }

    void declare(Arguments& arguments) override
    {
        arguments.positional("CHECKPOINT", m_path, "A file or a folder");
        arguments.flag("--json", m_json, "Print one JSON object");
        arguments.flag("--html", m_html, "Print a self-contained web page");
        arguments.option("--measure", "NAME", m_measure, "What the grid shows: rms, largest, zeros, kurtosis or bits");
        arguments.option("--tensor", "PATH", m_tensor, "Describe the health of one tensor instead");
        arguments.flag("--singular-values", m_withSpectrum,
                       "With --tensor: also its singular values and effective rank");
    }

    ExitCode run(Session& session, Console& console) override
    {
        if (m_html && (m_json || !m_tensor.empty()))
            throw Error(ErrorKind::Refused, "--html goes with neither --json nor --tensor.");
        if (m_withSpectrum && m_tensor.empty())
            throw Error(ErrorKind::Refused, "--singular-values needs --tensor.");
        const Measure measure = parseMeasure(m_measure);
        const CheckpointHandle checkpoint = session.open(m_path);
        if (!m_tensor.empty())
            return describeTensor(checkpoint, session, console);

        session.scan(checkpoint, {.kurtosis = true}, console.progress("Reading"));
        const Diagnosis diagnosis = session.ask(&Engine::diagnose, {checkpoint.id()});
        const SharedOverview whole = session.ask(&Engine::overview, {checkpoint.id()});
        const OverviewReport report = {*checkpoint.manifest(), diagnosis, *whole, measure};
        if (m_json)
            console.print(report.toJson() + "\n");
        else if (diagnosis.verdict != Verdict::Unsupported)
            console.print(m_html ? report.toHtml() : report.toText(console.style()));
        if (diagnosis.verdict == Verdict::Unsupported)
            console.error(diagnosis.headline);
        return exitCodeOf(diagnosis.verdict);
    }

private:
    ExitCode describeTensor(const CheckpointHandle& checkpoint, Session& session, Console& console) const
    {
        const Manifest& manifest = *checkpoint.manifest();
        const NodeId name = findTensor(manifest, m_tensor);
        const ScanUpdate read =
            session.ask(&Engine::scan, {checkpoint.id(), {.statistics = false}, manifest.tensorAt(name)});
        if (const std::shared_ptr<const Finding>& fault = read.tensors.front()->fault)
            throw Error(ErrorKind::Refused, fault->message);
        const TensorExpression tensor = {{checkpoint.id(), manifest.tensorAt(name)}};
        HealthReport report = {manifest, name, session.ask(&Engine::health, tensor)};
        if (m_withSpectrum)
            report.spectrum = session.ask(&Engine::spectrum, tensor);
        console.print(m_json ? report.toJson() + "\n" : report.toText(console.style()));
        return ExitCode::Fine;
    }

    std::string m_path;
    std::string m_measure = "rms";
    std::string m_tensor;
    bool m_json = false;
    bool m_html = false;
    bool m_withSpectrum = false;
};

} // namespace

std::unique_ptr<Command> overviewCommand()
{
    return std::make_unique<OverviewCommand>();
}

} // namespace ckpt::cli
