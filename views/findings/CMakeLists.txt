add_layer(findings_view
    SOURCES
        byte_map_view.cpp byte_map_view.h
        findings_panel.cpp findings_panel.h
        status_strip.cpp status_strip.h
    PUBLIC ckpt::items_findings ckpt::view_parts
)
