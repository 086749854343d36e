# Widgets. They render what the item models hold, and emit what the user intends.
set(CMAKE_AUTOMOC ON)

find_package(Qt6 REQUIRED COMPONENTS PrintSupport)
find_package(QCustomPlotQt6 CONFIG REQUIRED)

add_layer(views FRONT_END PCH qt_widgets
    PUBLIC ckpt::items Qt6::Widgets
    PRIVATE QCustomPlotQt6::QCustomPlotQt6 Qt6::PrintSupport
)
