# Widgets. They render what the item models hold, and emit what the user intends.
set(CMAKE_AUTOMOC ON)

add_subdirectory(theme)
add_subdirectory(plots)
