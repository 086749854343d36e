// All that Highway's run-time dispatch asks of libhwy.so: which instruction sets this processor has. That library has
// no static form in Debian, and spends 4 ms of every start on timing a clock.

#include <hwy/targets.h>

namespace hwy {
namespace {

std::int64_t detectTargets()
{
    std::int64_t targets = HWY_STATIC_TARGET;
#if HWY_ARCH_X86_64
    // Highway's targets also use the carry-less multiply and AES, which the psABI's levels leave out.
    if (!__builtin_cpu_supports("sse4.2") || !__builtin_cpu_supports("pclmul") || !__builtin_cpu_supports("aes"))
        return targets;
    targets |= HWY_SSE4;
    if (!__builtin_cpu_supports("x86-64-v3"))
        return targets;
    targets |= HWY_AVX2;
    if (__builtin_cpu_supports("x86-64-v4"))
        targets |= HWY_AVX3;
#endif
    return targets;
}

} // namespace

ChosenTarget& GetChosenTarget()
{
    static ChosenTarget chosen;
    return chosen;
}

std::int64_t SupportedTargets()
{
    const std::int64_t targets = detectTargets();
    GetChosenTarget().Update(targets);
    return targets;
}

} // namespace hwy
