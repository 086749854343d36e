#include "model/formats/hdf5/worker/skeleton.h"

#include "model/formats/hdf5/worker/driver.h"
#include "model/formats/hdf5/worker/stored.h"
#include "model/io/byte_sink.h"

namespace ckpt::hdf5 {
namespace {

Id withUtf8Names(hid_t propertyClass)
{
    Id properties(H5Pcreate(propertyClass));
    check(H5Pset_char_encoding(properties, H5T_CSET_UTF8));
    return properties;
}

/// Turns timestamps off, so that the same content gives the same bytes.
Id withoutTimes(hid_t propertyClass)
{
    Id properties(H5Pcreate(propertyClass));
    check(H5Pset_obj_track_times(properties, false));
    return properties;
}

Id textType()
{
    Id type(H5Tcopy(H5T_C_S1));
    check(H5Tset_size(type, H5T_VARIABLE));
    check(H5Tset_cset(type, H5T_CSET_UTF8));
    return type;
}

void writeAttribute(hid_t owner, const Datum& datum)
{
    const auto create = [&](hid_t type, hid_t space) {
        return Id(H5Acreate2(owner, datum.name.c_str(), type, space, withUtf8Names(H5P_ATTRIBUTE_CREATE), H5P_DEFAULT));
    };
    noteProgress();
    if (!datum.stored.empty()) {
        const Restored restored(datum.stored);
        const Id attribute = create(restored.type(), restored.space());
        if (!restored.elements().empty())
            check(H5Awrite(attribute, restored.type(), restored.elements().data()));
        return;
    }

    const bool isArray = datum.kind == Datum::Kind::Array;
    if (!isArray && datum.value.kind == Value::Kind::None) {
        create(typeOf(DType::Float32), Id(H5Screate(H5S_NULL))); // h5py calls it Empty.
        return;
    }

    const std::span<const Datum> items = isArray ? std::span(datum.items) : std::span(&datum, 1);
    const Value first = items.empty() ? Value::ofReal(0) : items.front().value;

    MemorySink elements;
    for (const Datum& item : items) {
        if (first.kind == Value::Kind::Text)
            elements.writeNumber<const char*>(item.value.text.c_str());
        else if (first.kind == Value::Kind::Real)
            elements.writeNumber<double>(item.value.real);
        else
            elements.write(std::as_bytes(std::span(&item.value.integer, 1)).first(sizeOf(first.dtype)));
    }

    const Id type = first.kind == Value::Kind::Text ? textType() : typeOf(first.dtype);
    const Id attribute = create(type, spaceOf(isArray ? Shape{items.size()} : Shape{}));
    if (!items.empty())
        check(H5Awrite(attribute, first.kind == Value::Kind::Real ? H5T_NATIVE_DOUBLE : type, elements.bytes().data()));
}

Id elementTypeOf(const Dataset& dataset)
{
    return dataset.typeClass == "opaque" ? Id(H5Tcreate(H5T_OPAQUE, sizeOf(dataset.dtype))) : typeOf(dataset.dtype);
}

class SkeletonBuilder {
public:
    explicit SkeletonBuilder(const std::vector<Object>& objects)
        : m_objects(objects), m_addresses(objects.size()), m_offsets(objects.size())
    {
        check(H5Pset_alloc_time(m_datasetCreation, H5D_ALLOC_TIME_EARLY));
        check(H5Pset_fill_time(m_datasetCreation, H5D_FILL_TIME_NEVER));
    }

    std::vector<std::uint64_t> build(hid_t file) &&
    {
        fill(Id(H5Gopen2(file, "/", H5P_DEFAULT)), 0);
        return std::move(m_offsets);
    }

private:
    void fill(hid_t id, std::size_t position)
    {
        noteProgress();
        H5O_info_t info = {};
        check(H5Oget_info2(id, &info, H5O_INFO_BASIC));
        m_addresses[position] = info.addr;
        for (const Datum& attribute : m_objects[position].attributes)
            writeAttribute(id, attribute);
        for (const Link& link : m_objects[position].links)
            add(id, link);
    }

    void add(hid_t group, const Link& link)
    {
        const char* const name = link.name.c_str();
        const Object& object = m_objects.at(link.target);
        if (const Address earlier = m_addresses[link.target]; earlier != 0) {
            check(H5Olink(Id(H5Oopen_by_addr(group, earlier)), group, name, m_linkCreation, H5P_DEFAULT));
        } else if (object.kind == Object::Kind::Group) {
            fill(Id(H5Gcreate2(group, name, m_linkCreation, m_groupCreation, H5P_DEFAULT)), link.target);
        } else if (!object.dataset.stored.empty()) {
            fill(addStored(group, name, Restored(object.dataset.stored)), link.target);
        } else {
            const Id dataset(H5Dcreate2(group, name, elementTypeOf(object.dataset), spaceOf(object.dataset.shape),
                                        m_linkCreation, m_datasetCreation, H5P_DEFAULT));
            m_offsets[link.target] = H5Dget_offset(dataset);
            fill(dataset, link.target);
        }
    }

    Id addStored(hid_t group, const char* name, const Restored& restored) const
    {
        // A shape that may grow would need chunks.
        const bool isNull = H5Sget_simple_extent_type(restored.space()) == H5S_NULL;
        const Id space = isNull ? Id(H5Screate(H5S_NULL)) : spaceOf(shapeOf(restored.space()));
        Id dataset(H5Dcreate2(group, name, restored.type(), space, m_linkCreation, withoutTimes(H5P_DATASET_CREATE),
                              H5P_DEFAULT));
        if (!restored.elements().empty())
            check(H5Dwrite(dataset, restored.type(), H5S_ALL, H5S_ALL, H5P_DEFAULT, restored.elements().data()));
        return dataset;
    }

    const std::vector<Object>& m_objects;
    std::vector<Address> m_addresses;
    std::vector<std::uint64_t> m_offsets;
    Id m_linkCreation = withUtf8Names(H5P_LINK_CREATE);
    Id m_groupCreation = withoutTimes(H5P_GROUP_CREATE);
    Id m_datasetCreation = withoutTimes(H5P_DATASET_CREATE);
};

} // namespace

Skeleton layOut(const std::vector<Object>& objects)
{
    std::vector<std::uint64_t> offsets = SkeletonBuilder(objects).build(createSparseFile());
    Skeleton skeleton = takeSparseFile();
    skeleton.offsets = std::move(offsets);
    return skeleton;
}

} // namespace ckpt::hdf5
