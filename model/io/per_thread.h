#pragma once

#include <cxxabi.h>

namespace ckpt {

/// For `thread_local T& name = newForThisThread<T>();`. It is deleted when the thread ends.
///
/// A plain `thread_local T` must have no destructor: MinGW frees its memory before it calls one (GCC bug 80816).
template <typename T>
T& newForThisThread()
{
    static char anyAddressInThisProgram = 0;
    auto* const object = new T();
    abi::__cxa_thread_atexit([](void* each) { delete static_cast<T*>(each); }, object, &anyAddressInThisProgram);
    return *object;
}

} // namespace ckpt
