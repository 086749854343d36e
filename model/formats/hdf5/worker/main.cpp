#include "model/formats/hdf5/protocol/wire.h"
#include "model/formats/hdf5/worker/driver.h"
#include "model/formats/hdf5/worker/elements.h"
#include "model/formats/hdf5/worker/objects.h"
#include "model/formats/hdf5/worker/skeleton.h"
#include "model/io/child_process.h"

#include <sys/time.h>

#include <cstdio>
#include <cstdlib>

namespace ckpt::hdf5 {
namespace {

class Worker {
public:
    explicit Worker(std::uint64_t fileSize) : m_fileSize(fileSize) {}

    /// Until the parent goes.
    [[noreturn]] void serve()
    {
        startLibrary([this] { send({}, Reply::StillWorking); });
        while (true) {
            const auto request = unpack<Request>(receive());
            m_stallSeconds = static_cast<time_t>(request.stallSeconds);
            restartTimer();
            try {
                ranPastTheCut();
                send(answer(request), Reply::Answer);
            } catch (const Error& error) {
                send(pack(Failure{error.kind(), error.what()}), Reply::Failure);
            }
        }
    }

private:
    Bytes receive()
    {
        std::optional<Bytes> message = m_channel.receive();
        if (!message)
            std::_Exit(EXIT_SUCCESS);
        return std::move(*message);
    }

    void send(Bytes message, Reply reply)
    {
        message.push_back(static_cast<std::byte>(reply));
        m_channel.send(message);
        restartTimer();
    }

    /// It counts only our own processor time, so a slow disk or a busy machine does not run it down.
    void restartTimer() const
    {
        const itimerval timer = {.it_interval = {}, .it_value = {.tv_sec = m_stallSeconds, .tv_usec = 0}};
        ::setitimer(ITIMER_VIRTUAL, &timer, nullptr);
    }

    Bytes fetch(ByteRange range)
    {
        constexpr std::uint64_t largestPiece = 16 * mebibyte;
        Bytes bytes;
        while (bytes.size() < range.size) {
            const ByteRange piece = {range.offset + bytes.size(), std::min(range.size - bytes.size(), largestPiece)};
            send(pack(piece), Reply::BytesWanted);
            const Bytes received = receive();
            bytes.insert(bytes.end(), received.begin(), received.end());
            if (received.size() < piece.size)
                break;
        }
        return bytes;
    }

    hid_t file()
    {
        if (!m_file)
            m_file = openFetchedFile(m_fileSize, [this](ByteRange range) { return fetch(range); });
        return *m_file;
    }

    Bytes answer(const Request& request)
    {
        switch (request.kind) {
        case Request::Kind::Describe: return pack(describeObject(file(), request.address));
        case Request::Kind::Decode: return pack(decodeDataset(file(), request.address));
        case Request::Kind::Read: return m_datasets.open(file(), request.address).read(request.range);
        case Request::Kind::LayOut: break;
        }
        return pack(layOut(request.objects));
    }

    Channel m_channel = Channel::toParent();
    std::uint64_t m_fileSize;
    time_t m_stallSeconds = 0;
    std::optional<Id> m_file;
    RecentDatasets m_datasets;
};

} // namespace
} // namespace ckpt::hdf5

/// Arguments: the size that the file should have, and the memory that the worker may use.
int main(int argc, char** argv)
{
    try {
        if (argc == 3) {
            ckpt::limitOwnMemory(std::stoull(argv[2]));
            ckpt::hdf5::Worker(std::stoull(argv[1])).serve();
        }
        std::fputs("Checkpoint Browser starts this program to read HDF5 files. It is of no use on its own.\n", stderr);
    } catch (const std::exception& error) {
        std::fputs(error.what(), stderr);
    }
    std::_Exit(EXIT_FAILURE);
}
