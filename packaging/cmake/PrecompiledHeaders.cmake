# Precompiled headers that the targets share. They hold only libraries' headers, so no edit rebuilds them.

set(standard_headers algorithm array atomic bit charconv chrono cmath condition_variable deque filesystem functional map
    memory mutex numeric optional set span stop_token string thread unordered_map unordered_set utility variant vector)

# add_precompiled_header(NAME [HEADERS ...] [USES ...]) is what `PCH NAME` of a target refers to.
function(add_precompiled_header name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "HEADERS;USES")
    set(headers ${standard_headers} ${arg_HEADERS})
    list(TRANSFORM headers REPLACE ".+" "<\\0>")
    file(CONFIGURE OUTPUT empty.cpp CONTENT "")
    add_library(pch_${name} OBJECT EXCLUDE_FROM_ALL "${CMAKE_CURRENT_BINARY_DIR}/empty.cpp")
    target_link_libraries(pch_${name} PRIVATE ${arg_USES})
    target_precompile_headers(pch_${name} PRIVATE ${headers})
endfunction()

add_precompiled_header(std)
if(TARGET Qt6::Test)
    add_precompiled_header(qt_test HEADERS QTest USES Qt6::Test)
endif()
if(TARGET Qt6::Widgets)
    add_precompiled_header(qt_core USES Qt6::Core HEADERS QAbstractItemModel QCoreApplication QLocale QTimer)
    add_precompiled_header(qt_widgets USES Qt6::Widgets HEADERS
        QAbstractItemView QAction QApplication QBoxLayout QComboBox QDialog QLabel QMenu QPainter QPushButton QtEvents)
endif()
