# The headers are the same on every platform; linux/ implements them.
# No third-party library here, in model/core or in model/values: the GPU worker builds on machines that have none.
add_layer(io PCH std EXCLUDE "/io/desktop/" PUBLIC_HEADERS "/model/io/[^/]+$" PUBLIC Threads::Threads)

if(CKPT_WINDOW)
    find_package(Qt6 REQUIRED COMPONENTS DBus)
    add_layer(desktop FILES desktop/* PRIVATE Qt6::DBus)
endif()
