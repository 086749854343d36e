add_layer(format_contract
    SOURCES
        format.cpp format.h
        graft.cpp graft.h
        plain_copy.cpp plain_copy.h
        trailing_bytes.cpp trailing_bytes.h
        twins.cpp twins.h
        write_plan.cpp write_plan.h
        zeros.cpp zeros.h
        zip_members.cpp zip_members.h
    PUBLIC ckpt::values
    PRIVATE ckpt::zip
)
