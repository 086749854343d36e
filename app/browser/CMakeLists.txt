set(CMAKE_AUTOMOC ON)
set(CMAKE_AUTORCC ON)
if(NOT QT_FEATURE_zstd) # The rcc that runs here may have it although the Qt that we link has not.
    set(CMAKE_AUTORCC_OPTIONS --no-zstd)
endif()

# The window is a library, so that the tests drive the real thing.
add_layer(browser FRONT_END PCH qt_widgets EXCLUDE "/main\\.cpp$" PUBLIC ckpt::desktop ckpt::views)
target_sources(ckpt_browser PRIVATE "${PROJECT_SOURCE_DIR}/resources/samples.qrc")

add_program(checkpoint-browser PCH qt_widgets FILES main.cpp PRIVATE ckpt::browser)
start_without_libhwy(checkpoint-browser)
if(WIN32) # No console opens beside it. Qt then defines a macro that the shared header was not compiled with.
    set_target_properties(checkpoint-browser PROPERTIES WIN32_EXECUTABLE ON DISABLE_PRECOMPILE_HEADERS ON)
endif()
target_compile_definitions(checkpoint-browser PRIVATE CKPT_VERSION="${PROJECT_VERSION}")
