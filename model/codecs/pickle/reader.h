#pragma once

#include "model/codecs/pickle/graph.h"
#include "model/core/finding.h"

#include <bitset>
#include <stop_token>

namespace ckpt::pickle {

/// One pickle, from its first opcode to its STOP.
struct Pickle {
    Object* root = nullptr;
    int protocol = 0;               ///< 0 also stands for 1, since neither has a PROTO opcode.
    std::vector<Object*> effects{}; ///< Calls that are made for their effect, and belong to no object.

    std::uint64_t end = 0;         ///< The offset after its last byte.
    std::uint64_t opcodeCount = 0; ///< Of those that were valid.
    std::bitset<256> opcodes{};    ///< Those that it uses.
    bool usesMemo = false;
    bool sharesMemo = false;         ///< With the pickles before it, as when one `Pickler` dumps several times.
    std::optional<Finding> damage{}; ///< If set, `root` is what could be salvaged. Its offsets are the source's.

    /// Where joblib's arrays interrupt the opcodes, in order. One that was not read to its end reaches past the source.
    std::vector<ByteRange> interruptions{};
};

/// Decodes the pickle at `offset`, of any protocol, into `graph`. Nothing is imported or called, and long literals
/// are not loaded. Damage does not throw.
Pickle read(Graph& graph, const SharedBytes& source, std::uint64_t offset = 0, const std::stop_token& stop = {});

/// Each call of `pickle.dump` on an open file adds one. The first that is damaged is the last. Bytes after the last
/// that are no pickle, and that `pickle.load` never gets to, are left alone. It makes `graph`.
///
/// Unlike `read`, it takes joblib's arrays as `joblib.load` does.
std::deque<Pickle> readAll(std::unique_ptr<Graph>& graph, const SharedBytes& source, const std::stop_token& stop = {});

} // namespace ckpt::pickle
