# One flat folder, with the programs, their libraries and Qt's plug-in. `build` packs it.

if(NOT CKPT_WINDOW)
    return()
endif()

set(icon "${CMAKE_CURRENT_BINARY_DIR}/checkpoint-browser.ico")
set(drawing "${PROJECT_SOURCE_DIR}/resources/checkpoint-browser.svg")
foreach(size IN ITEMS 16 24 32 48 256)
    list(APPEND renderings COMMAND rsvg-convert --width ${size} --output icon-${size}.png "${drawing}")
    list(APPEND pictures icon-${size}.png)
endforeach()
add_custom_command(OUTPUT "${icon}" ${renderings} COMMAND icotool --create --output "${icon}" ${pictures}
    DEPENDS "${drawing}")
add_custom_target(icon DEPENDS "${icon}")

configure_file(checkpoint-browser.rc.in checkpoint-browser.rc @ONLY)
target_sources(checkpoint-browser PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/checkpoint-browser.rc")
add_dependencies(checkpoint-browser icon)

install(TARGETS checkpoint-browser checkpoint-cli checkpoint-hdf5-worker RUNTIME DESTINATION .)
install(FILES $<TARGET_RUNTIME_DLLS:checkpoint-browser> DESTINATION .)
install(FILES $<TARGET_FILE:Qt6::QWindowsIntegrationPlugin> DESTINATION platforms)
foreach(library IN ITEMS libgcc_s_seh-1.dll libstdc++-6.dll libwinpthread-1.dll zlib1.dll)
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${library}
        OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE)
    install(FILES "${path}" DESTINATION .)
endforeach()
