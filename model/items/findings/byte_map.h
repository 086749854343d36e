#pragma once

#include "model/core/manifest.h"

namespace ckpt {

/// Where the tensors and the damage lie in a checkpoint's files, which are laid end to end from 0 to 1.
class ByteMap {
public:
    struct Stretch {
        double begin = 0;
        double end = 0;
    };

    /// The bytes of one storage, under the first tensor that uses it.
    struct Band : Stretch {
        TensorId tensor{};
        Extent extent{};
    };

    struct Damage : Stretch {
        bool isMissing = false; ///< Past the end of a file that was cut short.
        std::string message{};
    };

    ByteMap(SharedManifest checkpoint, std::span<const Finding> findings);

    /// Whether a finding is about bad bytes.
    static bool marks(const Finding& finding);

    const SharedManifest& checkpoint() const { return m_checkpoint; }

    /// Each is in order of position. Damage that touches is joined.
    std::span<const Band> bands() const { return m_bands; }
    std::span<const Damage> damage() const { return m_damage; }

    /// The first that overlaps `stretch`, or null.
    const Band* bandIn(Stretch stretch) const;
    const Damage* damageIn(Stretch stretch) const;

    std::optional<Stretch> stretchOf(TensorId tensor) const;

private:
    const std::optional<Extent>& extentOf(TensorId tensor) const;
    Stretch stretchOf(const Extent& extent) const;
    void layOutFiles(std::span<const Finding> findings);
    void addBands();
    void addDamage(const std::optional<Extent>& extent, const std::string& message);
    void joinDamage();

    SharedManifest m_checkpoint;
    std::vector<double> m_fileStarts; ///< In bytes, with the end of the last file after them.
    std::vector<Band> m_bands;
    std::vector<Damage> m_damage;
};

} // namespace ckpt
