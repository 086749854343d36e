#include "model/analysis/compare/compare.h"

#include "model/analysis/compare/difference_task.h"
#include "model/analysis/compare/explanations.h"
#include "model/analysis/compare/quantization_cost.h"
#include "model/analysis/roles/roles.h"
#include "model/analysis/scan/scan.h"
#include "model/core/text.h"
#include "model/io/error.h"
#include "model/values/element.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <utility>

namespace ckpt {
namespace {

constexpr std::size_t mostPairsInBatch = 1000;

/// The two checkpoints, to read from. A `Comparison` has only their manifests.
struct Sources {
    const Checkpoint& a;
    const Checkpoint& b;
};

void requireContent(const Checkpoint& checkpoint)
{
    const bool isEmpty = checkpoint.children(rootNode).empty();
    for (const Finding& finding : checkpoint.findings()) {
        if (finding.verdict() == Verdict::Unsupported || (isEmpty && finding.verdict() == Verdict::Corrupt))
            throw Error(ErrorKind::Refused, printable(checkpoint.path()) + " cannot be compared. " + finding.message);
    }
}

std::vector<std::string> damageOf(const ComparedFile& file)
{
    std::vector<std::string> messages;
    const auto consider = [&](const Finding& finding) {
        // Any other finding about a tensor shows in its own row.
        const bool isUnseen = finding.tensors.empty() &&
                              (finding.verdict() == Verdict::Unchecked || finding.verdict() == Verdict::PointerOnly);
        if ((isUnseen || finding.verdict() >= Verdict::Corrupt) &&
            std::ranges::find(messages, finding.message) == messages.end())
            messages.push_back(finding.message);
    };
    std::ranges::for_each(file.checkpoint->findings(), consider);
    std::ranges::for_each(file.scan->findings(), consider);
    for (const TensorId id : file.checkpoint->tensorIds()) {
        if (const TensorResult* result = file.scan->find(id);
            result && result->fault && result->fault->verdict() == Verdict::Corrupt)
            consider(*result->fault);
    }
    return messages;
}

std::string obstacleIn(const ComparedFile& file, NodeId name, std::string_view label)
{
    switch (file.scan->statusOf(*file.checkpoint, file.checkpoint->tensorAt(name))) {
    case TensorStatus::PointerOnly: return fmt::format("The values are not in {}.", label);
    case TensorStatus::Corrupt: return fmt::format("The values in {} are damaged.", label);
    case TensorStatus::Unsupported: return fmt::format("The values in {} are of a kind that cannot be read.", label);
    case TensorStatus::Ok: break;
    }
    return {};
}

/// A group is compared by the name of its class. Empty for a tensor that cannot be read.
std::optional<Value> plainValueAt(const Checkpoint& checkpoint, const ComparedFile& file, NodeId id)
{
    if (checkpoint.node(id).kind == NodeKind::Group)
        return Value::opaque(checkpoint.node(id).typeName);
    if (checkpoint.node(id).kind == NodeKind::Value)
        return checkpoint.valueAt(id);
    if (!file.canRead(id))
        return std::nullopt;
    const TensorReader reader(checkpoint, checkpoint.tensorAt(id));
    Bytes elements(reader.byteCount());
    reader.read(0, elements);
    std::vector<Value> items;
    for (std::size_t offset = 0; offset < elements.size(); offset += sizeOf(reader.dtype()))
        items.push_back(elementValue(reader.dtype(), ByteSpan(elements).subspan(offset, sizeOf(reader.dtype()))));
    return reader.shape().empty() ? items.front() : Value::ofList(std::move(items));
}

ValuePair compareValues(Sources sources, const Comparison& comparison, NamePair names)
{
    const std::optional<Value> a = names.a ? plainValueAt(sources.a, comparison.a, *names.a) : std::nullopt;
    const std::optional<Value> b = names.b ? plainValueAt(sources.b, comparison.b, *names.b) : std::nullopt;
    ValuePair pair = {std::move(names), Change::Incomparable, a ? a->toString() : "", b ? b->toString() : ""};
    if (!pair.a || !pair.b) {
        pair.change = pair.a ? Change::Removed : Change::Added;
    } else if (a && b) {
        // A conversion writes a value that the new format cannot hold as text, so across formats 3 equals "3".
        const bool byText = comparison.a.checkpoint->format().id != comparison.b.checkpoint->format().id &&
                            (a->kind == Value::Kind::Text || b->kind == Value::Kind::Text);
        const bool isSame = sameValue(*a, *b) || (byText && a->toString(SIZE_MAX) == b->toString(SIZE_MAX));
        pair.change = isSame ? Change::Identical : Change::Changed;
    }
    return pair;
}

std::uint64_t bytesPerElement(const Comparison& comparison, const TensorPair& pair)
{
    return sizeOf(comparison.a.tensorAt(*pair.a).dtype()) + sizeOf(comparison.b.tensorAt(*pair.b).dtype());
}

/// Reads the pairs in batches whose parts share the threads, so many small tensors and one huge one keep them busy.
class PairReader {
public:
    PairReader(Sources sources, Comparison& comparison, const Comparison* earlier)
        : m_sources(sources), m_comparison(comparison)
    {
        if (earlier && earlier->options.tolerance == comparison.options.tolerance) {
            for (const TensorPair& pair : earlier->tensors) {
                if (pair.difference)
                    m_outcomes.try_emplace(keyOf(pair), &pair);
            }
        }
        for (TensorPair& pair : comparison.tensors) {
            if (!needsReading(pair))
                continue;
            // Tied names are read once.
            const bool isNew = m_outcomes.try_emplace(keyOf(pair), &pair).second;
            (isNew ? m_waiting : m_repeats).push_back(&pair);
            m_totalBytes += isNew ? elementCount(comparison.shapeInA(pair)) * bytesPerElement(comparison, pair) : 0;
        }
    }

