#pragma once

#include "model/io/native.h"

#include <windows.h>

namespace ckpt::native {

/// The only other kind than `OwnerOnly`: what the folder gives any new file.
constexpr Permissions inheritedPermissions{1};

/// Permissions as the calls that create a file take them.
class Security {
public:
    explicit Security(Permissions permissions);
    Security(const Security&) = delete;
    Security& operator=(const Security&) = delete;
    ~Security() { ::LocalFree(m_attributes.lpSecurityDescriptor); }

    SECURITY_ATTRIBUTES* attributes() { return &m_attributes; }

private:
    SECURITY_ATTRIBUTES m_attributes = {.nLength = sizeof m_attributes};
};

} // namespace ckpt::native
