add_layer(pytorch_format
    SOURCES
        content_graph.cpp content_graph.h
        default_loader.cpp default_loader.h
        device_records.cpp device_records.h
        legacy_file.cpp legacy_file.h
        legacy_stream.cpp legacy_stream.h
        modules.cpp modules.h
        open_storages.cpp open_storages.h
        originals.cpp originals.h
        placeholders.cpp placeholders.h
        plain_objects.cpp plain_objects.h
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