    std::uint64_t totalBytes() const { return m_totalBytes; }

    void run(const Execution& execution, const std::function<void(std::uint64_t bytes)>& onRead)
    {
        for (std::size_t first = 0; first < m_waiting.size(); first += mostPairsInBatch)
            readBatch(std::span(m_waiting).subspan(first, std::min(mostPairsInBatch, m_waiting.size() - first)),
                      execution.forReading(), onRead);
        explain(execution);
        for (TensorPair* pair : m_repeats) {
            const TensorPair& known = *m_outcomes.at(keyOf(*pair));
            pair->change = known.change;
            pair->difference = known.difference;
            pair->obstacle = known.obstacle;
            pair->rounding = known.rounding;
        }
    }

private:
    using Key = std::tuple<TensorId, TensorId, bool, Conversion, Conversion>;

    struct Part {
        std::size_t pair;
        std::size_t index;
        std::string failure{};
    };

    Key keyOf(const TensorPair& pair) const
    {
        return {m_comparison.a.checkpoint->tensorAt(*pair.a), m_comparison.b.checkpoint->tensorAt(*pair.b),
                pair.transposed, pair.ofA, pair.ofB};
    }

    /// Settles the pairs that the structure alone decides.
    bool needsReading(TensorPair& pair) const
    {
        if (!pair.a || !pair.b) {
            pair.change = pair.a ? Change::Removed : Change::Added;
            pair.change = pair.isUntouched ? Change::Identical : pair.change;
            return false;
        }
        const bool lacksFactor =
            pair.update && m_comparison.b.scan->statusOf(m_sources.b, pair.update->down) != TensorStatus::Ok;
        const std::string inA = obstacleIn(m_comparison.a, *pair.a, "A");
        const std::string inB =
            obstacleIn(m_comparison.b, lacksFactor ? m_sources.b.tensor(pair.update->down).mainName : *pair.b, "B");
        pair.obstacle = inA + (inA.empty() || inB.empty() ? "" : " ") + inB;
        if (!pair.obstacle.empty())
            return false;
        Shape shapeB = m_comparison.shapeInB(pair);
        if (pair.transposed)
            std::ranges::reverse(shapeB);
        if (m_comparison.shapeInA(pair) == shapeB)
            return true;
        pair.change = Change::Reshaped;
        return false;
    }

