#include "model/items/common/tone.h"

#include <QCoreApplication>

namespace ckpt {
namespace {

struct Words {
    Q_DECLARE_TR_FUNCTIONS(Words)
};

} // namespace

Tone toneOf(Verdict verdict)
{
    switch (verdict) {
    case Verdict::Healthy: return Tone::Good;
    case Verdict::DeviceTagged: return Tone::Warning;
    case Verdict::Unchecked: return Tone::Info;
    default: return Tone::Bad;
    }
}

Tone toneOf(Severity severity)
{
    switch (severity) {
    case Severity::Note: return Tone::Info;
    case Severity::Warning: return Tone::Warning;
    case Severity::Error: break;
    }
    return Tone::Bad;
}

Tone toneOf(TensorStatus status)
{
    switch (status) {
    case TensorStatus::Ok: return Tone::Good;
    case TensorStatus::Unsupported: return Tone::Warning;
    default: return Tone::Bad;
    }
}

QString wordFor(Verdict verdict)
{
    switch (verdict) {
    case Verdict::Healthy: return Words::tr("healthy");
    case Verdict::DeviceTagged: return Words::tr("device-tagged");
    case Verdict::Unchecked: return Words::tr("unchecked");
    case Verdict::Suspect: return Words::tr("suspect");
    case Verdict::NonFinite: return Words::tr("non-finite");
    case Verdict::PointerOnly: return Words::tr("pointer-only");
    case Verdict::Corrupt: return Words::tr("corrupt");
    case Verdict::Unsupported: break;
    }
    return Words::tr("unsupported");
}

QString wordFor(Severity severity)
{
    switch (severity) {
    case Severity::Note: return Words::tr("note");
    case Severity::Warning: return Words::tr("warning");
    case Severity::Error: break;
    }
    return Words::tr("error");
}

QString wordFor(TensorStatus status)
{
    switch (status) {
    case TensorStatus::Ok: return Words::tr("ok");
    case TensorStatus::PointerOnly: return wordFor(Verdict::PointerOnly);
    case TensorStatus::Corrupt: return wordFor(Verdict::Corrupt);
    case TensorStatus::Unsupported: break;
    }
    return wordFor(Verdict::Unsupported);
}

} // namespace ckpt
