find_package(CLI11 CONFIG REQUIRED)

add_executable(checkpoint-cli
    check_command.cpp check_command.h
    command.cpp command.h
    command_line.cpp command_line.h
    console.cpp console.h
    devices_command.cpp devices_command.h
    diff_command.cpp diff_command.h
    export_command.cpp export_command.h
    main.cpp
    show_command.cpp show_command.h
    verify_command.cpp verify_command.h
    watch_command.cpp watch_command.h
)
publish_headers(checkpoint-cli)
target_link_libraries(checkpoint-cli PRIVATE
    ckpt::check_report
    ckpt::comparison_report
    ckpt::export
    ckpt::formats
    ckpt::gpu_report
    ckpt::watch
    CLI11::CLI11
    fmt::fmt
)
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_DEFINITIONS CKPT_VERSION="${PROJECT_VERSION}")
