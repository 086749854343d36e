add_subdirectory(contract)

add_layer(formats
    SOURCES
        impostors.cpp impostors.h
        registry.cpp registry.h
    PUBLIC ckpt::format_contract
    PRIVATE ckpt::compression fmt::fmt
)

# Private, so that nothing above this layer can ask which format is open.
foreach(format IN ITEMS
    safetensors
)
    add_subdirectory(${format})
    target_link_libraries(ckpt_formats PRIVATE ckpt::${format}_format)
endforeach()
