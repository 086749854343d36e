add_subdirectory(statistics)
add_subdirectory(scan)
add_subdirectory(compare)
add_subdirectory(inspect)
