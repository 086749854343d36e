find_package(CLI11 CONFIG REQUIRED)

add_program(checkpoint-cli FRONT_END PCH std PRIVATE ckpt::remote ckpt::reports CLI11::CLI11 fmt::fmt)
start_without_libhwy(checkpoint-cli)
target_compile_definitions(checkpoint-cli PRIVATE CKPT_VERSION="${PROJECT_VERSION}")
