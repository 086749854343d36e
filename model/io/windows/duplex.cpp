#include "model/io/duplex.h"

#include "model/io/error.h"
#include "model/io/windows/launch.h"
#include "model/io/windows/wide.h"

#include <atomic>
#include <future>
#include <mutex>
#include <thread>

namespace ckpt {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t longestComplaint = 2000;

/// A pipe that another program may have made. Calls on it block, until another thread cancels them.
class Stream {
public:
    explicit Stream(SharedHandle pipe) : m_pipe(std::move(pipe)) {}

    /// `call` is ReadFile or WriteFile. 0 at the end of the stream.
    std::size_t transfer(const auto& call, auto bytes)
    {
        const std::scoped_lock lock(m_inUse);
        DWORD count = 0;
        while (count == 0 && !m_isClosed &&
               call(m_pipe->raw(), bytes.data(), sizeForOneCall(bytes.size()), &count, nullptr)) {
        } // A write of no bytes at the other end arrives as such.
        return count;
    }

    bool transferAll(const auto& call, auto bytes)
    {
        for (std::size_t count = 0; !bytes.empty(); bytes = bytes.subspan(count)) {
            count = transfer(call, bytes);
            if (count == 0)
                return false;
        }
        return true;
    }

    /// From any thread.
    void close()
    {
        const std::scoped_lock closing(m_closing);
        m_isClosed = true;
        // A cancellation misses a call that is just about to start.
        std::unique_lock lock(m_inUse, std::defer_lock);
        for (; !lock.try_lock(); std::this_thread::sleep_for(1ms))
            ::CancelIoEx(m_pipe->raw(), nullptr);
        m_pipe = nullptr;
    }

private:
    SharedHandle m_pipe;
    std::mutex m_inUse;
    std::mutex m_closing;
    std::atomic<bool> m_isClosed = false;
};

class Streams : public Duplex {
public:
    Streams(SharedHandle in, SharedHandle out) : m_in(std::move(in)), m_out(std::move(out)) {}

    bool read(std::span<std::byte> out) override { return m_in.transferAll(::ReadFile, out); }
    bool write(ByteSpan bytes) override { return m_out.transferAll(::WriteFile, bytes); }

    void interrupt() override
    {
        m_in.close();
        m_out.close();
    }

protected:
    void endOutput() { m_out.close(); }

private:
    Stream m_in;
    Stream m_out;
};

class ProgramStreams final : public Streams {
public:
    ProgramStreams(SharedHandle in, SharedHandle out, SharedHandle errors, Launched program)
        : Streams(std::move(in), std::move(out)), m_errors(std::move(errors)), m_program(std::move(program))
    {
    }
    ProgramStreams(const ProgramStreams&) = delete;
    ProgramStreams& operator=(const ProgramStreams&) = delete;
    ~ProgramStreams() override { m_errors.close(); }

    void forgetErrors() override
    {
        const std::scoped_lock lock(m_mutex);
        m_complaint.clear();
    }

    std::string finish() override
    {
        endOutput();
        m_readingErrors.wait_for(500ms); // The reason may trail the end of stdout.
        m_program = {};
        const std::scoped_lock lock(m_mutex);
        return m_complaint;
    }

private:
    void readErrors()
    {
        std::array<char, longestComplaint> text = {};
        while (const std::size_t count = m_errors.transfer(::ReadFile, std::span(text))) {
            const std::scoped_lock lock(m_mutex);
            m_complaint.append(text.data(), count);
            m_complaint.erase(0, m_complaint.size() - std::min(m_complaint.size(), longestComplaint));
        }
    }

    Stream m_errors;
    Launched m_program;
    std::mutex m_mutex;
    std::string m_complaint;
    std::future<void> m_readingErrors = std::async(std::launch::async, [this] { readErrors(); });
};

/// The end that reads, and the end that writes.
std::pair<SharedHandle, SharedHandle> makeOneWayPipe()
{
    HANDLE reading = nullptr;
    HANDLE writing = nullptr;
    if (!::CreatePipe(&reading, &writing, nullptr, 1 << 20))
        throwSystemError("Cannot start a process");
    return {Handle::adopt(reading), Handle::adopt(writing)};
}

} // namespace

std::unique_ptr<Duplex> startProgram(const ProgramCall& call)
{
    const auto [programIn, ownOut] = makeOneWayPipe();
    const auto [ownIn, programOut] = makeOneWayPipe();
    const auto [ownErrors, programErrors] = makeOneWayPipe();
    Launch launch(call);
    launch.setStandardStreams(programIn->raw(), programOut->raw(), programErrors->raw());
    const bool hasConsole = ::GetConsoleCP() != 0; // Without ours to share, Windows would show a new one.
    return std::make_unique<ProgramStreams>(ownIn, ownOut, ownErrors, launch.start(hasConsole ? 0 : CREATE_NO_WINDOW));
}

std::unique_ptr<Duplex> standardStreams()
{
    const auto copyOf = [](DWORD stream) {
        HANDLE copy = nullptr;
        if (!::DuplicateHandle(::GetCurrentProcess(), ::GetStdHandle(stream), ::GetCurrentProcess(), &copy, 0, FALSE,
                               DUPLICATE_SAME_ACCESS))
            throwSystemError("Cannot use stdin and stdout");
        return Handle::adopt(copy);
    };
    return std::make_unique<Streams>(copyOf(STD_INPUT_HANDLE), copyOf(STD_OUTPUT_HANDLE));
}

/// A launcher belongs to a host, and no Windows machine is one.
bool runOnStandardStreams(const ProgramCall& call)
{
    throw Error(ErrorKind::Unsupported, "Cannot serve through " + call.words.front() + ": a launcher needs Linux.");
}

std::string ownProgram()
{
    return fromWidePath(
        wideResultOf([](wchar_t* buffer, DWORD size) { return ::GetModuleFileNameW(nullptr, buffer, size); }));
}

} // namespace ckpt
