#include "model/formats/hdf5/catalog.h"

#include "model/core/limits.h"
#include "model/core/text.h"
#include "model/formats/hdf5/superblock.h"
#include "model/io/checked.h"

#include <algorithm>
#include <ranges>

namespace ckpt::hdf5 {
namespace {

/// A worker that crashes or hangs can cost seconds, so after this many the rest of the file is not read.
constexpr int mostWorkerFailures = 3;

/// The elements of a dataset that only the library can find.
class ManagedValues final : public ByteSource {
public:
    ManagedValues(std::shared_ptr<Session> session, const Object& object, std::uint64_t size)
        : m_session(std::move(session)),
          m_values{object.address, size, object.dataset.chunkSize, object.dataset.slabSize}
    {
    }

    std::uint64_t size() const override { return m_values.size; }
    bool seeksCheaply() const override { return false; }

private:
    void readInside(std::uint64_t offset, std::span<std::byte> out) const override
    {
        m_session->read(m_values, offset, out);
    }

    std::shared_ptr<Session> m_session;
    Session::Values m_values;
};

std::optional<Finding> incompleteness(const Superblock& superblock, std::uint64_t size)
{
    // Before version 3 the mark means little: old libraries leave it set, and a flush makes a file whole without it.
    if (superblock.isMarkedOpen && (superblock.version >= 3 || superblock.fileSize < size))
        return Finding{.code = FindingCode::NeverClosed,
                       .message = "The file was never closed: its writer is still running, or was killed."};
    if (superblock.fileSize > size)
        return Finding::cutShort(superblock.fileSize, size);
    return std::nullopt;
}

} // namespace

Catalog::Catalog(Location location, CheckpointBuilder& builder) : m_location(std::move(location)), m_builder(builder)
{
    const ByteSource& file = *m_location.bytes;
    const std::optional<std::uint64_t> offset = Superblock::find(file);
    if (!offset && file.size() >= kibibyte)
        throw Error(ErrorKind::Malformed, "The HDF5 signature is missing.");
    if (!offset || file.size() - *offset < 48)
        throw Error(ErrorKind::Truncated,
                    "The file was cut short: it ends after " + counted(file.size(), "byte") + ", in its HDF5 header.");
    const Superblock superblock = Superblock::read(file, *offset);
    m_checksumsHeaders = superblock.version >= 2;
    builder.addProperty("HDF5 superblock", "version " + std::to_string(superblock.version));

    // Inside a cut archive, reuse the archive's finding, which has the size of the whole file.
    const std::span<const Finding> earlier = builder.draft().findings();
    const auto cut = std::ranges::find(earlier, FindingCode::Truncated, &Finding::code);
    m_incomplete = incompleteness(superblock, file.size());
    if (m_incomplete && cut != earlier.end())
        m_incomplete = *cut;
    if (m_incomplete)
        builder.report(*m_incomplete);
    else if (superblock.fileSize < file.size())
        builder.report({.code = FindingCode::TrailingBytes,
                        .message = "The HDF5 data is whole, and is followed by " +
                                   counted(file.size() - superblock.fileSize, "byte") + " that its loaders ignore."});
    m_session = std::make_shared<Session>(m_location.bytes, std::max(superblock.fileSize, file.size()));
}

Catalog::~Catalog()
{
    m_session->stopWorker();
}

template <typename Result, typename Fetch>
const Result& Catalog::fetchOnce(std::unordered_map<Address, Result>& known, Address address, Fetch fetch)
{
    if (const auto result = known.find(address); result != known.end())
        return result->second;
    if (const auto failure = m_failures.find(address); failure != m_failures.end())
        throw Error(failure->second.kind, failure->second.message);
    if (m_workerFailures >= mostWorkerFailures)
        throw Error(ErrorKind::WorkerFailed, "The HDF5 library failed on this file too often to read the rest.");
    try {
        return known.emplace(address, fetch()).first->second;
    } catch (const Error& error) {
        m_workerFailures += error.kind() == ErrorKind::WorkerFailed ? 1 : 0;
        m_failures[address] = {error.kind(), error.what()};
        throw;
    }
}

Object Catalog::admit(Object object)
{
    std::ranges::stable_sort(object.links, naturalLess, &Link::name);
    std::ranges::stable_sort(object.attributes, naturalLess, &Datum::name);
    // The builder does not see every object: a JLD list of references becomes one value.
    limits::nodes.enforce(m_objects.size());
    m_entries.spend(object.links.size() + object.attributes.size());
    for (const Datum& attribute : object.attributes)
        m_decoded.spend(attribute.weight());
    for (const Link& link : std::views::reverse(object.links)) {
        if (link.kind == Link::Kind::Hard)
            m_ahead.push_back(link.target);
    }
    return object;
}

/// A round trip to the worker costs more than an object, so those that will be wanted soon come together.
void Catalog::describeAhead()
{
    constexpr std::size_t mostAtOnce = 256;
    std::vector<Address> addresses;
    for (; !m_ahead.empty() && addresses.size() < mostAtOnce; m_ahead.pop_back()) {
        if (!m_objects.contains(m_ahead.back()) && !m_failures.contains(m_ahead.back()))
            addresses.push_back(m_ahead.back());
    }
    if (addresses.empty())
        return;
    std::vector<Object> objects;
    try {
        objects = m_session->describeMany(std::move(addresses), m_builder.stopToken());
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::WorkerFailed)
            throw;
        m_looksAhead = false; // One at a time shows which of them is to blame.
    }
    for (Object& object : objects) {
        if (const Address address = object.address; !m_objects.contains(address))
            m_objects.emplace(address, admit(std::move(object)));
    }
}

