# Item models. They may link Qt Core, and nothing that draws.
set(CMAKE_AUTOMOC ON)

add_subdirectory(common)
