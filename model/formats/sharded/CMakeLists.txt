add_layer(sharded_format
    SOURCES
        editor.cpp
        index.cpp index.h
        reader.cpp reader.h
        sharded_format.h
    PUBLIC ckpt::format_contract
    PRIVATE nlohmann_json::nlohmann_json
)
