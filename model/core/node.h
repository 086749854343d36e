#pragma once

#include "model/core/ids.h"

#include <string>

namespace ckpt {

/// One step of a path.
struct Segment {
    enum class Kind : std::uint8_t {
        Key,       ///< A text key of a dictionary, or a name in a file's group.
        SymbolKey, ///< A Julia Symbol as a key.
        NumberKey, ///< An integer as a key.
        Field,     ///< A field or attribute.
        Index,     ///< A position, counted as the framework counts.
        Identity,  ///< An entry keyed by another object, and named after it: "[model/layers/1/weight]".
        Invented,  ///< The real name was lost to damage, or never stored.
    };

    Kind kind = Kind::Key;
    std::string text{};

    static Segment key(std::string text) { return {Kind::Key, std::move(text)}; }
    static Segment field(std::string name) { return {Kind::Field, std::move(name)}; }
    static Segment index(std::uint64_t position) { return {Kind::Index, std::to_string(position)}; }
};

enum class NodeKind : std::uint8_t {
    Group,
    Tensor, ///< One name of a tensor. Its children, if any, have the role `Part`.
    Value,
    Reference, ///< A group met again, where showing it twice would not end.
};

enum class GroupKind : std::uint8_t {
    Dictionary,
    List,
    Tuple,
    NamedTuple,
    Object, ///< An instance of a class or struct.
    Module, ///< An object whose children continue its name with a dot, as in a PyTorch state dict.
};

/// Children inherit their parent's role.
enum class NodeRole : std::uint8_t {
    Content,
    Attribute, ///< What a tensor or a module carries beside its state: shown and compared, but not one of the weights.
    Metadata,  ///< The container's own bookkeeping: shown, but never a difference.
    KeyUse,    ///< A tensor used as a key, which is not its main name if it has another.
    Part,      ///< A view into the tensor above it: shown, but not counted or exported a second time.
};

struct Node {
    Segment name{};
    std::string typeName{}; ///< Of a group, as the framework would print it: "Flux.Dense".
    NodeId parent = rootNode;
    std::uint32_t row = 0;
    std::uint32_t payload = 0; ///< Which tensor, value or node. `Manifest` has the typed accessors.
    std::uint16_t depth = 0;
    NodeKind kind = NodeKind::Group;
    GroupKind groupKind = GroupKind::Dictionary;
    NodeRole role = NodeRole::Content;
    bool isSpecialContainer = false; ///< Its class does more than a plain container, as a defaultdict or a deque does.
};

} // namespace ckpt
