# Widgets. They render what the item models hold, and emit what the user intends.
set(CMAKE_AUTOMOC ON)

find_package(Qt6 REQUIRED COMPONENTS PrintSupport)
find_package(QCustomPlotQt6 CONFIG REQUIRED)

add_layer(views FRONT_END PCH qt_widgets
    PUBLIC ckpt::items Qt6::Widgets
    PRIVATE QCustomPlotQt6::QCustomPlotQt6 Qt6::PrintSupport
)
if(WIN32)
    set_property(TARGET QCustomPlotQt6::QCustomPlotQt6 PROPERTY INTERFACE_COMPILE_DEFINITIONS QCUSTOMPLOT_USE_LIBRARY)
endif()

file(GLOB_RECURSE manual CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/docs/*")
qt_add_resources(ckpt_views manual PREFIX /manual BASE "${PROJECT_SOURCE_DIR}"
    FILES ${manual} "${PROJECT_SOURCE_DIR}/README.md" "${PROJECT_SOURCE_DIR}/CHANGELOG.md"
)
