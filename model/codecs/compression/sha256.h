#pragma once

#include "model/io/byte_source.h"

#include <stop_token>
#include <string>

struct evp_md_ctx_st;

namespace ckpt {

/// The SHA-256 of some bytes, taken in as many steps as the caller likes.
class Sha256 {
public:
    /// `bytes` must outlive it.
    explicit Sha256(const ByteSource& bytes);

    /// Takes in up to `most` more bytes, and returns how many there were. Throws once cancelled.
    std::uint64_t advance(std::uint64_t most, const std::stop_token& stop);

    /// Takes in the rest, and gives the digest in lower-case hexadecimal.
    std::string finish(const std::stop_token& stop) &&;

private:
    const ByteSource* m_bytes;
    std::uint64_t m_position = 0;
    std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> m_state;
};

std::string sha256Of(const ByteSource& bytes, const std::stop_token& stop = {});

} // namespace ckpt
