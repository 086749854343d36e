# A layer is a static library that can include only its own headers and those of the layers it names.
#
# The source root is on no include path. Each layer instead publishes links to its headers in a folder of its own,
# and linking the layer adds that folder. An include that goes against the design therefore does not compile.

cmake_path(SET CKPT_ROOT NORMALIZE "${CMAKE_CURRENT_LIST_DIR}/../..")

function(publish_headers target)
    get_target_property(headers ${target} SOURCES)
    set(folder "${CMAKE_BINARY_DIR}/include/${target}")
    list(FILTER headers INCLUDE REGEX "\\.(h|cuh)$")
    foreach(header IN LISTS headers)
        cmake_path(ABSOLUTE_PATH header NORMALIZE)
        cmake_path(RELATIVE_PATH header BASE_DIRECTORY "${CKPT_ROOT}" OUTPUT_VARIABLE name)
        cmake_path(GET name PARENT_PATH parent)
        file(MAKE_DIRECTORY "${folder}/${parent}")
        file(CREATE_LINK "${header}" "${folder}/${name}" SYMBOLIC)
    endforeach()
    target_include_directories(${target} PUBLIC "${folder}")
endfunction()

# add_layer(NAME SOURCES ... [PUBLIC ...] [PRIVATE ...]) makes the target ckpt_NAME, also known as ckpt::NAME.
function(add_layer name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PUBLIC;PRIVATE")
    add_library(ckpt_${name} STATIC ${arg_SOURCES})
    add_library(ckpt::${name} ALIAS ckpt_${name})
    target_link_libraries(ckpt_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
    publish_headers(ckpt_${name})
endfunction()
