#include "model/formats/pytorch/legacy_stream.h"

#include "model/formats/contract/trailing_bytes.h"
#include "model/formats/pytorch/legacy_file.h"
#include "model/io/error.h"

#include <algorithm>

namespace ckpt::pytorch {
namespace {

/// Most letters are opcodes, so stray text can decode for a while. It has no protocol and no memo.
bool startsWithPickle(const SharedBytes& bytes, std::uint64_t offset, const std::stop_token& stop)
{
    Graph graph;
    const pickle::Pickle trial = pickle::read(graph, bytes, offset, stop);
    if (trial.damage)
        return trial.protocol >= 2 && (trial.damage->code == FindingCode::Truncated || trial.opcodeCount >= 8);
    return trial.protocol >= 2 || trial.usesMemo;
}

} // namespace

LegacyStream::LegacyStream(Graph& graph, const python::Payload& file, const std::stop_token& stop)
{
    std::uint64_t offset = readSave(graph, file, 0, stop);
    while (!damage && offset < file.bytes->size())
        offset = readNext(graph, file, offset, stop);

    objects = m_parts.front().objects;
    objects.damage = m_parts.back().objects.damage;
    if (m_parts.size() > 1 && m_parts.back().objects.root->is(Kind::Unfinished))
        m_parts.pop_back();
    if (isOneSave())
        return;
    objects.root = &graph.collection(Kind::List);
    for (const Part& part : m_parts)
        graph.append(*objects.root, *part.objects.root);
}

std::uint64_t LegacyStream::readSave(Graph& graph, const python::Payload& file, std::uint64_t offset,
                                     const std::stop_token& stop)
{
    const std::size_t firstObject = graph.size();
    LegacyFile save(graph, file, stop, offset);
    const std::string suffix = m_parts.empty() ? "" : " in part " + std::to_string(m_parts.size());
    if (!suffix.empty()) // A key is the address that its storage had, so two saves can use one for different values.
        renameKeys(graph, firstObject, [&](const std::string& key) { return key + suffix; });
    for (auto& [key, stored] : save.storages)
        storages[key + suffix] = std::move(stored);
    m_parts.push_back({std::move(save.objects), true});
    damage = std::move(save.damage);
    return save.end;
}

std::uint64_t LegacyStream::readNext(Graph& graph, const python::Payload& file, std::uint64_t offset,
                                     const std::stop_token& stop)
{
    const ByteRange rest = {offset, file.bytes->size() - offset};
    graph.charge(sizeof(Part) / sizeof(Object));
    try {
        if (LegacyFile::recognises(asText(file.bytes->read({offset, std::min<std::uint64_t>(32, rest.size)}))))
            return readSave(graph, file, offset, stop);
    } catch (const Error& error) {
        if (!error.isDamage())
            throw;
        damage = Finding::from(error);
        return rest.end();
    }
    if (startsWithPickle(file.bytes, offset, stop)) {
        m_parts.push_back({pickle::read(graph, file.bytes, offset, stop), false});
        damage = m_parts.back().objects.damage;
        return m_parts.back().objects.end;
    }
    strayBytes = trailingBytes(offset, rest.end(), "torch.load");
    return rest.end();
}

SharedBytes LegacyStream::assemble() const
{
    auto out = std::make_shared<pickle::Splice>();
    for (const Part& part : m_parts) {
        if (part.isSave)
            out->append(LegacyFile::assemble(SavedObjects::of(part.objects, storages)));
        else
            pickle::write(*out, part.objects);
    }
    return out;
}

} // namespace ckpt::pytorch
