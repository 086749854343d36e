set(CMAKE_AUTOMOC ON)
set(CMAKE_AUTORCC ON)

# The window is a library, so that the tests drive the real thing.
add_layer(browser FRONT_END PCH qt_widgets EXCLUDE "/main\\.cpp$" PUBLIC ckpt::desktop ckpt::views)
target_sources(ckpt_browser PRIVATE "${PROJECT_SOURCE_DIR}/resources/samples.qrc")

add_program(checkpoint-browser PCH qt_widgets FILES main.cpp PRIVATE ckpt::browser)
start_without_libhwy(checkpoint-browser)
set_target_properties(checkpoint-browser PROPERTIES WIN32_EXECUTABLE ON) # No console opens beside it.
target_compile_definitions(checkpoint-browser PRIVATE CKPT_VERSION="${PROJECT_VERSION}")
