add_layer(safetensors_format
    SOURCES
        dtypes.h
        header.cpp header.h
        reader.cpp
        safetensors_format.cpp safetensors_format.h
        shift.cpp shift.h
        writer.cpp
    PUBLIC ckpt::format_contract
    PRIVATE nlohmann_json::nlohmann_json
)
