#include "model/formats/hdf5/worker/driver.h"
#include "model/formats/hdf5/worker/elements.h"
#include "model/formats/hdf5/worker/objects.h"
#include "model/formats/hdf5/worker/skeleton.h"
#include "model/io/worker_process.h"

#include <cstdio>
#include <cstdlib>

namespace ckpt::hdf5 {
namespace {

class Worker {
public:
    explicit Worker(std::uint64_t fileSize) : m_fileSize(fileSize) {}

    /// Ends the process when the parent closes the channel.
    [[noreturn]] void serve()
    {
        startLibrary([this] { send(Heartbeat()); });
        while (true) {
            const auto request = receive<Request>();
            m_stallLimit = std::chrono::seconds(request.stallSeconds);
            limitOwnCpuTime(m_stallLimit);
            try {
                ranPastTheCut(); // Clears what an earlier request left.
                send(answer(request));
            } catch (const Error& error) {
                send(Failure{error.kind(), error.what()});
            }
        }
    }

private:
    template <typename Message>
    Message receive()
    {
        std::optional<Message> message = m_channel.receive<Message>();
        if (!message)
            std::_Exit(EXIT_SUCCESS);
        return std::move(*message);
    }

    void send(const Reply& reply)
    {
        m_channel.send<Reply>(reply);
        limitOwnCpuTime(m_stallLimit);
    }

    Bytes fetch(ByteRange range)
    {
        constexpr std::uint64_t largestPiece = 16 * mebibyte;
        Bytes bytes;
        for (std::uint64_t asked = 0; asked < range.size && bytes.size() == asked; asked += largestPiece) {
            send(ByteRange{range.offset + asked, std::min(range.size - asked, largestPiece)});
            auto piece = receive<Bytes>();
            if (asked == 0)
                bytes = std::move(piece);
            else
                bytes.insert(bytes.end(), piece.begin(), piece.end());
        }
        return bytes;
    }

    hid_t file()
    {
        if (!m_file)
            m_file = openFetchedFile(m_fileSize, [this](ByteRange range) { return fetch(range); });
        return *m_file;
    }

    Reply answer(const Request& request)
    {
        switch (request.kind) {
        case Request::Kind::Describe: return describeObject(file(), request.address);
        case Request::Kind::DescribeMany: return describeObjects(file(), request.addresses);
        case Request::Kind::Decode: return decodeDataset(file(), request.address);
        case Request::Kind::Read: return m_datasets.open(file(), request.address).read(request.range);
        case Request::Kind::LayOut: break;
        }
        return layOut(request.objects);
    }

    Channel m_channel = channelToParent();
    std::uint64_t m_fileSize;
    std::chrono::seconds m_stallLimit{};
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
