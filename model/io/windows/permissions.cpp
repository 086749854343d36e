#include "model/io/windows/permissions.h"

#include "model/io/error.h"
#include "model/io/windows/wide.h"

#include <aclapi.h>
#include <sddl.h>

#include <algorithm>
#include <array>
#include <set>

namespace ckpt::native {
namespace {

using LocalMemory = std::unique_ptr<void, decltype(&::LocalFree)>;

/// A user or a group, as S-1-5-….
std::wstring nameOf(PSID account)
{
    wchar_t* text = nullptr;
    ::ConvertSidToStringSidW(account, &text);
    const LocalMemory memory(text, &::LocalFree);
    return text ? text : L"";
}

/// `TokenUser`, or `TokenOwner`, who owns our new files: for an administrator that is the group.
std::wstring ownAccount(TOKEN_INFORMATION_CLASS role)
{
    struct {
        TOKEN_USER user; // Both answers start with the account's address.
        std::array<std::byte, SECURITY_MAX_SID_SIZE> room;
    } answer = {};
    DWORD size = 0;
    if (!::GetTokenInformation(::GetCurrentProcessToken(), role, &answer, sizeof answer, &size))
        throwSystemError("Cannot find out who the user is");
    return nameOf(answer.user.User.Sid);
}

struct Access {
    std::wstring owner{};
    std::set<std::wstring> readers{};
    std::set<std::wstring> heirs{}; ///< Who gets any right to what is created in it.
    bool hasExceptions = false;     ///< An entry denies, or has a condition.
};

/// Empty where there is no access list, as on FAT.
std::optional<Access> accessTo(const std::string& path)
{
    PSID owner = nullptr;
    ACL* list = nullptr;
    void* descriptor = nullptr;
    const DWORD failure = ::GetNamedSecurityInfoW(toWidePath(path).data(), SE_FILE_OBJECT,
                                                  OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION, &owner,
                                                  nullptr, &list, nullptr, &descriptor);
    const LocalMemory memory(descriptor, &::LocalFree);
    if (failure == ERROR_ACCESS_DENIED)
        return Access{.hasExceptions = true};
    if (failure != ERROR_SUCCESS || !list)
        return std::nullopt;

    Access access = {.owner = nameOf(owner)};
    void* address = nullptr;
    for (DWORD i = 0; ::GetAce(list, i, &address); ++i) {
        auto* const entry = static_cast<ACCESS_ALLOWED_ACE*>(address);
        if (entry->Header.AceType != ACCESS_ALLOWED_ACE_TYPE) {
            access.hasExceptions = true;
            continue;
        }
        if ((entry->Header.AceFlags & INHERIT_ONLY_ACE) == 0 && (entry->Mask & FILE_READ_DATA) != 0)
            access.readers.insert(nameOf(&entry->SidStart));
        if ((entry->Header.AceFlags & (OBJECT_INHERIT_ACE | CONTAINER_INHERIT_ACE)) != 0)
            access.heirs.insert(nameOf(&entry->SidStart));
    }
    return access;
}

} // namespace

Security::Security(Permissions permissions)
{
    // Full control for the user and the system, also of a folder's contents, and nothing inherited.
    if (permissions == Permissions::OwnerOnly &&
        !::ConvertStringSecurityDescriptorToSecurityDescriptorW(
            (L"D:P(A;OICI;FA;;;SY)(A;OICI;FA;;;" + ownAccount(TokenUser) + L")").c_str(), SDDL_REVISION_1,
            &m_attributes.lpSecurityDescriptor, nullptr))
        throwSystemError("Cannot make a file private");
}

Permissions permissionsLike(std::span<const std::string> references, const std::string& folder)
{
    // No access list keeps out the system or the administrators, and the creator is the user.
    std::set<std::wstring> others = accessTo(folder).value_or(Access()).heirs;
    for (const std::wstring& account :
         std::array<std::wstring, 4>{L"S-1-5-18", L"S-1-5-32-544", L"S-1-3-0", ownAccount(TokenUser)})
        others.erase(account);

    const auto keepsOneOut = [&](const std::string& path) {
        const std::optional<Access> access = accessTo(path);
        return access && (access->hasExceptions || !std::ranges::includes(access->readers, others));
    };
    return std::ranges::any_of(references, keepsOneOut) ? Permissions::OwnerOnly : inheritedPermissions;
}

bool isOwnFolder(const std::string& path)
{
    if (isLink(path) || ckpt::stampOf(path).value_or(FileStamp()).kind != EntryKind::Folder)
        return false;
    const std::optional<Access> access = accessTo(path);
    return !access || access->owner == ownAccount(TokenUser) || access->owner == ownAccount(TokenOwner);
}

} // namespace ckpt::native
