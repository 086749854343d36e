#include "model/gpu/digest/host_digest.h"

#include "model/values/element.h"

namespace ckpt::gpu {
namespace {

// Clang cannot both clone and flatten, and a clone is chosen before TSan has started, by a loader that
// Windows lacks.
#if defined(__x86_64__) && defined(__ELF__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
[[gnu::target_clones("arch=x86-64-v4", "avx2", "default"), gnu::flatten]]
#endif
Digest digestWhole(const Piece& piece, const std::byte* batch)
{
    return digestShare(piece, batch, 0, 1);
}

Value valueOfRank(std::uint64_t rank, DType dtype)
{
    const Encoding encoding = encodingOf(dtype);
    const bool isNegative = (rank & encoding.signBit) != encoding.signBit;
    const std::uint64_t bits = rank ^ (isNegative ? encoding.negativeFlip : encoding.signBit);
    return elementValue(infoOf(dtype).component, std::as_bytes(std::span(&bits, 1)).first(encoding.size));
}

} // namespace

Encoding encodingOf(DType dtype)
{
    const DType component = infoOf(dtype).component;
    const auto size = static_cast<std::uint32_t>(sizeOf(component));
    const std::uint64_t allOnes = UINT64_MAX >> (64 - 8 * size);
    const std::uint64_t topBit = allOnes / 2 + 1;
    const auto withInfinityAt = [&](std::uint64_t pattern) {
        return Encoding{topBit, allOnes, pattern - 1, pattern, size, false};
    };

    switch (component) {
    case DType::Float8E4M3Fn: return {topBit, allOnes, 0x7E, 0x7E, size, false};
    case DType::Float8E4M3Fnuz:
    case DType::Float8E5M2Fnuz: return {topBit, allOnes, 0x7F, 0x7F, size, true};
    case DType::Float8E8M0Fnu: return {0, 0, 0xFE, 0xFE, size, false};
    case DType::Float8E5M2: return withInfinityAt(0x7C);
    case DType::Float16: return withInfinityAt(0x7C00);
    case DType::BFloat16: return withInfinityAt(0x7F80);
    case DType::Float32: return withInfinityAt(0x7F80'0000);
    case DType::Float64: return withInfinityAt(0x7FF0'0000'0000'0000);
    default: assert(kindOf(component) != DTypeKind::Float);
    }
    const std::uint64_t signBit = kindOf(component) == DTypeKind::Signed ? topBit : 0;
    return {signBit, signBit, allOnes, allOnes, size, false};
}

Digest digestOnHost(const Piece& piece, const std::byte* batch)
{
    return digestWhole(piece, batch);
}

Figures figuresOf(const Digest& digest, DType dtype)
{
    Figures figures = {digest.checksum, digest.nan, digest.inf};
    if (digest.lowestRank <= digest.highestRank) {
        figures.min = valueOfRank(digest.lowestRank, dtype);
        figures.max = valueOfRank(digest.highestRank, dtype);
    }
    return figures;
}

std::vector<std::string> differencesBetween(const Digest& a, const Digest& b)
{
    std::vector<std::string> names;
    for (const auto& [figure, name] : {std::pair(&Digest::checksum, "checksum"), std::pair(&Digest::nan, "NaN count"),
                                       std::pair(&Digest::inf, "Inf count"), std::pair(&Digest::lowestRank, "minimum"),
                                       std::pair(&Digest::highestRank, "maximum")}) {
        if (a.*figure != b.*figure)
            names.emplace_back(name);
    }
    return names;
}

} // namespace ckpt::gpu
