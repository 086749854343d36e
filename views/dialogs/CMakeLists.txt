add_layer(dialogs
    SOURCES
        compare_dialog.cpp compare_dialog.h
        device_targets.cpp device_targets.h
        export_dialog.cpp export_dialog.h
        target_chooser.cpp target_chooser.h
    PUBLIC ckpt::items_export ckpt::view_parts
)
