#include "model/codecs/tar/writer.h"

#include "model/codecs/tar/header.h"

namespace ckpt::tar {
namespace {

class MemberSink final : public ByteSink {
public:
    explicit MemberSink(ByteSink& archive) : m_archive(archive), m_start(archive.size()) {}

    std::uint64_t size() const override { return m_archive.size() - m_start; }
    void write(ByteSpan bytes) override { m_archive.write(bytes); }
    void overwrite(std::uint64_t offset, ByteSpan bytes) override { m_archive.overwrite(m_start + offset, bytes); }

private:
    ByteSink& m_archive;
    std::uint64_t m_start;
};

} // namespace

void copyWithNewMember(const ByteSource& file, const Archive::Member& member,
                       const std::function<void(ByteSink&)>& writeContent, ByteSink& sink)
{
    // The member's pax records may state the old size, so they go. Only a long name is needed of them.
    const Header header = Header::at(file, member.range.offset - blockSize);
    sink.copy(file, {0, member.start});
    if (header.name() != member.name) {
        sink.writeText(header.with(Header::longName, member.name.size() + 1) + member.name);
        sink.writeZeros(1 + paddingAfter(member.name.size() + 1));
    }
    const std::uint64_t headerOffset = sink.size();
    sink.writeZeros(blockSize);

    MemberSink content(sink);
    writeContent(content);
    sink.overwrite(headerOffset, asBytes(header.with(header.type(), content.size())));
    sink.writeZeros(paddingAfter(content.size()));

    const std::uint64_t rest = member.range.end() + paddingAfter(member.range.size);
    sink.copy(file, {rest, file.size() - rest});
}

} // namespace ckpt::tar
