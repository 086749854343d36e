# The headers are the same on every platform; linux/ and windows/ implement them.
# No third-party library here, in model/core or in model/values: the GPU worker builds on machines that have none.
add_layer(io PCH std EXCLUDE "/model/io/(desktop|${CKPT_OTHER_PLATFORM})/|/thread_locals\\.cpp$"
    PUBLIC_HEADERS "/model/io/[^/]+$" PUBLIC Threads::Threads)

if(WIN32)
    # Nothing refers to these, so the linker would not take them from a library.
    add_library(in_every_program OBJECT windows/program.rc windows/thread_locals.cpp)
    add_dependencies(ckpt_io in_every_program)
    target_link_libraries(ckpt_io INTERFACE $<TARGET_OBJECTS:in_every_program>)
    target_link_options(ckpt_io INTERFACE
        -Wl,--stack,0x800000 # Our limits on nesting count on Linux's 8 MiB, for every thread.
        -Wl,--undefined=__cxa_thread_atexit,-lstdc++ # The one in libmingw32, which Qt links first, has no key.
    )
endif()

if(CKPT_WINDOW AND WIN32)
    add_layer(desktop FILES desktop/desktop.h desktop/windows.cpp PRIVATE Qt6::Widgets)
elseif(CKPT_WINDOW)
    find_package(Qt6 REQUIRED COMPONENTS DBus)
    add_layer(desktop FILES desktop/desktop.h desktop/linux.cpp PRIVATE Qt6::DBus)
endif()
