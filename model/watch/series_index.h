#pragma once

#include "model/watch/types/run.h"

#include <list>
#include <unordered_set>

namespace ckpt::watch {

/// The natural order of names. Saves of one name are in the order of their writing.
bool byName(const SharedSave& a, const SharedSave& b);

/// The healthy saves in the series of a given one. Any may be null.
struct HealthyNeighbours {
    SharedSave first{};
    SharedSave previous{};
    SharedSave next{};
};

/// Sorts saves into series and keeps each in the order of training, so that a new save costs no sorting.
///
/// Saves that share most of their tensor names are one series. They need not share all: the first save may lack the
/// optimiser's state, and a cut one anything. A save with no figures belongs to none.
class SeriesIndex {
public:
    /// Returns the save as it is kept: it shares its list of names with every other that has the same.
    SharedSave add(Save save);
    void remove(const SharedSave& save);

    HealthyNeighbours neighboursOf(const SharedSave& save) const;

    /// The longest first.
    std::vector<Series> series() const;

private:
    struct Group {
        std::unordered_set<std::string> firstNames{}; ///< The tensor names of the save that began it.
        std::vector<std::weak_ptr<TensorNames::element_type>> nameLists{};
        std::vector<SharedSave> numbered{}; ///< By step, and then by name.
        std::vector<SharedSave> dated{};    ///< Those with no number in their name, such as best.pt, by date.

        bool usesList(const TensorNames& names) const;
        std::vector<const SharedSave*> inOrderOfTraining() const;
    };

    Group& groupFor(TensorNames& names);

    std::list<Group> m_groups;
};

} // namespace ckpt::watch
