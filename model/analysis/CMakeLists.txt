add_subdirectory(statistics)
add_subdirectory(scan)
add_subdirectory(compare)
