#pragma once

#include "model/core/checkpoint_builder.h"
#include "model/core/limits.h"
#include "model/formats/hdf5/session.h"

namespace ckpt::hdf5 {

/// The bytes of an HDF5 file, and where they lie in the checkpoint's file, if they lie there as they are.
struct Location {
    SharedBytes bytes;
    std::optional<std::uint64_t> offset = 0;
};

/// The objects of one file, and the tensors that its datasets make. What they mean is left to the trees.
class Catalog {
public:
    /// Reports a file that is cut or was never closed.
    Catalog(Location location, CheckpointBuilder& builder);
    Catalog(const Catalog&) = delete;
    Catalog& operator=(const Catalog&) = delete;
    ~Catalog();

    CheckpointBuilder& builder() { return m_builder; }

    /// Each is fetched once. Links and attributes come in natural order. These throw for damage.
    const Object& objectAt(Address address);
    const Datum& elementsAt(Address address);

    /// Whether the dataset is few enough elements, in reach of the library, for `elementsAt`.
    bool canDecode(const Object& object);

    /// `view` says what the elements are; its storage is filled in. With `DType::Unknown` the tensor is `unsupported`.
    NodeId addTensor(NodeId parent, Segment name, const Object& object, TensorView view);

    /// A link that leads nowhere, or to another file, as a plain value.
    void addUnfollowed(NodeId parent, const Link& link);

    /// Runs `add` unless the object already has a node, which is then repeated. `add` must pass its node to `remember`
    /// before it adds any below. An object that cannot be read becomes a corrupt tensor, since it may have been one.
    template <typename Add>
    void addOnce(NodeId parent, const Segment& name, Address address, Add add)
    {
        if (const std::optional<NodeId> first = nodeOf(address)) {
            m_builder.addRepeat(parent, name, *first);
            return;
        }
        try {
            add(objectAt(address));
        } catch (const Error& error) {
            addUnreadable(parent, name, address, error);
        }
    }

    /// Also reports the damage that the object has.
    void remember(const Object& object, NodeId node);
    std::optional<NodeId> nodeOf(Address address) const;

    /// Damage as a finding. Whatever is missing from a cut or unfinished file has that one cause.
    Finding findingFor(const Error& error) const;

    bool checksumsAllValues() const { return m_checksumsAllValues; }

private:
    template <typename Result, typename Fetch>
    const Result& fetchOnce(std::unordered_map<Address, Result>& known, Address address, Fetch fetch);

    Object admit(Object object);
    void describeAhead();
    void addUnreadable(NodeId parent, const Segment& name, Address address, const Error& error);
    std::optional<Finding> findingIfUnreadable(const Object& object, std::uint64_t size);
    Storage storageOf(const Object& object, std::uint64_t size) const;

    Location m_location;
    CheckpointBuilder& m_builder;
    std::shared_ptr<Session> m_session;
    std::optional<Finding> m_incomplete;
    std::unordered_map<Address, Object> m_objects;
    std::vector<Address> m_ahead; ///< Where links lead that have not been followed. The next is at the back.
    bool m_looksAhead = true;
    std::unordered_map<Address, Datum> m_elements;
    std::unordered_map<Address, Failure> m_failures;
    std::unordered_map<Address, NodeId> m_nodes;
    Budget m_entries{limits::nodes};
    Budget m_decoded{limits::objects};
    std::uint64_t m_impliedElements = 0;
    int m_workerFailures = 0;
    bool m_checksumsHeaders = false;
    bool m_checksumsAllValues = true;
};

/// Whether the other objects of the file can still be read after this failure.
bool concernsOneObject(const Error& error);

const Datum* attributeOf(const Object& object, std::string_view name);

/// Empty where there is no such attribute, or it is not text.
std::string_view textAttributeOf(const Object& object, std::string_view name);

} // namespace ckpt::hdf5
