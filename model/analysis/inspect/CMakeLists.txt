add_layer(inspect
    SOURCES
        grid.cpp grid.h
        plane.cpp plane.h
        quantiles.cpp quantiles.h
        ranges.cpp ranges.h
        search.cpp search.h
        subtraction.cpp subtraction.h
    PUBLIC ckpt::statistics
    PRIVATE ckpt::compare
)
