#pragma once

#include "model/codecs/zip/entry.h"
#include "model/io/cursor.h"

/// The fixed parts of the format, under the names that PKWARE's APPNOTE gives them.
namespace ckpt::zip {

constexpr std::string_view localHeaderSignature = "PK\3\4";
constexpr std::string_view dataDescriptorSignature = "PK\7\10";
constexpr std::string_view centralHeaderSignature = "PK\1\2";
constexpr std::string_view endRecordSignature = "PK\5\6";
constexpr std::string_view zip64EndRecordSignature = "PK\6\6";
constexpr std::string_view zip64LocatorSignature = "PK\6\7";
constexpr std::uint64_t signatureSize = 4;

constexpr std::uint64_t localHeaderSize = 30;
constexpr std::uint64_t centralHeaderSize = 46;
constexpr std::uint64_t endRecordSize = 22;
constexpr std::uint64_t zip64EndRecordSize = 56;
constexpr std::uint64_t zip64LocatorSize = 20;

constexpr std::uint16_t encryptedFlag = 1;
constexpr std::uint16_t dataDescriptorFlag = 1 << 3;
constexpr std::uint16_t patchFlag = 1 << 5;
constexpr std::uint16_t strongEncryptionFlag = 1 << 6;
constexpr std::uint16_t utf8Flag = 1 << 11;
constexpr std::uint16_t maskedHeaderFlag = 1 << 13;

constexpr std::uint16_t zip64FieldId = 1;

/// In a 32-bit field, this says that the real number is in the zip64 extra field.
constexpr std::uint64_t zip64Marker = 0xFFFF'FFFF;

struct LocalHeader {
    Entry entry;
    bool hasDescriptor = false; ///< The CRC and the sizes follow the data instead.
};

struct CentralHeader {
    Entry entry; ///< Without the data's offset.
    std::uint8_t versionNeeded = 0;
    std::uint16_t flags = 0;
    std::uint16_t disk = 0;
    bool hasFolderAttribute = false;
};

/// Each reads at the cursor, and throws if the header is not there.
LocalHeader readLocalHeader(Cursor& cursor);
CentralHeader readCentralHeader(Cursor& cursor);

/// A local header, whatever stands in place of its signature.
LocalHeader readLocalFields(Cursor& cursor);

/// Whether `bytes` has `signature` at `offset`, which may lie anywhere.
bool hasSignature(const ByteSource& bytes, std::uint64_t offset, std::string_view signature);

} // namespace ckpt::zip
