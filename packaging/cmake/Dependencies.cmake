# Libraries that several layers use. One that serves a single layer is found in that layer's folder.

find_package(PkgConfig REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

if(CKPT_WINDOW)
    find_package(Qt6 6.4 REQUIRED COMPONENTS Core Gui Widgets PrintSupport)
    find_package(QCustomPlotQt6 CONFIG REQUIRED)
endif()
if(CKPT_TESTS)
    find_package(Qt6 6.4 REQUIRED COMPONENTS Core Test)
endif()
