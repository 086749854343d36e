#pragma once

#include "model/core/node.h"
#include "model/formats/julia/plain_values.h"

namespace ckpt::julia {

/// Names what a container holds, in an order that no hash decides.
class Outline {
public:
    struct Entry {
        Segment name;
        Ref value;
        Ref key = nullptr; ///< In a dictionary.
    };

    /// The name of the group that lists `unnamedKeysOf` a dictionary.
    static constexpr std::string_view keysName = "keys";

    Outline(Ref root, std::stop_token stop) : m_root(root), m_plain(std::move(stop)) {}

    PlainValues& plainValues() { return m_plain; }

    /// `container` is neither plain nor an array, and has no hooks.
    std::vector<Entry> entriesOf(Ref container, bool withObjectKeys = true);
    static GroupKind groupKindOf(const Object* container);

    /// The objects that are keys of `dictionary` and occur nowhere else.
    Refs unnamedKeysOf(Ref dictionary);

    /// The name of the entry for a key. An object lends its path: "[model/layers/1/weight]".
    Segment nameOfKey(Ref key);

private:
    Refs objectKeysOf(const Object* container);

    void locateEverything();
    void locate(Ref object, const std::string& path);
    void locateKeyedEntries(Ref dictionary);

    Ref m_root;
    PlainValues m_plain;
    std::unordered_map<Ref, std::string> m_paths;
    std::unordered_map<Ref, Refs> m_unnamedKeys;
    std::deque<Ref> m_keyedByObjects;
    Budget m_keyText{limits::textBytes};
    Budget m_pathText{limits::textBytes};
    std::size_t m_depth = 0;
};

} // namespace ckpt::julia
