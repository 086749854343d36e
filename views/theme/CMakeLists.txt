add_layer(theme
    SOURCES
        colors.cpp colors.h
        icons.cpp icons.h
        theme.cpp theme.h
    PUBLIC ckpt::items_common Qt6::Widgets
)
