#include "tests/fuzz/exercise.h"

#include "model/analysis/scan/diagnosis.h"
#include "model/analysis/scan/scan.h"
#include "model/io/error.h"

#include <algorithm>

namespace ckpt::test {
namespace {

/// A tiny file may rightly describe billions of elements. Visiting them is slow, and finds nothing new.
constexpr std::uint64_t mostElements = 1 << 20;

bool isSmall(const Checkpoint& file)
{
    std::uint64_t total = 0;
    for (const NodeId id : file.nodeIds()) {
        if (file.node(id).kind == NodeKind::Tensor)
            total += std::min(file.tensor(file.tensorAt(id)).elementCount(), mostElements);
    }
    return total < mostElements;
}

template <typename Step>
void mayRefuse(Step step)
{
    try {
        step();
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): a clear error is a right answer to a damaged file.
    }
}

void readEnds(const Checkpoint& file, TensorId id)
{
    const TensorReader reader(file, id);
    std::vector<double> numbers(std::min<std::uint64_t>(reader.elementCount(), 64));
    reader.readNumbers(0, numbers);
    reader.readNumbers(reader.elementCount() - numbers.size(), numbers);
}

void carryOutAndReadBack(const WritePlan& plan)
{
    for (const PlannedFile& planned : plan.files) {
        MemorySink sink;
        planned.write(sink);
        readCheckpoint(Input(inMemory(sink.take()), "written"));
    }
}

/// Moves everything to the CPU, and fills or drops each lost tensor.
Edits repairsFor(const Checkpoint& file, const ScanResults& results, bool fill)
{
    Edits edits = {.devices = DeviceMap::allToCpu()};
    for (const TensorId id : file.tensorIds()) {
        const Tensor& tensor = file.tensor(id);
        const TensorResult* result = results.find(id);
        const TensorStatus status = result && result->fault ? result->fault->tensorStatus() : tensor.status;
        if (status == TensorStatus::Ok || status == TensorStatus::Unsupported)
            continue;
        if (fill && tensor.shapeIsKnown && tensor.dtype() != DType::Unknown && !tensor.quantization) {
            const SharedBytes zeros = inMemory(Bytes(tensor.elementCount() * sizeOf(tensor.dtype())));
            edits.fills.emplace(id, TensorReader(zeros, tensor.dtype(), tensor.shape()));
        } else {
            edits.drops.insert(id);
        }
    }
    return edits;
}

} // namespace

void exercise(const Checkpoint& file)
{
    for (const TensorId id : file.tensorIds()) {
        if (file.tensor(id).status == TensorStatus::Ok && indexOf(id) < 100)
            mayRefuse([&] { readEnds(file, id); });
    }
    if (!isSmall(file))
        return;

    const ScanResults results = scanAll(file, {.bins = 4}, {.threads = 1});
    const Verdict verdict = diagnose(file, results).verdict;
    const Format* format = formatOf(file);
    if (!format || verdict == Verdict::Unsupported)
        return;

    const auto edit = [&](const Edits& edits) {
        if (const std::optional<WritePlan> plan = format->edit ? format->edit(file, edits, {}) : std::nullopt)
            carryOutAndReadBack(*plan);
    };
    const Edits dropping = repairsFor(file, results, false);
    mayRefuse([&] { edit(dropping); });
    if (!dropping.drops.empty())
        mayRefuse([&] { edit(repairsFor(file, results, true)); });
}

} // namespace ckpt::test
