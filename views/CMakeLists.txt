# Widgets. They render what the item models hold, and emit what the user intends.
set(CMAKE_AUTOMOC ON)

add_subdirectory(theme)
add_subdirectory(parts)
add_subdirectory(plots)
add_subdirectory(dialogs)
add_subdirectory(findings)
add_subdirectory(gpu)
add_subdirectory(run)
add_subdirectory(tree)
add_subdirectory(welcome)
add_subdirectory(inspector)
add_subdirectory(comparison)
