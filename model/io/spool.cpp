#include "model/io/spool.h"

#include "model/io/error.h"

namespace ckpt {

Spool::Spool()
{
    const std::string folder = native::temporaryFolder();
    const std::string name = "a temporary file in " + folder + " (TMPDIR chooses the folder)";
    m_file = native::createScratchFile(folder);
    if (!m_file)
        throwSystemError("Cannot create " + name);
    m_sink.emplace(m_file, name);
}

std::uint64_t Spool::append(const ByteSource& source)
{
    const std::scoped_lock lock(m_mutex);
    const std::uint64_t start = m_sink->size();
    m_sink->copy(source);
    m_sink->flush();
    m_size = m_sink->size();
    return start;
}

void Spool::readInside(std::uint64_t offset, std::span<std::byte> out) const
{
    if (native::readAt(*m_file, offset, out) != out.size())
        throwSystemError("Cannot read a temporary file");
}

SharedBytes spooled(const ByteSource& source)
{
    auto spool = std::make_shared<Spool>();
    spool->append(source);
    return spool;
}

} // namespace ckpt
