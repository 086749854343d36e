set(CMAKE_AUTOMOC ON)
set(CMAKE_AUTORCC ON)

# The window is a library, so that the tests drive the real thing.
add_layer(browser
    SOURCES
        actions.cpp actions.h
        comparison_tab.cpp comparison_tab.h
        export_flow.cpp export_flow.h
        file_commands.cpp file_commands.h
        file_page.cpp file_page.h
        gpu_commands.cpp gpu_commands.h
        main_window.cpp main_window.h
        menus.cpp menus.h
        preferences.cpp preferences.h
        run_commands.cpp run_commands.h
        run_page.cpp run_page.h
        samples.cpp samples.h
        verdict_banner.cpp verdict_banner.h
        verify_flow.cpp verify_flow.h
        workspace.cpp workspace.h
        "${PROJECT_SOURCE_DIR}/resources/samples.qrc"
    PUBLIC
        ckpt::comparison_view
        ckpt::dialogs
        ckpt::findings_view
        ckpt::gpu_view
        ckpt::run_view
        ckpt::tree_view
        ckpt::welcome
    PRIVATE ckpt::formats
)

add_executable(checkpoint-browser main.cpp)
target_link_libraries(checkpoint-browser PRIVATE ckpt::browser)
target_compile_definitions(checkpoint-browser PRIVATE CKPT_VERSION="${PROJECT_VERSION}")
