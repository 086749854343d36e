#include "model/export/rescue/provenance.h"

#include "model/formats/contract/twins.h"
#include "model/io/error.h"

#include <fmt/core.h>

#include <algorithm>

namespace ckpt {
namespace {

/// How much of a tensor is hashed. It is enough to tell one save's values from another's.
constexpr std::uint64_t sampleSize = 64 * kibibyte;

/// A plain value, or a tensor under its main name. A pointer-only tensor has no values to trace.
bool isEntry(const Checkpoint& checkpoint, NodeId id)
{
    const Node& node = checkpoint.node(id);
    if (node.kind != NodeKind::Tensor)
        return node.kind == NodeKind::Value;
    const Tensor& tensor = checkpoint.tensor(checkpoint.tensorAt(id));
    return node.role != NodeRole::Part && tensor.mainName == id && tensor.status != TensorStatus::PointerOnly;
}

std::string fingerprintOf(const Checkpoint& checkpoint, NodeId id)
{
    if (checkpoint.node(id).kind == NodeKind::Value)
        return "=" + std::to_string(std::hash<std::string>()(checkpoint.valueAt(id).toString(SIZE_MAX)));
    const Tensor& tensor = checkpoint.tensor(checkpoint.tensorAt(id));
    Bytes sample;
    try {
        if (tensor.status == TensorStatus::Ok) {
            const TensorReader reader(checkpoint, checkpoint.tensorAt(id));
            sample.resize(std::min(reader.byteCount(), sampleSize));
            reader.permuted(reader.memoryOrder()).read(0, sample);
        }
    } catch (const Error& error) {
        if (!error.isDamage()) // The scan reports it.
            throw;
    }
    return fmt::format("{} {} {}", tensor.dtypeName(), shapeText(tensor.shape()),
                       std::hash<std::string_view>()(asText(sample)));
}

/// For bytes whose dtype and shape were lost, which only the storage of a tensor can be compared with.
std::string storageFingerprintOf(const Checkpoint& checkpoint, NodeId id)
{
    const SharedBytes bytes = checkpoint.storage(checkpoint.tensor(checkpoint.tensorAt(id)).view.storage).bytes;
    return bytes ? fmt::format("{} {}", bytes->size(), std::hash<std::string>()(bytes->readText(sampleSize))) : "";
}

bool isBareStorage(const Checkpoint& checkpoint, NodeId id)
{
    const Node& node = checkpoint.node(id);
    return node.kind == NodeKind::Tensor && node.name.kind == Segment::Kind::Invented &&
           checkpoint.tensor(checkpoint.tensorAt(id)).dtype() == DType::Unknown;
}

void claimTensorsOn(const std::set<std::string>& bareStorages, const Checkpoint& whole,
                    std::map<NodeId, std::string>& unclaimed)
{
    std::erase_if(unclaimed, [&](const auto& entry) {
        return !bareStorages.empty() && whole.node(entry.first).kind == NodeKind::Tensor &&
               bareStorages.contains(storageFingerprintOf(whole, entry.first));
    });
}

/// A plain value's own key, or empty. Equal plain values are common, so one whose path is lost is matched by its key
/// too.
std::string keyOf(const Node& node)
{
    return node.kind == NodeKind::Value && node.name.kind != Segment::Kind::Invented ? node.name.text : std::string();
}

} // namespace

Provenance::Provenance(const Checkpoint& cut, const std::set<TensorId>& lost, const Checkpoint& whole,
                       const std::stop_token& stop)
{
    std::map<NodeId, std::string> unclaimed;
    std::set<std::string> present;
    for (const NodeId id : whole.nodeIds()) {
        throwIfCancelled(stop);
        if (isEntry(whole, id))
            present.insert(unclaimed[id] = fingerprintOf(whole, id));
    }

    const std::vector<std::optional<NodeId>> counterparts = counterpartsOf(cut, whole);
    std::multiset<std::pair<std::string, std::string>> nameless;
    std::set<std::string> bareStorages;
    for (const NodeId id : cut.nodeIds()) {
        throwIfCancelled(stop);
        const bool isTensor = cut.node(id).kind == NodeKind::Tensor;
        if (!isEntry(cut, id) || (isTensor && lost.contains(cut.tensorAt(id))))
            continue;
        std::string fingerprint = fingerprintOf(cut, id);
        const auto same = unclaimed.find(counterparts[indexOf(id)].value_or(rootNode));
        keptTensors += isTensor ? 1 : 0;
        if (isBareStorage(cut, id))
            bareStorages.insert(storageFingerprintOf(cut, id));
        else if (same != unclaimed.end() && same->second == fingerprint)
            unclaimed.erase(same);
        else if (isTensor && !present.contains(fingerprint))
            missing.push_back(id);
        else if (!isTensor && same != unclaimed.end())
            changed.push_back(id);
        else
            nameless.emplace(std::move(fingerprint), keyOf(cut.node(id)));
    }

    claimTensorsOn(bareStorages, whole, unclaimed);
    for (const auto& [id, fingerprint] : unclaimed) {
        auto own = nameless.find({fingerprint, keyOf(whole.node(id))});
        own = own == nameless.end() ? nameless.find({fingerprint, {}}) : own;
        if (own == nameless.end())
            taken.push_back(id);
        else
            nameless.erase(own);
    }
}

} // namespace ckpt
