#include "app/cli/command.h"
#include "model/reports/gpu/gpu_report.h"

namespace ckpt::cli {
namespace {

int indexOfGpu(const std::string& name)
{
    const std::optional<Placement> device = Placement::parse(name);
    if (!device || device->kind != "cuda")
        throw Error(ErrorKind::Refused, "--device takes a CUDA device such as cuda:0, not \"" + name + "\".");
    return device->index.value_or(0);
}

ExitCode exitCodeFor(const gpu::Verification& verification)
{
    if (verification.failure)
        return ExitCode::NotDone;
    switch (verification.outcome()) {
    case gpu::Outcome::Passed: return ExitCode::Fine;
    case gpu::Outcome::Failed: return ExitCode::Problem;
    case gpu::Outcome::NotChecked: break;
    }
    return verification.fileFault ? exitCodeOf(verification.fileFault->verdict()) : ExitCode::NotDone;
}

class VerifyCommand final : public Command {
public:
    Usage usage() const override
    {
        return {"verify", "Load every tensor onto a GPU, and check that it arrives intact",
                "  checkpoint-cli verify model.pt --device cuda:1\n"
                "  srun --gpus=1 checkpoint-cli verify model.safetensors --json"};
    }

    void declare(Arguments& arguments) override
    {
        arguments.positional("FILE", m_path, "A checkpoint, an index of shards, or a folder that holds one");
        arguments.option("--device", "cuda:N", m_device, "The GPU, as `devices` lists it; cuda:0 by default");
        arguments.flag("--json", m_json, "Print one JSON object");
    }

    ExitCode run(Session& session, Console& console) override
    {
        const int device = indexOfGpu(m_device);
        const CheckpointHandle checkpoint = session.open(m_path);
        const gpu::Verification verification =
            session.ask(&Engine::verify, {checkpoint.id(), device}, console.progress("Verifying"));
        const VerifyReport report = {*checkpoint.manifest(), device, verification};
        console.print(m_json ? report.toJson() + "\n" : report.toText(console.style()));

        if (verification.failure)
            console.error(verification.failure->message);
        if (const std::optional<Finding>& fault = verification.fileFault;
            fault && (verification.failure || fault->verdict() == Verdict::Unsupported))
            console.error(fault->message);
        if (verification.mismatch && !verification.fileFault)
            console.note(verification.mismatch->message + " For a copy that loads here, run checkpoint-cli export " +
                         "with --to " + (verification.device ? Placement::cuda(device) : Placement()).toString() + ".");
        return exitCodeFor(verification);
    }

private:
    std::string m_path;
    std::string m_device = "cuda:0";
    bool m_json = false;
};

} // namespace

std::unique_ptr<Command> verifyCommand()
{
    return std::make_unique<VerifyCommand>();
}

} // namespace ckpt::cli
