# The tarball for clusters, whose glibc is often older than ours: `cmake --build build --target tarball`.
# It links the objects of the usual build a second time, statically.

# Debian ships fmt only as a shared library. This stands in for the little that is not in its headers.
add_library(static_support OBJECT fmt_definitions.cpp)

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

# add_copy(PROGRAM SUPPORT [OPTIONS ...] [LIBRARIES ...]) links static/PROGRAM, as the target PROGRAM-copy.
function(add_copy program support)
    cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "OPTIONS;LIBRARIES")
    collect_layers(${program} layers)
    add_executable(${program}-copy EXCLUDE_FROM_ALL $<TARGET_OBJECTS:${program}> $<TARGET_OBJECTS:${support}>)
    add_dependencies(${program}-copy ${program})
    set_target_properties(${program}-copy PROPERTIES
        OUTPUT_NAME ${program} RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
    target_link_options(${program}-copy PRIVATE -s ${arg_OPTIONS})
    target_link_libraries(${program}-copy PRIVATE -Wl,--start-group ${layers} ${arg_LIBRARIES} -Wl,--end-group)
endfunction()

set(libraries -lbz2 -lcrypto -llz4 -llzma -lmpack -lzstd -ldeflate -lz)
add_copy(checkpoint-cli static_support OPTIONS -static LIBRARIES ${libraries})
add_copy(checkpoint-hdf5-worker static_support OPTIONS -static LIBRARIES -lhdf5_serial -lsz -laec ${libraries})
set(workers checkpoint-hdf5-worker-copy)

# The GPU worker stays dynamic, since it has to load the driver. It needs no newer glibc than the one it is linked to.
set(CKPT_OLD_GLIBC "" CACHE PATH "A sysroot of glibc 2.17 or later, for the tarball's GPU worker")
add_library(newer_glibc OBJECT newer_glibc.cpp)
if(CKPT_HAS_CUDA AND CKPT_OLD_GLIBC)
    add_copy(checkpoint-gpu-worker newer_glibc
        OPTIONS -static-libstdc++ "--sysroot=${CKPT_OLD_GLIBC}" "-B${CKPT_OLD_GLIBC}/usr/lib64"
            "-L${CKPT_OLD_GLIBC}/usr/lib64"
        LIBRARIES $<TARGET_FILE:CUDA::cudart_static> -ldl -lrt -lpthread)
    list(APPEND workers checkpoint-gpu-worker-copy)
endif()
list(TRANSFORM workers REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE worker_files)

set(tarball "${CMAKE_BINARY_DIR}/${name}.tar.gz")
add_custom_target(tarball DEPENDS "${tarball}")
add_custom_command(OUTPUT "${tarball}"
    COMMAND ${CMAKE_COMMAND} -E rm -rf "${tree}"
    COMMAND ${CMAKE_COMMAND} --install "${CMAKE_BINARY_DIR}" --component cli --strip --prefix "${tree}"
    COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:checkpoint-cli-copy> "${tree}/bin"
    COMMAND ${CMAKE_COMMAND} -E copy ${worker_files} "${tree}/${workers_folder}"
    COMMAND tar --create --gzip --owner=0 --group=0 --file "${tarball}" "${name}"
    DEPENDS checkpoint-cli-copy ${workers} $<TARGET_NAME_IF_EXISTS:checkpoint-gpu-worker>
    COMMENT "Packing ${name}.tar.gz"
    VERBATIM
)

# The window offers to put it on a host.
if(CKPT_WINDOW)
    install(FILES "${tarball}" DESTINATION ${workers_folder} COMPONENT window OPTIONAL)
endif()

# The manylinux wheel has the tarball's tree, and the tarball itself for `--install`.
install(DIRECTORY "${tree}/" DESTINATION . USE_SOURCE_PERMISSIONS COMPONENT manylinux EXCLUDE_FROM_ALL)
install(FILES "${tarball}" DESTINATION ${workers_folder} COMPONENT manylinux EXCLUDE_FROM_ALL)
