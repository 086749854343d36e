#pragma once

#include "model/formats/jld2/decoder.h"

namespace ckpt::jld2 {

constexpr std::string_view textSignature = "HDF5-based Julia Data Format, version ";

/// Whether these first bytes are a JLD2 file's, closed or not.
bool looksLikeJld2(std::string_view head);

/// All that survives of a file. None of its numeric arrays is read.
class ParsedFile {
public:
    ParsedFile(const SharedBytes& file, const std::stop_token& stop);

    julia::Contents& contents() { return m_contents; }
    const Decoder& decoder() const { return m_decoder; }
    Decoder& decoder() { return m_decoder; }
    const SharedBytes& bytes() const { return m_file; }

    /// The first 512 bytes, up to their padding. Empty if they are lost.
    const std::string& textHeader() const { return m_textHeader; }

    /// Empty if the root group is lost.
    std::optional<Address> rootAddress() const { return m_rootAddress; }

    /// The root group, and the objects that were found without one.
    const std::vector<Address>& topLevel() const { return m_topLevel; }

private:
    struct Superblock {
        std::uint64_t end;
        Address root;
    };

    void readTextHeader();
    std::optional<Superblock> readSuperblock();
    julia::Refs readClosedFile(const Superblock& superblock);
    void readTail(ByteRange tail, julia::Refs& variables);
    void salvage(const std::vector<Address>& found, julia::Refs& variables);

    SharedBytes m_file;
    julia::Contents m_contents;
    Decoder m_decoder;
    std::string m_textHeader;
    std::optional<Address> m_rootAddress;
    std::vector<Address> m_topLevel;
    std::uint64_t m_inventedNames = 0;
};

} // namespace ckpt::jld2
