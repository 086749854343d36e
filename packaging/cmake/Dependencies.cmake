# Libraries that several layers use. One that serves a single layer is found in that layer's folder.

find_package(PkgConfig REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)

if(CKPT_WINDOW)
    find_package(Qt6 6.4 REQUIRED COMPONENTS Core Gui Widgets)
endif()
if(CKPT_TESTS)
    find_package(Qt6 6.4 REQUIRED COMPONENTS Core Test)
    # Qt defines each test's own folder as a macro, which would keep the tests from sharing a precompiled header.
    set_target_properties(Qt6::Test PROPERTIES INTERFACE_COMPILE_DEFINITIONS QT_TESTLIB_LIB)
    # Optimising the tests' own code would take longer than running it.
    set_property(TARGET Qt6::Test APPEND PROPERTY INTERFACE_COMPILE_OPTIONS -O0)
endif()
