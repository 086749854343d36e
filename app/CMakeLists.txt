function(start_without_libhwy program)
    target_sources(${program} PRIVATE "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/highway_targets.cpp")
    target_link_libraries(${program} PRIVATE hwy::hwy)
endfunction()

add_subdirectory(cli)
if(CKPT_WINDOW)
    add_subdirectory(browser)
endif()
