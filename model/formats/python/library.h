#pragma once

#include "model/codecs/pickle/reader.h"
#include "model/core/checkpoint_builder.h"
#include "model/formats/contract/write_plan.h"
#include "model/formats/python/payload.h"

namespace ckpt::python {

/// What everything that works on one file's objects shares.
struct Context {
    Graph& graph;
    CheckpointBuilder& builder;
    Payloads payloads;
    int protocol = 0;

    /// Why the pickle broke off, if it did. It explains the tensors that are incomplete.
    std::optional<Finding> damage{};

    /// Sentences about what an edit could not keep.
    std::set<std::string> notes{};

    /// The finding for a tensor whose description is not valid.
    Finding causeOf(const Error& error) const;
};

/// Gives the new place of a recorded device, which may be the CPU. Reading passes one that only takes note.
using Relocate = std::function<Placement(const Placement& recorded)>;

/// Knows the calls with which one Python library pickles its arrays, and where it records devices.
class Library {
public:
    Library() = default;
    Library(const Library&) = delete;
    Library& operator=(const Library&) = delete;
    virtual ~Library() = default;

    virtual bool isTensor(const Object& object) const = 0;

    /// Throws for damage; the tensor is then shown as corrupt.
    virtual TensorId addTensor(Object& tensor) = 0;

    /// Gives other values to `names`, the objects that are one lost tensor.
    virtual void fill(Graph::Objects names, const TensorReader& values, const Placement& placement) = 0;

    /// Whether the tensor is made up from a part of another object, so that an edit has no place for a change to it.
    virtual bool isDerived(const Object& /*tensor*/) const { return false; }

    /// The attributes that were set on a tensor.
    virtual Object& attributesOf(const Object& /*tensor*/) const { return Object::missing(); }

    /// For the library's other objects, where the call that makes them is not what its users see.
    virtual std::optional<Value> valueOf(const Object& /*object*/) { return std::nullopt; }
    virtual std::optional<Instance> instanceOf(const Object& /*object*/) const { return std::nullopt; }

    /// Called for every call of a pickle that broke off, before an edit. Mends what would not load and is no tensor.
    virtual void mendIncomplete(Object& /*call*/) {}

    /// Whether its tensors can be anywhere but on the CPU.
    virtual bool hasDevices() const { return false; }

    /// Whether the object stands for a device, and so changes in an export.
    virtual bool isDevice(const Object& /*object*/) const { return false; }

    /// Called once for every object of the graph. Rewrites the records of its own that `relocate` moves.
    virtual void relocate(Object& /*object*/, const Relocate& /*relocate*/) {}
};

using Libraries = std::vector<Library*>;

/// The library whose tensor `object` is, or null.
Library* ownerOf(const Libraries& libraries, const Object& object);

void relocateAll(Graph& graph, const Libraries& libraries, const Relocate& relocate);

/// These throw `ErrorKind::Malformed` for anything else. A shape may also be a `torch.Size`.
std::uint64_t countIn(const Object& number);
Shape shapeIn(const Object& sequence);

} // namespace ckpt::python
