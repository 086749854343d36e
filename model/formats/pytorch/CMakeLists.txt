add_layer(pytorch_format
    SOURCES
        content_graph.cpp content_graph.h
        device_records.cpp device_records.h
        legacy_file.cpp legacy_file.h
        open_storages.cpp open_storages.h
        placeholders.cpp placeholders.h
        pytorch_format.cpp pytorch_format.h
        rebuild_calls.cpp rebuild_calls.h
        storages.cpp storages.h
        tensor_calls.cpp tensor_calls.h
        torch_library.cpp torch_library.h
        zip_file.cpp zip_file.h
        zip_layout.cpp zip_layout.h
    PUBLIC ckpt::python_objects
    PRIVATE ckpt::compression ckpt::zip
)
