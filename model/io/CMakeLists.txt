# The headers are the same on every platform; linux/ and windows/ implement them.
# No third-party library here, in model/core or in model/values: the GPU worker builds on machines that have none.
add_layer(io PCH std EXCLUDE "/model/io/(desktop|${CKPT_OTHER_PLATFORM})/" PUBLIC_HEADERS "/model/io/[^/]+$"
    PUBLIC Threads::Threads)

if(WIN32)
    add_library(manifest OBJECT windows/program.rc)
    add_dependencies(ckpt_io manifest)
    # Our limits on nesting count on Linux's 8 MiB of stack, for every thread.
    target_link_libraries(ckpt_io INTERFACE $<TARGET_OBJECTS:manifest> -Wl,--stack,0x800000)
endif()

if(CKPT_WINDOW AND WIN32)
    add_layer(desktop FILES desktop/desktop.h desktop/windows.cpp PRIVATE Qt6::Widgets)
elseif(CKPT_WINDOW)
    find_package(Qt6 REQUIRED COMPONENTS DBus)
    add_layer(desktop FILES desktop/desktop.h desktop/linux.cpp PRIVATE Qt6::DBus)
endif()
