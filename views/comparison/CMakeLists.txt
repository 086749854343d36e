add_layer(comparison_view
    SOURCES
        change_delegate.cpp change_delegate.h
        change_overview.cpp change_overview.h
        change_pane.cpp change_pane.h
        comparison_page.cpp comparison_page.h
        pair_heat_maps.cpp pair_heat_maps.h
        pair_view.cpp pair_view.h
        pairing_dialog.cpp pairing_dialog.h
    PUBLIC ckpt::comparison_items ckpt::inspector
    PRIVATE ckpt::view_parts
)
