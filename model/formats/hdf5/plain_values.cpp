#include "model/formats/hdf5/plain_values.h"

#include "model/codecs/compression/sha256.h"
#include "model/core/text.h"

namespace ckpt::hdf5 {
namespace {

Value described(const std::string& description, std::string_view content)
{
    const ByteSpan bytes = asBytes(content);
    return Value::opaque(description + ", SHA-256 " + sha256Of(*inMemory({bytes.begin(), bytes.end()})));
}

/// A list of lists for an array of several axes.
Value nested(std::span<Value> items, std::span<const std::uint64_t> shape)
{
    if (shape.size() <= 1 || items.empty())
        return Value::ofList({std::move_iterator(items.begin()), std::move_iterator(items.end())});
    const std::size_t step = items.size() / shape.front();
    std::vector<Value> rows;
    rows.reserve(shape.front());
    for (std::size_t row = 0; row < shape.front(); ++row)
        rows.push_back(nested(items.subspan(row * step, step), shape.subspan(1)));
    return Value::ofList(std::move(rows));
}

} // namespace

Value PlainValues::of(const Datum& datum)
{
    Value value = convert(datum);
    if (!datum.stored.empty())
        value.stored = std::make_shared<const std::string>(datum.stored);
    return value;
}

Value PlainValues::convert(const Datum& datum)
{
    std::vector<Value> items;
    items.reserve(datum.items.size());
    for (const Datum& item : datum.items)
        items.push_back(convert(item));
    const std::string& text = datum.value.text;
    switch (datum.kind) {
    case Datum::Kind::Opaque: return described(counted(text.size(), "opaque byte"), text);
    case Datum::Kind::Reference:
        return datum.target == 0 ? Value::none() : Value::opaque("a reference to " + pathOf(datum.target));
    case Datum::Kind::Record: return Value::ofTuple(std::move(items));
    case Datum::Kind::Array: return nested(items, items.size() == elementCount(datum.shape) ? datum.shape : Shape());
    case Datum::Kind::Plain: break;
    }
    return datum.value.kind == Value::Kind::Opaque && !datum.stored.empty() ? described(text, datum.stored)
                                                                            : datum.value;
}

/// A reference may lead to an object that the tree has not reached yet.
std::string PlainValues::pathOf(Address address)
{
    if (m_paths.empty())
        notePathsBelow(m_catalog.objectAt(rootAddress).address, "", 0);
    const auto known = m_paths.find(address);
    if (known == m_paths.end())
        return "an object with no name";
    return known->second.empty() ? "/" : known->second;
}

void PlainValues::notePathsBelow(Address address, const std::string& path, std::size_t depth)
{
    limits::nesting.enforce(depth);
    if (!m_paths.emplace(address, path).second)
        return;
    m_pathBytes.spend(path.size());
    try {
        for (const Link& link : m_catalog.objectAt(address).links) {
            if (link.kind == Link::Kind::Hard)
                notePathsBelow(link.target, path + "/" + link.name, depth + 1);
        }
    } catch (const Error& error) {
        if (!concernsOneObject(error)) // The tree reports such a failure when it gets there.
            throw;
    }
}

} // namespace ckpt::hdf5
