add_layer(theme
    SOURCES
        colors.cpp colors.h
        flat_style.cpp flat_style.h
        icons.cpp icons.h
        theme.cpp theme.h
    PUBLIC ckpt::items_common Qt6::Widgets
)
