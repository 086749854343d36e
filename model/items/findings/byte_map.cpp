#include "model/items/findings/byte_map.h"

#include <algorithm>
#include <numeric>

namespace ckpt {
namespace {

/// In floating point, where the offsets of a damaged file cannot overflow.
double endOf(const Extent& extent)
{
    return static_cast<double>(extent.range.offset) + static_cast<double>(extent.range.size);
}

} // namespace

ByteMap::ByteMap(SharedManifest checkpoint, std::span<const Finding> findings) : m_checkpoint(std::move(checkpoint))
{
    layOutFiles(findings);
    addBands();
    for (const Finding& finding : findings) {
        if (!marks(finding))
            continue;
        addDamage(finding.extent, finding.message);
        for (const TensorId id : finding.tensors)
            addDamage(extentOf(id), finding.message);
    }
    joinDamage();
}

bool ByteMap::marks(const Finding& finding)
{
    return finding.verdict() == Verdict::Corrupt || (finding.code == FindingCode::ZeroRun && !finding.excused);
}

const std::optional<Extent>& ByteMap::extentOf(TensorId tensor) const
{
    return m_checkpoint->firstStorageOf(tensor).extent;
}

void ByteMap::layOutFiles(std::span<const Finding> findings)
{
    const std::span<const FileInfo> files = m_checkpoint->files();
    m_fileStarts.assign(files.size() + 1, 0);
    for (std::size_t file = 0; file < files.size(); ++file)
        m_fileStarts[file + 1] = static_cast<double>(files[file].size);

    // A cut file is drawn at the length that it should have, but never so long that what is left cannot be seen.
    const auto makeRoom = [&](const std::optional<Extent>& extent) {
        if (!extent || indexOf(extent->file) >= files.size())
            return;
        const double longest = 10 * static_cast<double>(m_checkpoint->fileInfo(extent->file).size);
        double& length = m_fileStarts[indexOf(extent->file) + 1];
        length = std::max(length, std::min(endOf(*extent), longest));
    };
    for (const Finding& finding : findings)
        makeRoom(finding.extent);
    for (const StorageId id : m_checkpoint->storageIds())
        makeRoom(m_checkpoint->storageInfo(id).extent);
    std::partial_sum(m_fileStarts.begin(), m_fileStarts.end(), m_fileStarts.begin());
}

ByteMap::Stretch ByteMap::stretchOf(const Extent& extent) const
{
    const std::size_t file = indexOf(extent.file);
    if (file + 1 >= m_fileStarts.size() || m_fileStarts.back() == 0)
        return {};
    const auto place = [&](double offset) {
        return std::min(m_fileStarts[file] + offset, m_fileStarts[file + 1]) / m_fileStarts.back();
    };
    return {place(static_cast<double>(extent.range.offset)), place(endOf(extent))};
}

std::optional<ByteMap::Stretch> ByteMap::stretchOf(TensorId tensor) const
{
    const std::optional<Extent>& extent = extentOf(tensor);
    return extent ? std::optional(stretchOf(*extent)) : std::nullopt;
}

void ByteMap::addBands()
{
    std::vector<bool> hasBand(m_checkpoint->storageIds().size());
    for (const TensorId id : m_checkpoint->tensorIds()) {
        for (const TensorView* view : m_checkpoint->tensor(id).viewsAndPieces()) {
            const std::optional<Extent>& extent = m_checkpoint->storageInfo(view->storage).extent;
            if (extent && extent->range.size > 0 && !hasBand[indexOf(view->storage)])
                m_bands.push_back({stretchOf(*extent), id, *extent});
            hasBand[indexOf(view->storage)] = true;
        }
    }
    std::ranges::stable_sort(m_bands, {}, &Band::begin);
}

void ByteMap::addDamage(const std::optional<Extent>& extent, const std::string& message)
{
    if (!extent || indexOf(extent->file) >= m_checkpoint->files().size())
        return;
    const std::uint64_t size = m_checkpoint->fileInfo(extent->file).size;
    const double fileEnd = stretchOf({extent->file, {size, 0}}).begin;
    const Stretch stretch = stretchOf(*extent);
    if (extent->range.offset < size)
        m_damage.push_back({{stretch.begin, std::min(stretch.end, fileEnd)}, false, message});
    if (endOf(*extent) > static_cast<double>(size))
        m_damage.push_back({{std::max(stretch.begin, fileEnd), stretch.end}, true, message});
}

void ByteMap::joinDamage()
{
    constexpr double invisibleGap = 1e-4;
    std::ranges::stable_sort(m_damage, {}, &Damage::begin);
    std::vector<Damage> joined;
    for (Damage& next : m_damage) {
        if (!joined.empty() && joined.back().isMissing == next.isMissing &&
            next.begin <= joined.back().end + invisibleGap)
            joined.back().end = std::max(joined.back().end, next.end);
        else
            joined.push_back(std::move(next));
    }
    m_damage = std::move(joined);
}

const ByteMap::Band* ByteMap::bandIn(Stretch stretch) const
{
    auto band = std::ranges::upper_bound(m_bands, stretch.begin, {}, &Band::begin);
    if (band != m_bands.begin() && std::prev(band)->end > stretch.begin)
        --band;
    return band != m_bands.end() && band->begin < stretch.end ? &*band : nullptr;
}

const ByteMap::Damage* ByteMap::damageIn(Stretch stretch) const
{
    const auto found = std::ranges::find_if(
        m_damage, [&](const Damage& each) { return each.begin <= stretch.end && each.end >= stretch.begin; });
    return found == m_damage.end() ? nullptr : &*found;
}

} // namespace ckpt
