add_layer(plots
    SOURCES
        heat_map_marks.cpp heat_map_marks.h
        heat_map_plot.cpp heat_map_plot.h
        histogram_plot.cpp histogram_plot.h
        plot.cpp plot.h
        series_plot.cpp series_plot.h
        viewport.cpp viewport.h
    PUBLIC ckpt::inspect ckpt::theme
    PRIVATE ckpt::view_parts QCustomPlotQt6::QCustomPlotQt6 Qt6::PrintSupport
)
