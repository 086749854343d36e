# A layer is a folder, built as a static library. It can include only its own headers and those of the layers it links.
#
# The source root is on no include path. Each target instead gets a folder of links to its headers, and linking the
# target adds that folder. An include that goes against the design therefore does not compile.

cmake_path(SET CKPT_ROOT NORMALIZE "${CMAKE_CURRENT_LIST_DIR}/../..")

function(link_headers target scope)
    set(folder "${CMAKE_BINARY_DIR}/include/${target}-${scope}")
    file(REMOVE_RECURSE "${folder}")
    foreach(header IN LISTS ARGN)
        cmake_path(RELATIVE_PATH header BASE_DIRECTORY "${CKPT_ROOT}" OUTPUT_VARIABLE name)
        cmake_path(GET name PARENT_PATH parent)
        file(MAKE_DIRECTORY "${folder}/${parent}")
        file(CREATE_LINK "${header}" "${folder}/${name}" SYMBOLIC)
        target_include_directories(${target} ${scope} "${folder}")
    endforeach()
endfunction()

# In a unity build a folder is one file, so two of its sources cannot give different private things the same name.
function(group_by_folder target)
    set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
    foreach(file IN LISTS ARGN)
        cmake_path(GET file PARENT_PATH folder)
        cmake_path(GET folder FILENAME group)
        set_source_files_properties(${file} PROPERTIES UNITY_GROUP ${group})
    endforeach()
endfunction()

# A front end asks the engine, and reads nothing itself. These stand in front of the headers that would let it.
foreach(header IN ITEMS model/core/checkpoint.h model/io/file.h model/values/tensor_reader.h)
    file(CONFIGURE OUTPUT "${CMAKE_BINARY_DIR}/include/front-end/${header}"
        CONTENT "#error A front end holds no file and no reader. Ask the Engine instead.\n")
endforeach()

# fill_target(TARGET [FRONT_END] [FILES glob...] [EXCLUDE regex] [PUBLIC_HEADERS regex] [PCH name]
#             [PUBLIC ...] [PRIVATE ...])
# By default a target has every source in and below the current folder, and all its headers are public.
function(fill_target target)
    cmake_parse_arguments(PARSE_ARGV 1 arg FRONT_END "EXCLUDE;PUBLIC_HEADERS;PCH" "FILES;PUBLIC;PRIVATE")
    if(NOT arg_FILES)
        set(arg_FILES *.cpp *.h)
    endif()
    file(GLOB_RECURSE files CONFIGURE_DEPENDS ${arg_FILES})
    list(FILTER files INCLUDE REGEX "\\.(cpp|cu|h)$")
    if(arg_EXCLUDE)
        list(FILTER files EXCLUDE REGEX "${arg_EXCLUDE}")
    endif()
    target_sources(${target} PRIVATE ${files})
    group_by_folder(${target} ${files})
    target_link_libraries(${target} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
    if(arg_FRONT_END)
        target_include_directories(${target} PRIVATE "${CMAKE_BINARY_DIR}/include/front-end")
    endif()
    if(arg_PCH)
        target_precompile_headers(${target} REUSE_FROM pch_${arg_PCH})
    endif()

    list(FILTER files INCLUDE REGEX "\\.h$")
    set(public ${files})
    if(arg_PUBLIC_HEADERS)
        list(FILTER public INCLUDE REGEX "${arg_PUBLIC_HEADERS}")
        list(REMOVE_ITEM files ${public})
        link_headers(${target} PRIVATE ${files})
    endif()
    link_headers(${target} PUBLIC ${public})
endfunction()

# add_layer(NAME ...) makes the target ckpt_NAME, also known as ckpt::NAME. It takes the arguments of fill_target.
function(add_layer name)
    add_library(ckpt_${name} STATIC)
    add_library(ckpt::${name} ALIAS ckpt_${name})
    fill_target(ckpt_${name} ${ARGN})
endfunction()

function(add_program name)
    add_executable(${name})
    fill_target(${name} ${ARGN})
endfunction()

# Hot loops are optimised in every build, since tests would crawl otherwise. Their flags differ from the target's, so
# they can share neither its unity files nor its precompiled header.
function(optimise_kernel file level)
    set_source_files_properties(${file} PROPERTIES
        COMPILE_OPTIONS ${level} SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)
endfunction()

# Highway compiles a kernel once for each instruction set, by including its file again under its bare name.
function(add_simd_kernel file)
    optimise_kernel(${file} -O2)
    cmake_path(GET file PARENT_PATH folder)
    set_source_files_properties(${file} PROPERTIES INCLUDE_DIRECTORIES "${CMAKE_CURRENT_SOURCE_DIR}/${folder}")
endfunction()
