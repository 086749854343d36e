add_layer(items_findings
    SOURCES
        byte_map.cpp byte_map.h
        findings_model.cpp findings_model.h
        tensor_list_model.cpp tensor_list_model.h
    PUBLIC ckpt::items_file
)
