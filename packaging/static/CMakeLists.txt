# The tarball for clusters, whose glibc is often older than ours: `cmake --build build --target tarball`.
# It links the objects of the usual build a second time, statically.

# Debian ships fmt and Highway only as shared libraries. These two files stand in for the little that is not in
# their headers.
add_library(static_support OBJECT fmt_definitions.cpp highway_targets.cpp)

function(collect_layers target result)
    get_target_property(dependencies ${target} LINK_LIBRARIES)
    list(FILTER dependencies INCLUDE REGEX "^ckpt::")
    foreach(layer IN LISTS dependencies)
        if(NOT "$<TARGET_FILE:${layer}>" IN_LIST ${result})
            list(APPEND ${result} "$<TARGET_FILE:${layer}>")
            collect_layers(${layer} ${result})
        endif()
    endforeach()
    set(${result} ${${result}} PARENT_SCOPE)
endfunction()

set(name "checkpoint-cli-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
set(tree "${CMAKE_CURRENT_BINARY_DIR}/${name}")

# add_static_copy(PROGRAM [LIBRARIES ...]) makes static/PROGRAM.
function(add_static_copy program)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "LIBRARIES")
    collect_layers(${program} layers)
    add_executable(${program}-static EXCLUDE_FROM_ALL $<TARGET_OBJECTS:${program}> $<TARGET_OBJECTS:static_support>)
    add_dependencies(${program}-static ${program})
    set_target_properties(${program}-static PROPERTIES
        OUTPUT_NAME ${program} RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
    target_link_options(${program}-static PRIVATE -static -s)
    target_link_libraries(${program}-static PRIVATE
        -Wl,--start-group ${layers} ${arg_LIBRARIES} -lbz2 -lcrypto -llz4 -llzma -lmpack -lzstd -ldeflate -lz
        -Wl,--end-group)
endfunction()

add_static_copy(checkpoint-cli)
add_static_copy(checkpoint-hdf5-worker LIBRARIES -lhdf5_serial -lsz -laec)

# The GPU worker stays dynamic: it has to load the driver.
set(tarball "${CMAKE_BINARY_DIR}/${name}.tar.gz")
add_custom_target(tarball DEPENDS "${tarball}")
add_custom_command(OUTPUT "${tarball}"
    COMMAND ${CMAKE_COMMAND} -E rm -rf "${tree}"
    COMMAND ${CMAKE_COMMAND} --install "${CMAKE_BINARY_DIR}" --component cli --strip --prefix "${tree}"
    COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:checkpoint-cli-static> "${tree}/bin"
    COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:checkpoint-hdf5-worker-static> "${tree}/${workers_folder}"
    COMMAND tar --create --gzip --owner=0 --group=0 --file "${tarball}" "${name}"
    DEPENDS checkpoint-cli-static checkpoint-hdf5-worker-static $<TARGET_NAME_IF_EXISTS:checkpoint-gpu-worker>
    COMMENT "Packing ${name}.tar.gz"
    VERBATIM
)

# The window offers to put it on a host.
if(CKPT_WINDOW)
    install(FILES "${tarball}" DESTINATION ${workers_folder} COMPONENT window OPTIONAL)
endif()
