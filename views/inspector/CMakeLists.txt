add_layer(inspector
    SOURCES
        fact_views.cpp fact_views.h
        heat_map_controls.cpp heat_map_controls.h
        live_heat_map.cpp live_heat_map.h
        live_histogram.cpp live_histogram.h
        plot_tools.cpp plot_tools.h
        slice_controls.cpp slice_controls.h
        tensor_inspector.cpp tensor_inspector.h
        tensor_pages.cpp tensor_pages.h
        value_table.cpp value_table.h
    PUBLIC ckpt::plots ckpt::value_items
    PRIVATE ckpt::view_parts
)