const Object& Catalog::objectAt(Address address)
{
    if (m_looksAhead && m_workerFailures == 0 && !m_objects.contains(address))
        describeAhead();
    return fetchOnce(m_objects, address, [&] { return admit(m_session->describe(address, m_builder.stopToken())); });
}

const Datum& Catalog::elementsAt(Address address)
{
    return fetchOnce(m_elements, address, [&] {
        Datum datum = m_session->decode(address, m_builder.stopToken());
        m_decoded.spend(datum.weight());
        return datum;
    });
}

bool Catalog::canDecode(const Object& object)
{
    if (object.kind != Object::Kind::Dataset || object.dataset.layout == Dataset::Layout::External ||
        !object.dataset.dependency.empty())
        return false;
    try {
        elementsAt(object.address);
        return true;
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::Unsupported)
            throw;
        return false;
    }
}

Finding Catalog::findingFor(const Error& error) const
{
    if (m_checksumsHeaders && error.what() == unknownVersion) // It passed its checksum, so this is no damage.
        return {.code = FindingCode::UnsupportedTensor,
                .message = "These entries are in a newer HDF5 format than the installed HDF5 library reads.",
                .remedy =
                    "Save the file again without libver=\"latest\", or build Checkpoint Browser with a newer HDF5."};
    if (error.kind() == ErrorKind::Unsupported)
        return {.code = FindingCode::UnsupportedTensor, .message = error.what()};
    const bool isExplained =
        m_incomplete && (error.kind() == ErrorKind::Truncated || m_incomplete->code == FindingCode::NeverClosed);
    return isExplained ? *m_incomplete : Finding::from(error);
}

std::optional<Finding> Catalog::findingIfUnreadable(const Object& object, std::uint64_t size)
{
    const Dataset& dataset = object.dataset;
    if (!object.failures.empty())
        return findingFor(Error(object.failures.front().kind, object.failures.front().message));
    if (dataset.layout == Dataset::Layout::External)
        return Finding{.code = FindingCode::UnsupportedTensor,
                       .message = "The values are stored outside the dataset, in " + printable(dataset.dependency) +
                                  ". Such references are shown and never followed."};
    if (!dataset.dependency.empty())
        return Finding{.code = FindingCode::UnsupportedTensor,
                       .message = "The values need the HDF5 filter " + printable(dataset.dependency) +
                                  ", which is not built into the HDF5 library.",
                       .remedy = "Save the file again with gzip, or with no compression."};
    if (dataset.layout == Dataset::Layout::Contiguous) {
        if (dataset.storedSize == size && (m_incomplete || m_location.bytes->contains({dataset.offset, size})))
            return std::nullopt;
        return Finding{.code = FindingCode::BadOffsets, .message = "The place of the values does not fit their shape."};
    }

    // Elements that were never written read as a fill value, so a few bytes can claim any number of them.
    if (size / limits::expansion.most <= std::min(dataset.storedSize, m_location.bytes->size()))
        return std::nullopt;
    const std::uint64_t elements = elementCount(dataset.shape);
    if (elements > limits::impliedElements.most - m_impliedElements)
        return Finding{.code = FindingCode::UnsupportedTensor,
                       .message = "The dataset claims more than " + groupDigits(limits::impliedElements.most) +
                                  " elements that were never written."};
    m_impliedElements += elements;
    return std::nullopt;
}

