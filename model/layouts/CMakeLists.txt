find_package(nlohmann_json CONFIG REQUIRED)

add_layer(layouts PCH std
    PUBLIC_HEADERS "/model/layouts/[^/]+$"
    PUBLIC ckpt::formats
    PRIVATE ckpt::analysis ckpt::codecs ckpt::encodings fmt::fmt nlohmann_json::nlohmann_json
)
