#include "model/export/steps/casting.h"

#include "model/analysis/roles/roles.h"
#include "model/core/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace ckpt {
namespace {

/// The least magnitude that rounds to infinity.
double overflowOf(DType dtype)
{
    if (dtype == DType::Float16)
        return 65520;
    return dtype == DType::BFloat16 ? 0x1.FFp127 : 0x1.FFFFFFp127;
}

double magnitudeOf(const Summary& values)
{
    return values.hasFinite() ? std::max(std::abs(values.min()), std::abs(values.max())) : 0;
}

void requireBelowOverflow(double largest, DType dtype, std::string_view path)
{
    if (largest >= overflowOf(dtype))
        throw Refusal(
            fmt::format("{} reaches {:.4g}, which would become infinite in {}. Choose a dtype with more range.",
                        printable(path), largest, nameOf(dtype)));
}

class Caster {
public:
    Caster(const Stage& stage, const CastOptions& options)
        : m_stage(stage),
          m_tree(*stage.tree),
          m_options(options),
          m_dtype(options.dtype.value_or(DType::Float32)),
          m_roles(options.dtype ? Roles(*stage.basis) : Roles()),
          m_isCast(m_tree.tensorIds().size())
    {
        for (const TensorId id : m_tree.tensorIds()) {
            const Tensor& tensor = m_tree.tensor(id);
            if (tensor.packing && options.staysPacked(tensor)) {
                ++m_keptPacked;
            } else if (tensor.status == TensorStatus::Ok && (tensor.packing || isWeightToCast(id))) {
                if (options.dtype)
                    checkRange(id);
                m_isCast[indexOf(id)] = true;
                ++m_castCount;
                if (tensor.packing)
                    m_unpacked.add(tensor);
            }
        }
    }

    Stage build()
    {
        if (m_castCount == 0)
            return m_stage;
        StageBuilder next(m_stage);
        std::vector<std::optional<TensorId>> copies(m_isCast.size());
        next.copyChildren(rootNode, rootNode, [&](NodeId node) {
            if (m_tree.node(node).kind != NodeKind::Tensor || !m_isCast[indexOf(m_tree.tensorAt(node))])
                return StageBuilder::Changes();
            const TensorId id = m_tree.tensorAt(node);
            std::optional<TensorId>& copy = copies[indexOf(id)];
            if (!copy) // A tie stays one.
                copy = next.addValues({m_tree, id}, m_dtype, m_tree.placementOf(id));
            return StageBuilder::Changes{.tensor = copy};
        });
        return std::move(next).finish();
    }

    void describe(std::vector<std::string>& notes) const
    {
        if (m_keptPacked > 0)
            notes.push_back(fmt::format("Kept packed, bit for bit: {}.", counted(m_keptPacked, "quantized weight")));
        if (m_unpacked.tensors > 0)
            notes.push_back(fmt::format("Unpacked to {}: {}, from {} to {}. That does not undo what quantizing lost.",
                                        nameOf(m_dtype), counted(m_unpacked.tensors, "quantized weight"),
                                        readableSize(m_unpacked.bytes),
                                        readableSize(m_unpacked.elements * sizeOf(m_dtype))));
        if (const std::uint64_t others = m_castCount - m_unpacked.tensors; others > 0)
            notes.push_back(fmt::format("Cast to {}: {}.", nameOf(m_dtype), counted(others, "floating-point weight")));
        else if (m_options.dtype && m_unpacked.tensors == 0)
            notes.push_back(
                fmt::format("No weight is cast: none that may become {} is in another dtype.", nameOf(m_dtype)));
    }

private:
    /// Its role is the one that it had before any step, since a selection or a new name may hide what it is.
    bool isWeightToCast(TensorId id) const
    {
        const Tensor& tensor = m_tree.tensor(id);
        if (!m_options.dtype || kindOf(tensor.dtype()) != DTypeKind::Float || tensor.dtype() == m_dtype ||
            tensor.sparsity || !isCounted(m_tree, id))
            return false;
        const std::optional<TensorId> origin = m_stage.originOf(id);
        return !origin ||
               (isWeight(m_roles.of(*origin)) && (!m_options.mayCast || m_options.mayCast(*m_stage.basis, *origin)));
    }

    void checkRange(TensorId id) const
    {
        const std::optional<TensorId> origin = m_options.known.empty() ? std::nullopt : m_stage.unchangedOriginOf(id);
        if (const std::optional<double> known = origin ? m_options.known[indexOf(*origin)] : std::nullopt)
            requireBelowOverflow(*known, m_dtype, m_tree.pathOf(id));
        else if (m_tree.tensor(id).dtype() != DType::Float16)
            requireInRange({m_tree, id}, m_dtype, m_tree.pathOf(id), m_stage.stop);
    }

    const Stage& m_stage;
    const Checkpoint& m_tree;
    const CastOptions& m_options;
    DType m_dtype;
    Roles m_roles;
    std::vector<bool> m_isCast; ///< By tensor.
    std::uint64_t m_castCount = 0;
    std::uint64_t m_keptPacked = 0;
    Totals m_unpacked;
};

} // namespace

Stage cast(const Stage& stage, const CastOptions& options, ExportPreview& preview)
{
    Caster caster(stage, options);
    caster.describe(preview.notes);
    return caster.build();
}

Magnitudes magnitudesIn(const Manifest& checkpoint, const ScanResults& results)
{
    Magnitudes magnitudes;
    for (const TensorId id : checkpoint.tensorIds()) {
        const Summary* summary = results.summaryOf(id);
        magnitudes.push_back(summary ? std::optional(magnitudeOf(*summary)) : std::nullopt);
    }
    return magnitudes;
}

void requireInRange(const TensorReader& values, DType dtype, std::string_view path, const std::stop_token& stop)
{
    requireBelowOverflow(magnitudeOf(summarize(values, {.stop = stop})), dtype, path);
}

} // namespace ckpt
