#include "model/codecs/compression/sha256.h"

#include "model/io/error.h"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>

namespace ckpt {
namespace {

void require(bool succeeded)
{
    if (!succeeded)
        throw Error(ErrorKind::System, "OpenSSL cannot compute a SHA-256.");
}

} // namespace

Sha256::Sha256(const ByteSource& bytes) : m_bytes(&bytes), m_state(EVP_MD_CTX_new(), EVP_MD_CTX_free)
{
    require(m_state && EVP_DigestInit_ex(m_state.get(), EVP_sha256(), nullptr));
}

std::uint64_t Sha256::advance(std::uint64_t most, const std::stop_token& stop)
{
    const std::uint64_t count = std::min(most, m_bytes->size() - m_position);
    Bytes block(std::min(count, m_bytes->preferredReadSize()));
    for (const std::uint64_t end = m_position + count; m_position < end; m_position += block.size()) {
        throwIfCancelled(stop);
        block.resize(std::min<std::uint64_t>(block.size(), end - m_position));
        m_bytes->read(m_position, block);
        require(EVP_DigestUpdate(m_state.get(), block.data(), block.size()));
    }
    return count;
}

std::string Sha256::finish(const std::stop_token& stop) &&
{
    advance(m_bytes->size(), stop);
    std::array<unsigned char, 32> digest{};
    require(EVP_DigestFinal_ex(m_state.get(), digest.data(), nullptr));
    return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::string sha256Of(const ByteSource& bytes, const std::stop_token& stop)
{
    return Sha256(bytes).finish(stop);
}

} // namespace ckpt
