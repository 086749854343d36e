add_layer(plots
    SOURCES
        heat_map_plot.cpp heat_map_plot.h
        histogram_plot.cpp histogram_plot.h
        plot.cpp plot.h
        save_dialog.cpp save_dialog.h
        series_plot.cpp series_plot.h
    PUBLIC ckpt::inspect ckpt::theme
    PRIVATE QCustomPlotQt6::QCustomPlotQt6 Qt6::PrintSupport
)
