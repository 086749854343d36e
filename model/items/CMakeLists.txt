# Item models. They may link Qt Core, and nothing that draws.
set(CMAKE_AUTOMOC ON)

add_subdirectory(common)
add_subdirectory(export)
add_subdirectory(file)
add_subdirectory(findings)
add_subdirectory(gpu)
add_subdirectory(run)
add_subdirectory(tree)
add_subdirectory(values)
add_subdirectory(comparison)