    /// The message of an error that concerns only one pair. Any other is thrown again, and ends the comparison.
    static std::string obstacleFrom(const Error& error)
    {
        const ErrorKind kind = error.kind();
        if (!error.isDamage() && kind != ErrorKind::Unsupported && kind != ErrorKind::OverLimit &&
            kind != ErrorKind::WorkerFailed)
            throw error;
        return error.what();
    }

    std::pair<TensorReader, TensorReader> readersOf(const TensorPair& pair) const
    {
        const TensorReader a = pair.ofA.undo(TensorReader(m_sources.a, m_sources.a.tensorAt(*pair.a)));
        if (pair.update)
            return {a, pair.update->addedTo(a, m_sources.b)};
        const TensorReader b = pair.ofB.undo(TensorReader(m_sources.b, m_sources.b.tensorAt(*pair.b)));
        return {a, pair.transposed ? b.withAxesReversed() : b};
    }

    void explain(const Execution& execution) const
    {
        std::vector<TensorPair*> pairs;
        std::ranges::copy_if(m_waiting, std::back_inserter(pairs),
                             [](const TensorPair* pair) { return pair->change == Change::Changed; });
        for (TensorPair& pair : m_comparison.tensors) {
            if (pair.change == Change::Reshaped)
                pairs.push_back(&pair);
        }
        std::erase_if(pairs, [](const TensorPair* pair) { return pair->update.has_value(); });
        parallelFor(pairs.size(), execution, [&](std::size_t i) {
            TensorPair& pair = *pairs[i];
            try {
                const auto [a, b] = readersOf(pair);
                if (pair.difference)
                    pair.rounding = roundingBetween(a, b, *pair.difference, {execution.stop, 1});
                else
                    pair.common = commonDifference(a, b, m_comparison.options.tolerance, {execution.stop, 1});
            } catch (const Error& error) {
                obstacleFrom(error); // The pair only goes without an explanation.
            }
        });
    }

    void readBatch(std::span<TensorPair*> pairs, Execution execution,
                   const std::function<void(std::uint64_t)>& onRead) const
    {
        std::vector<std::optional<DifferenceTask>> tasks(pairs.size());
        std::vector<Part> parts;
        for (std::size_t i = 0; i < pairs.size(); ++i) {
            try {
                const auto [a, b] = readersOf(*pairs[i]);
                tasks[i].emplace(a, b, m_comparison.options.tolerance);
                execution = tasks[i]->walk().limitThreads(execution);
                for (std::size_t index = 0; index < tasks[i]->walk().partCount(); ++index)
                    parts.push_back({i, index});
            } catch (const Error& error) {
                pairs[i]->obstacle = obstacleFrom(error);
            }
        }

        std::mutex mutex;
        parallelFor(parts.size(), execution, [&](std::size_t i) {
            Part& part = parts[i];
            try {
                const std::uint64_t elements = tasks[part.pair]->run(part.index, execution.stop);
                const std::scoped_lock lock(mutex);
                onRead(elements * bytesPerElement(m_comparison, *pairs[part.pair]));
            } catch (const Error& error) {
                part.failure = obstacleFrom(error);
            }
        });

        for (Part& part : parts) {
            if (pairs[part.pair]->obstacle.empty())
                pairs[part.pair]->obstacle = std::move(part.failure);
        }
        for (std::size_t i = 0; i < pairs.size(); ++i) {
            if (!pairs[i]->obstacle.empty())
                continue;
            pairs[i]->difference = tasks[i]->result();
            pairs[i]->change = pairs[i]->difference->changed > 0 ? Change::Changed : Change::Identical;
        }
    }

