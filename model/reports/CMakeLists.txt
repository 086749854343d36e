add_subdirectory(common)
add_subdirectory(check)
add_subdirectory(comparison)
add_subdirectory(gpu)
