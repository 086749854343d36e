#include "app/cli/command.h"

namespace ckpt::cli {

ExitCode exitCodeOf(Verdict verdict, bool strict)
{
    switch (verdict) {
    case Verdict::Healthy: return ExitCode::Fine;
    case Verdict::DeviceTagged: return strict ? ExitCode::Problem : ExitCode::Fine;
    case Verdict::Suspect:
    case Verdict::NonFinite:
    case Verdict::PointerOnly:
    case Verdict::Corrupt: return ExitCode::Problem;
    case Verdict::Unchecked:
    case Verdict::Unsupported: break;
    }
    return ExitCode::NotDone;
}

} // namespace ckpt::cli