    Sources m_sources;
    Comparison& m_comparison;
    std::map<Key, const TensorPair*> m_outcomes;
    std::vector<TensorPair*> m_waiting;
    std::vector<TensorPair*> m_repeats;
    std::uint64_t m_totalBytes = 0;
};

/// The bytes that `checkIntegrity` will read.
std::uint64_t bytesToCheck(const Checkpoint& checkpoint)
{
    std::uint64_t bytes = 0;
    for (const StorageId id : checkpoint.storageIds()) {
        const Storage storage = checkpoint.storage(id);
        if (storage.isWhole() && (storage.crc32 || !storage.bytes->seeksCheaply()))
            bytes += storage.size;
    }
    return bytes;
}

void checkIntegrity(const Checkpoint& checkpoint, ComparedFile& file, const Execution& execution,
                    const std::function<void(std::uint64_t)>& onRead)
{
    const std::uint64_t expected = bytesToCheck(checkpoint);
    std::uint64_t reported = 0;
    ScanResults results;
    for (Scan scan(checkpoint, {.statistics = false}); !results.isComplete();) {
        results.add(scan.next(execution, [&](Progress progress) {
            const std::uint64_t done = std::clamp(progress.done, reported, expected);
            onRead(done - std::exchange(reported, done));
        }));
    }
    onRead(expected - reported);
    file.scan = std::make_shared<ScanResults>(std::move(results));
    file.damage = damageOf(file);
}

std::uint64_t bytesOfPairs(const Comparison& comparison)
{
    std::uint64_t bytes = 0;
    for (const TensorPair& pair : comparison.tensors) {
        if (pair.a && pair.b)
            bytes += elementCount(comparison.shapeInA(pair)) * bytesPerElement(comparison, pair);
    }
    return bytes;
}

} // namespace

ComparedFile checkForComparing(const SharedCheckpoint& checkpoint, const Execution& execution)
{
    requireContent(*checkpoint);
    ComparedFile file = {checkpoint};
    checkIntegrity(*checkpoint, file, execution, [](std::uint64_t /*bytes*/) {});
    return file;
}

void mapWeights(Comparison& comparison)
{
    const Roles inA(*comparison.a.checkpoint);
    const Roles inB(*comparison.b.checkpoint);
    std::vector<std::string> names;
    for (std::size_t place = 0; place < comparison.tensors.size(); ++place) {
        TensorPair& pair = comparison.tensors[place];
        pair.isWeight = isWeight(pair.a ? inA.of(*pair.a) : inB.of(*pair.b));
        if (pair.isWeight) {
            comparison.weights.push_back(place);
            names.push_back(pair.name);
        }
    }
    comparison.layers = LayerMap(names);
}

Comparison compareCheckpoints(const SharedCheckpoint& a, const SharedCheckpoint& b, const ComparisonOptions& options,
                              const Execution& execution, const ProgressCallback& onProgress, const Comparison* earlier)
{
    requireContent(*a);
    requireContent(*b);
    if (earlier && (earlier->a.checkpoint != a || earlier->b.checkpoint != b))
        earlier = nullptr;
    Pairing pairing = pairCheckpoints(*a, *b, options.pairing);
    Comparison comparison = {.a = earlier ? earlier->a : ComparedFile{a},
                             .b = earlier ? earlier->b : ComparedFile{b},
                             .options = options,
                             .inferences = std::move(pairing.inferences),
                             .warnings = std::move(pairing.warnings)};
    comparison.tensors.reserve(pairing.tensors.size());
    for (NamePair& names : pairing.tensors)
        comparison.tensors.push_back({std::move(names)});

    Progress progress;
    const auto onRead = [&](std::uint64_t bytes) {
        progress.done += bytes;
        if (onProgress)
            onProgress(progress);
    };
    if (!earlier) {
        progress.total = bytesToCheck(*a) + bytesToCheck(*b) + bytesOfPairs(comparison);
        checkIntegrity(*a, comparison.a, execution, onRead);
        checkIntegrity(*b, comparison.b, execution, onRead);
    }

    const Sources sources = {*a, *b};
    PairReader reader(sources, comparison, earlier);
    progress.total = progress.done + reader.totalBytes();
    reader.run(execution, onRead);
    judgeQuantization(comparison);
    mapWeights(comparison);
    for (NamePair& names : pairing.values)
        comparison.values.push_back(compareValues(sources, comparison, std::move(names)));
    for (NamePair& names : pairing.metadata)
        comparison.metadata.push_back(compareValues(sources, comparison, std::move(names)));

    // Whatever was read from a file that has since changed may be a mixture of two saves.
    a->throwIfChanged();
    b->throwIfChanged();
    return comparison;
}

} // namespace ckpt
