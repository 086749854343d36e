add_layer(format_contract
    SOURCES
        format.cpp format.h
        graft.cpp graft.h
        plain_copy.cpp plain_copy.h
        write_plan.cpp write_plan.h
    PUBLIC ckpt::values
)
