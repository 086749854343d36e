add_subdirectory(contract)
add_subdirectory(impostors)
add_subdirectory(julia)
add_subdirectory(julia_translation)
add_subdirectory(python)

add_layer(formats
    SOURCES
        editors.cpp editors.h
        empty_weights.cpp empty_weights.h
        registry.cpp registry.h
        shard_names.cpp shard_names.h
    PUBLIC ckpt::format_contract
    PRIVATE ckpt::impostors ckpt::julia_translation
)

# Private, so that nothing above this layer can ask which format is open.
foreach(format IN ITEMS
    bson
    hdf5
    jld2
    mxnet
    numpy
    pickle
    pytorch
    safetensors
    sharded
)
    add_subdirectory(${format})
    target_link_libraries(ckpt_formats PRIVATE ckpt::${format}_format)
endforeach()
