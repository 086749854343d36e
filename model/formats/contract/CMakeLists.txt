add_layer(format_contract
    SOURCES
        format.cpp format.h
        write_plan.cpp write_plan.h
    PUBLIC ckpt::values
)
