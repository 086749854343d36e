# From the bottom up.
add_subdirectory(io)
add_subdirectory(core)
add_subdirectory(values)
add_subdirectory(codecs)
add_subdirectory(formats)
add_subdirectory(analysis)
add_subdirectory(document)
