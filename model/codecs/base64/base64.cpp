#include "model/codecs/base64/base64.h"

#include "model/core/limits.h"
#include "model/io/error.h"

#include <openssl/evp.h>

#include <optional>

namespace ckpt {
namespace {

/// OpenSSL's two directions have one signature. Empty if the input is not valid.
std::optional<std::string> convertBlock(decltype(EVP_EncodeBlock)* convert, std::string_view input, std::size_t room)
{
    limits::headerBytes.enforce(input.size());
    std::string output(room, '\0');
    const int size = convert(reinterpret_cast<unsigned char*>(output.data()),
                             reinterpret_cast<const unsigned char*>(input.data()), static_cast<int>(input.size()));
    if (size < 0)
        return std::nullopt;
    output.resize(size);
    return output;
}

} // namespace

std::string toBase64(std::string_view bytes)
{
    return convertBlock(EVP_EncodeBlock, bytes, bytes.size() / 3 * 4 + 5).value_or("");
}

std::string fromBase64(std::string_view text)
{
    std::optional<std::string> bytes = convertBlock(EVP_DecodeBlock, text, text.size());
    const std::size_t padding = text.size() - (text.find_last_not_of('=') + 1); // OpenSSL decodes it as zeros.
    if (!bytes || padding > bytes->size())
        throw Error(ErrorKind::Malformed, "A text that should be base64 is not.");
    bytes->resize(bytes->size() - padding);
    return std::move(*bytes);
}

} // namespace ckpt
