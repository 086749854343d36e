add_subdirectory(protocol)
add_subdirectory(worker)

add_layer(hdf5_format
    SOURCES
        catalog.cpp catalog.h
        census/census.cpp census/census.h
        census/dense_storage.cpp
        census/indexes.h
        census/records.cpp census/records.h
        census/symbol_table.cpp
        completion.cpp completion.h
        hdf5_format.cpp hdf5_format.h
        jld_tree.cpp
        jld_values.cpp jld_values.h
        keras_archive.cpp
        plain_tree.cpp
        plain_values.cpp plain_values.h
        session.cpp session.h
        superblock.cpp superblock.h
        trees.h
        writer.cpp
    PUBLIC ckpt::format_contract
    PRIVATE ckpt::compression ckpt::hdf5_protocol ckpt::pickle ckpt::zip
)
add_dependencies(ckpt_hdf5_format checkpoint-hdf5-worker)
