add_subdirectory(cli)
if(CKPT_WINDOW)
    add_subdirectory(browser)
endif()
