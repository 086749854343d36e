add_layer(items_run
    SOURCES
        save_list_model.cpp save_list_model.h
        watched_folder.cpp watched_folder.h
    PUBLIC ckpt::items_common ckpt::watch
)
