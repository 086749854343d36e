# No third-party library here or in model/core: the GPU worker builds on machines that have none.
add_layer(io
    SOURCES
        atomic_output.cpp atomic_output.h
        byte_sink.cpp byte_sink.h
        byte_source.cpp byte_source.h
        bytes.h
        channel.cpp channel.h
        checked.h
        child_process.cpp child_process.h
        cursor.cpp cursor.h
        descriptor.cpp descriptor.h
        draft_folder.cpp draft_folder.h
        error.cpp error.h
        file.cpp file.h
        folder.cpp folder.h
        paths.cpp paths.h
        permissions.cpp permissions.h
        shared_memory.cpp shared_memory.h
        system.cpp system.h
    PUBLIC Threads::Threads
)
