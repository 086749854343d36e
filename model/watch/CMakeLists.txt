add_layer(watch
    SOURCES
        blow_up.cpp blow_up.h
        judge.cpp judge.h
        ledger.cpp ledger.h
        naming.cpp naming.h
        run.cpp run.h
        save.cpp save.h
        sweep.cpp sweep.h
        timeline.cpp timeline.h
        watcher.cpp watcher.h
    PUBLIC ckpt::scan
    PRIVATE ckpt::compare ckpt::document ckpt::formats fmt::fmt
)
