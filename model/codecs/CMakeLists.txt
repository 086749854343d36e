add_subdirectory(compression)
add_subdirectory(julia)
add_subdirectory(numpy)
add_subdirectory(zip)
