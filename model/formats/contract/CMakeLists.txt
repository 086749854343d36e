add_layer(format_contract
    SOURCES
        format.cpp format.h
        graft.cpp graft.h
        plain_copy.cpp plain_copy.h
        trailing_bytes.cpp trailing_bytes.h
        write_plan.cpp write_plan.h
    PUBLIC ckpt::values
)
