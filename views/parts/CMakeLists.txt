add_layer(view_parts
    SOURCES
        banner.cpp banner.h
        elided_label.cpp elided_label.h
        file_chooser.cpp file_chooser.h
        icon_label.cpp icon_label.h
        make_action.cpp make_action.h
        pieces.cpp pieces.h
        prompts.cpp prompts.h
        state_panel.cpp state_panel.h
    PUBLIC ckpt::theme
    PRIVATE ckpt::export
)
