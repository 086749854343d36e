add_layer(welcome
    SOURCES
        card.cpp card.h
        welcome_page.cpp welcome_page.h
    PUBLIC ckpt::view_parts
)
