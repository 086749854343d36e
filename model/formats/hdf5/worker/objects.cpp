#include "model/formats/hdf5/worker/objects.h"

#include "model/core/limits.h"
#include "model/formats/hdf5/worker/chunks.h"
#include "model/formats/hdf5/worker/driver.h"
#include "model/formats/hdf5/worker/stored.h"
#include "model/io/checked.h"

#include <array>

namespace ckpt::hdf5 {
namespace {

using Name = std::array<char, 1024>;

/// An object's attributes are sent in one answer, which must fit in the worker's memory.
constexpr Limit attributeValues = {"values in the attributes of one HDF5 object", 1'000'000};

/// Damage in one attribute or link leaves the rest of the object readable.
template <typename Step>
void attempt(Object& object, Step step)
{
    noteProgress();
    try {
        step();
    } catch (const Error& error) {
        if (!error.isDamage())
            throw;
        object.failures.push_back({error.kind(), error.what()});
    }
}

Datum readAttribute(hid_t owner, const std::string& name)
{
    const Id attribute(H5Aopen(owner, name.c_str(), H5P_DEFAULT));
    const Id space(H5Aget_space(attribute));
    const Id type(H5Aget_type(attribute));
    const auto read = [&](hid_t memoryType, void* out) { return H5Aread(attribute, memoryType, out); };
    Datum datum;
    try {
        if (H5Sget_simple_extent_type(space) != H5S_NULL)
            datum = decode(type, space, read);
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::Unsupported)
            throw;
        datum.value = Value::opaque("a large attribute");
    }
    datum.name = name;
    datum.stored = store(name, type, space, read);
    return datum;
}

void readAttributes(hid_t owner, Object& object)
{
    std::vector<std::string> names;
    const auto collect = [](hid_t /*owner*/, const char* name, const H5A_info_t* /*info*/, void* list) -> herr_t {
        std::vector<std::string>& found = *static_cast<std::vector<std::string>*>(list);
        found.emplace_back(name);
        noteProgress();
        return found.size() > attributeValues.most ? 1 : 0;
    };
    attempt(object, [&] { check(H5Aiterate2(owner, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, collect, &names)); });
    attributeValues.enforce(names.size());
    object.attributes.reserve(names.size());
    Budget values(attributeValues);
    for (const std::string& name : names)
        attempt(object, [&] { values.spend(object.attributes.emplace_back(readAttribute(owner, name)).weight()); });
}

void readSymbolicLink(hid_t group, Link& link)
{
    H5L_info_t info = {};
    check(H5Lget_info(group, link.name.c_str(), &info, H5P_DEFAULT));
    std::string value(info.u.val_size + 1, '\0');
    check(H5Lget_val(group, link.name.c_str(), value.data(), info.u.val_size, H5P_DEFAULT));

    const char* file = nullptr;
    const char* path = nullptr;
    H5O_info_t target = {};
    if (info.type == H5L_TYPE_SOFT) {
        link.path = value.substr(0, value.find('\0'));
        if (H5Oget_info_by_name2(group, link.name.c_str(), &target, H5O_INFO_BASIC, H5P_DEFAULT) >= 0) {
            link.kind = Link::Kind::Soft;
            link.target = target.addr;
        }
    } else if (H5Lunpack_elink_val(value.data(), info.u.val_size, nullptr, &file, &path) >= 0) {
        link.kind = Link::Kind::External;
        link.path = std::string(file) + ":" + path;
    }
}

void readLinks(hid_t group, Object& object)
{
    const auto collect = [](hid_t /*group*/, const char* name, const H5L_info_t* info, void* list) -> herr_t {
        std::vector<Link>& links = *static_cast<std::vector<Link>*>(list);
        links.push_back(info->type == H5L_TYPE_HARD ? Link{Link::Kind::Hard, name, info->u.address}
                                                    : Link{Link::Kind::Dangling, name});
        noteProgress();
        return links.size() > limits::nodes.most ? 1 : 0;
    };
    // The count comes far quicker than the links. Damage that hides it shows again when they are listed.
    if (H5G_info_t listed = {}; H5Gget_info(group, &listed) >= 0)
        limits::nodes.enforce(listed.nlinks);
    attempt(object, [&] { check(H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, collect, &object.links)); });
    limits::nodes.enforce(object.links.size());
    for (Link& link : object.links) {
        if (link.kind != Link::Kind::Hard)
            attempt(object, [&] { readSymbolicLink(group, link); });
    }
}

void describeFilters(hid_t creation, Dataset& dataset)
{
    const auto count = static_cast<unsigned>(check(H5Pget_nfilters(creation)));
    for (unsigned i = 0; i < count; ++i) {
        Name name = {};
        const H5Z_filter_t filter =
            check(H5Pget_filter2(creation, i, nullptr, nullptr, nullptr, name.size() - 1, name.data(), nullptr));
        dataset.isChecksummed |= filter == H5Z_FILTER_FLETCHER32 || filter == H5Z_FILTER_DEFLATE;
        if (H5Zfilter_avail(filter) > 0)
            continue;
        const std::string_view words = name.data(); // Plugins add a web address after a semicolon.
        dataset.dependency = std::to_string(filter);
        if (!words.empty())
            dataset.dependency += " (" + std::string(words.substr(0, words.find(';'))) + ")";
    }
}