Storage Catalog::storageOf(const Object& object, std::uint64_t size) const
{
    const Dataset& dataset = object.dataset;
    Storage storage = {.size = size, .byteOrder = dataset.isBigEndian ? std::endian::big : std::endian::little};
    if (dataset.layout != Dataset::Layout::Contiguous) {
        storage.bytes = std::make_shared<ManagedValues>(m_session, object, size);
        return storage;
    }
    storage.bytes = slice(m_location.bytes, {dataset.offset, size});
    checkedAdd(checkedAdd(m_location.offset.value_or(0), dataset.offset), size);
    if (m_location.offset)
        storage.extent = Extent{.range = {*m_location.offset + dataset.offset, size}};
    return storage;
}

NodeId Catalog::addTensor(NodeId parent, Segment name, const Object& object, TensorView view)
{
    const Dataset& dataset = object.dataset;
    const std::uint64_t size = checkedMultiply(elementCount(view.shape), dataset.elementSize);
    std::optional<Finding> unreadable = findingIfUnreadable(object, size);
    Storage storage = unreadable ? Storage{.size = size} : storageOf(object, size);
    if (!unreadable && !storage.isWhole())
        unreadable = m_incomplete;
    view.storage = m_builder.addStorage(std::move(storage));

    const std::string foreignDType = view.dtype == DType::Unknown ? dataset.typeClass : "";
    const TensorId id = m_builder.addTensor({.view = std::move(view), .foreignDType = foreignDType});
    const NodeId node = m_builder.addName(parent, std::move(name), id);
    if (unreadable)
        m_builder.report(std::move(*unreadable), id);
    m_nodes.emplace(object.address, node);
    m_checksumsAllValues &= dataset.isChecksummed || size == 0;
    return node;
}

void Catalog::addUnfollowed(NodeId parent, const Link& link)
{
    const NodeId node = m_builder.addValue(parent, Segment::key(link.name), Value::opaque("link to " + link.path));
    if (link.kind == Link::Kind::External)
        m_builder.report({.code = FindingCode::ExternalData,
                          .message = "The file links to other files. They were not opened, and are not checked.",
                          .remedy = "Open each of them on its own.",
                          .node = node});
}

void Catalog::addUnreadable(NodeId parent, const Segment& name, Address address, const Error& error)
{
    if (!concernsOneObject(error))
        throw error;
    Finding finding = findingFor(error);
    finding.node = nodeOf(address);
    if (finding.node)
        m_builder.report(std::move(finding));
    else
        m_nodes.emplace(address, m_builder.addName(parent, name, m_builder.addLost(std::move(finding))));
}

void Catalog::remember(const Object& object, NodeId node)
{
    m_nodes.emplace(object.address, node);
    for (const Failure& failure : object.failures) {
        Finding finding = findingFor(Error(failure.kind, failure.message));
        finding.node = node;
        m_builder.report(std::move(finding));
    }
}

std::optional<NodeId> Catalog::nodeOf(Address address) const
{
    const auto node = m_nodes.find(address);
    return node == m_nodes.end() ? std::nullopt : std::optional(node->second);
}

bool concernsOneObject(const Error& error)
{
    return error.isDamage() || error.kind() == ErrorKind::WorkerFailed || error.kind() == ErrorKind::Unsupported;
}

const Datum* attributeOf(const Object& object, std::string_view name)
{
    const auto attribute = std::ranges::find(object.attributes, name, &Datum::name);
    return attribute == object.attributes.end() ? nullptr : &*attribute;
}

std::string_view textAttributeOf(const Object& object, std::string_view name)
{
    const Datum* attribute = attributeOf(object, name);
    return attribute && attribute->value.kind == Value::Kind::Text ? std::string_view(attribute->value.text) : "";
}

} // namespace ckpt::hdf5
