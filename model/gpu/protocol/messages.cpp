#include "model/gpu/protocol/messages.h"

#include "model/io/byte_sink.h"
#include "model/io/cursor.h"

namespace ckpt::gpu {
namespace {

enum class Tag : std::uint8_t { Answer, Failure };

constexpr std::uint64_t unknown = UINT64_MAX;

} // namespace

Bytes encode(const Answer& answer)
{
    const Device& device = answer.device;
    MemorySink sink;
    sink.writeNumber<Tag>(Tag::Answer);
    sink.writeNumber<std::uint64_t>(answer.number);
    for (const int number : {device.index, device.major, device.minor})
        sink.writeNumber<std::int32_t>(number);
    sink.writeNumber<std::uint64_t>(device.totalBytes);
    sink.writeNumber<std::uint64_t>(device.freeBytes.value_or(unknown));
    sink.writeText(device.name + '\0' + device.trouble + '\0');
    return sink.take();
}

Bytes encode(const Failure& failure)
{
    MemorySink sink;
    sink.writeNumber<Tag>(Tag::Failure);
    sink.writeNumber<Problem>(failure.problem());
    sink.writeText(failure.what());
    return sink.take();
}

Answer decodeAnswer(ByteSpan message)
{
    Cursor cursor(message);
    if (cursor.read<Tag>() == Tag::Failure) {
        const auto problem = cursor.read<Problem>();
        throw Failure(problem, cursor.readText(cursor.remaining()));
    }
    Answer answer = {cursor.read<std::uint64_t>()};
    Device& device = answer.device;
    for (int* number : {&device.index, &device.major, &device.minor})
        *number = cursor.read<std::int32_t>();
    device.totalBytes = cursor.read<std::uint64_t>();
    device.freeBytes = cursor.read<std::uint64_t>();
    device.name = cursor.readUntil('\0');
    device.trouble = cursor.readUntil('\0');
    if (device.freeBytes == unknown)
        device.freeBytes.reset();
    return answer;
}

} // namespace ckpt::gpu