/// Filters can be stacked, so the bound of one compressor says nothing. Chunks that were never written do not count.
void limitExpansion(hid_t id, const Dataset& dataset)
{
    // Counting the chunks walks their index, and none can expand by more than its size.
    if (dataset.storedSize == 0 || dataset.chunkSize <= limits::expansion.most)
        return;
    hsize_t chunks = 0;
    check(H5Dget_num_chunks(id, Id(H5Dget_space(id)), &chunks));
    limits::expansion.enforce(checkedMultiply(chunks, dataset.chunkSize) / dataset.storedSize);
}

/// The usual dataset lies in one piece. To learn that from its list of properties would double the time that it takes.
bool describeContiguous(hid_t id, Dataset& dataset)
{
    const haddr_t offset = H5Dget_offset(id);
    const std::uint64_t size = offset == HADDR_UNDEF ? 0 : H5Dget_storage_size(id);
    if (size == 0)
        return false;
    dataset.layout = Dataset::Layout::Contiguous;
    dataset.offset = offset;
    dataset.storedSize = size;
    return true;
}

void describeStorage(hid_t id, Dataset& dataset)
{
    if (describeContiguous(id, dataset))
        return;
    const Id creation(H5Dget_create_plist(id));
    const H5D_layout_t layout = check(H5Pget_layout(creation));
    if (layout == H5D_VIRTUAL || H5Pget_external_count(creation) > 0) {
        Name file = {};
        if (layout == H5D_VIRTUAL)
            H5Pget_virtual_filename(creation, 0, file.data(), file.size() - 1);
        else
            H5Pget_external(creation, 0, file.size() - 1, file.data(), nullptr, nullptr);
        dataset.layout = Dataset::Layout::External;
        dataset.dependency = file.data();
        return;
    }

    describeFilters(creation, dataset);
    if (layout == H5D_CHUNKED) {
        const ChunkGrid grid(id);
        dataset.chunkSize = grid.chunkSize();
        dataset.slabSize = grid.slabSize();
    }
    dataset.storedSize = H5Dget_storage_size(id);
    if (dataset.storedSize == 0 && H5Eget_num(H5E_DEFAULT) > 0)
        throwLibraryError(); // The index of the chunks is damaged.
    if (layout == H5D_CHUNKED && dataset.dependency.empty())
        limitExpansion(id, dataset);
    if (layout == H5D_CONTIGUOUS && dataset.storedSize > 0) {
        dataset.layout = Dataset::Layout::Contiguous; // Its address is damaged, which the catalog reports.
        dataset.offset = HADDR_UNDEF;
    }
}

void describeDataset(hid_t id, Object& object)
{
    Dataset& dataset = object.dataset;
    const Id space(H5Dget_space(id));
    dataset.shape = shapeOf(space);
    if (H5Sget_simple_extent_type(space) != H5S_NULL)
        dataset.space = dataset.shape.empty() ? Dataset::Space::Scalar : Dataset::Space::Array;
    describeType(Id(H5Dget_type(id)), dataset);
    attempt(object, [&] { describeStorage(id, dataset); });
}

} // namespace

Object describeObject(hid_t file, Address address)
{
    const Id id(address == rootAddress ? H5Oopen(file, "/", H5P_DEFAULT) : H5Oopen_by_addr(file, address));
    H5O_info_t info = {};
    check(H5Oget_info2(id, &info, H5O_INFO_BASIC));

    Object object = {.kind = Object::Kind::Datatype, .address = info.addr};
    if (info.type == H5O_TYPE_GROUP) {
        object.kind = Object::Kind::Group;
        readLinks(id, object);
    } else if (info.type == H5O_TYPE_DATASET) {
        object.kind = Object::Kind::Dataset;
        describeDataset(id, object);
    }
    readAttributes(id, object);
    return object;
}

std::vector<Object> describeObjects(hid_t file, std::span<const Address> addresses)
{
    constexpr std::uint64_t mostEntries = 10'000;
    std::vector<Object> objects;
    std::uint64_t entries = 0;
    for (std::size_t i = 0; i < addresses.size() && entries < mostEntries; ++i) {
        try {
            ranPastTheCut(); // Clears what the one before left.
            const Object& object = objects.emplace_back(describeObject(file, addresses[i]));
            entries += object.links.size();
            for (const Datum& attribute : object.attributes)
                entries += attribute.weight();
        } catch (const Error&) {
            continue; // It will be asked for alone, and then gets its own answer.
        }
    }
    return objects;
}

} // namespace ckpt::hdf5
