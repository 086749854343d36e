#include "model/io/windows/launch.h"

#include "model/io/error.h"
#include "model/io/paths.h"
#include "model/io/windows/wide.h"

#include <algorithm>

namespace ckpt {
namespace {

/// CreateProcess would look in the current folder first, which may be a stranger's checkpoint with an ssh.exe in it.
std::wstring findProgram(const std::string& name)
{
    if (isAbsolute(name))
        return toWide(name);
    const std::wstring folders =
        environmentVariable(L"PATH") + L";" + environmentVariable(L"SystemRoot") + LR"(\System32\OpenSSH)";
    return wideResultOf([&](wchar_t* buffer, DWORD size) {
        return ::SearchPathW(folders.c_str(), toWide(name).c_str(), L".exe", size, buffer, nullptr);
    });
}

/// A program splits its own command line, in which backslashes are special only before a quote.
std::wstring commandLineOf(const std::vector<std::string>& words)
{
    std::string line;
    for (const std::string& word : words) {
        line += line.empty() ? "\"" : " \"";
        std::size_t backslashes = 0;
        for (const char letter : word) {
            line.append(letter == '"' ? backslashes + 1 : 0, '\\') += letter;
            backslashes = letter == '\\' ? backslashes + 1 : 0;
        }
        line.append(backslashes, '\\') += '"';
    }
    return toWide(line);
}

std::wstring environmentWith(const std::vector<std::string>& overrides)
{
    std::wstring block;
    const std::unique_ptr<wchar_t, decltype(&::FreeEnvironmentStringsW)> own(::GetEnvironmentStringsW(),
                                                                             &::FreeEnvironmentStringsW);
    for (std::wstring_view entry = own.get(); !entry.empty(); entry = entry.end() + 1) {
        const auto replacesIt = [text = fromWide(entry)](const std::string& each) {
            return ::_strnicmp(each.c_str(), text.c_str(), each.find('=') + 1) == 0;
        };
        if (std::ranges::none_of(overrides, replacesIt))
            block.append(entry) += L'\0';
    }
    for (const std::string& entry : overrides)
        block.append(toWide(entry)) += L'\0';
    return block;
}

SharedHandle makeJobThatEndsItsProcesses()
{
    SharedHandle job = Handle::adopt(::CreateJobObjectW(nullptr, nullptr));
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {};
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    if (!job || !::SetInformationJobObject(job->raw(), JobObjectExtendedLimitInformation, &limits, sizeof limits))
        throwSystemError("Cannot start a process");
    return job;
}

} // namespace

std::optional<DWORD> Launched::awaitExit(std::chrono::milliseconds timeout) const
{
    DWORD code = 0;
    return process->wait(timeout) && ::GetExitCodeProcess(process->raw(), &code) ? std::optional(code) : std::nullopt;
}

HANDLE Launch::inheritableCopyOf(HANDLE handle)
{
    HANDLE copy = nullptr;
    if (!::DuplicateHandle(::GetCurrentProcess(), handle, ::GetCurrentProcess(), &copy, 0, TRUE, DUPLICATE_SAME_ACCESS))
        throwSystemError("Cannot start " + m_call.words.front());
    m_copies.push_back(Handle::adopt(copy));
    return copy;
}

void Launch::setStandardStreams(HANDLE in, HANDLE out, HANDLE errors)
{
    m_streams = {inheritableCopyOf(in), inheritableCopyOf(out), inheritableCopyOf(errors)};
}

void Launch::passOn(const Handle& handle, const std::string& variable)
{
    m_call.environment.push_back(variable + "=" + std::to_string(::HandleToULong(inheritableCopyOf(handle.raw()))));
}

Launched Launch::start(DWORD flags) const
{
    const std::string attempt = "Cannot start " + m_call.words.front();
    const std::wstring program = findProgram(m_call.words.front());
    if (program.empty())
        throwSystemError(attempt);

    // Another thread may be starting a program too, which must not keep this one's pipes open.
    std::vector<HANDLE> inherited(m_copies.size());
    std::ranges::transform(m_copies, inherited.begin(), &Handle::raw);
    SIZE_T size = 0;
    ::InitializeProcThreadAttributeList(nullptr, 1, 0, &size);
    Bytes room(size);
    auto* const attributes = reinterpret_cast<PPROC_THREAD_ATTRIBUTE_LIST>(room.data());
    ::InitializeProcThreadAttributeList(attributes, 1, 0, &size);
    const std::unique_ptr<std::remove_pointer_t<PPROC_THREAD_ATTRIBUTE_LIST>,
                          decltype(&::DeleteProcThreadAttributeList)>
        cleanUp(attributes, &::DeleteProcThreadAttributeList);
    ::UpdateProcThreadAttribute(attributes, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, static_cast<void*>(inherited.data()),
                                std::span(inherited).size_bytes(), nullptr, nullptr);

    STARTUPINFOEXW startup = {.StartupInfo = {.cb = sizeof startup,
                                              .dwFlags = STARTF_USESTDHANDLES | STARTF_FORCEOFFFEEDBACK,
                                              .hStdInput = m_streams[0],
                                              .hStdOutput = m_streams[1],
                                              .hStdError = m_streams[2]},
                              .lpAttributeList = attributes};
    const SharedHandle job = makeJobThatEndsItsProcesses();
    PROCESS_INFORMATION started = {};
    if (!::CreateProcessW(program.c_str(), commandLineOf(m_call.words).data(), nullptr, nullptr, TRUE,
                          flags | CREATE_SUSPENDED | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT,
                          environmentWith(m_call.environment).data(), nullptr, &startup.StartupInfo, &started))
        throwSystemError(attempt);
    ::AssignProcessToJobObject(job->raw(), started.hProcess);
    ::ResumeThread(Handle(started.hThread).raw());
    return {Handle::adopt(started.hProcess), job};
}

} // namespace ckpt
