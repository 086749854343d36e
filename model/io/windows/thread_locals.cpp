// MinGW frees a thread's thread_local objects, Qt's included, before it calls their destructors (GCC bug 80816). Both
// steps hang on pthread keys, which run in the order of their making. So the key for destructors is made first.

#include <cxxabi.h>

namespace {

[[gnu::constructor(101)]] void makeKeyForDestructors()
{
    static char anyAddressInThisProgram = 0;
    abi::__cxa_thread_atexit([](void* /*object*/) {}, nullptr, &anyAddressInThisProgram);
}

} // namespace
