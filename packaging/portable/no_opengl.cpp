// GNOME leaves a window's title bar to the program, and Qt 6.4 draws one on Wayland only if EGL has a display. The
// window uses no OpenGL, and the system's drivers may need a newer glibc than ours. So the launcher preloads these,
// which give Qt a display on which nothing is drawn.

#include <cstdint>

constexpr unsigned succeeded = 1;

extern "C" {

void* eglGetPlatformDisplay(unsigned /*platform*/, void* nativeDisplay, const std::intptr_t* /*attributes*/)
{
    return nativeDisplay;
}

unsigned eglInitialize(void* /*display*/, std::int32_t* /*major*/, std::int32_t* /*minor*/)
{
    return succeeded;
}

unsigned eglTerminate(void* /*display*/)
{
    return succeeded;
}
}
