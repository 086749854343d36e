find_package(Qt6 REQUIRED COMPONENTS DBus)

add_layer(run_view
    SOURCES
        desktop_notification.cpp desktop_notification.h
        run_banner.cpp run_banner.h
        save_list.cpp save_list.h
        timeline_view.cpp timeline_view.h
    PUBLIC ckpt::items_run ckpt::view_parts
    PRIVATE ckpt::plots Qt6::DBus
)
