add_subdirectory(support)

add_custom_target(threaded_tests)

# add_qt_test(NAME [THREADED] [USES ...]) builds tst_NAME.cpp, and runs it with no display.
# A threaded test also runs under TSan, so it must not wait in Qt's event loop, which TSan cannot see into.
function(add_qt_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg THREADED "" "USES")
    set(pch qt_test)
    if("ckpt::window_driver" IN_LIST arg_USES)
        set(pch qt_widgets_test)
    endif()
    # AUTOMOC would compile one more file for each test.
    qt_generate_moc(tst_${name}.cpp tst_${name}.moc)
    add_executable(tst_${name} tst_${name}.cpp "${CMAKE_CURRENT_BINARY_DIR}/tst_${name}.moc")
    target_include_directories(tst_${name} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
    target_link_libraries(tst_${name} PRIVATE ckpt::test_support ${arg_USES})
    target_precompile_headers(tst_${name} REUSE_FROM pch_${pch})
    set_target_properties(tst_${name} PROPERTIES UNITY_BUILD OFF
        RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/test-bin")
    add_test(NAME ${name} COMMAND tst_${name})
    set_tests_properties(${name} PROPERTIES TIMEOUT 600
        ENVIRONMENT "QT_QPA_PLATFORM=offscreen;CKPT_FIXTURES=${PROJECT_SOURCE_DIR}/tests/fixtures")
    if(arg_THREADED)
        set_tests_properties(${name} PROPERTIES LABELS threaded)
        add_dependencies(threaded_tests tst_${name})
    endif()
endfunction()

add_subdirectory(codecs)
add_subdirectory(compare)
add_subdirectory(formats)
add_subdirectory(layouts)
add_subdirectory(quantized)
add_subdirectory(engine)
add_subdirectory(export)
add_subdirectory(cli)
add_subdirectory(gpu)
add_subdirectory(watch)
add_subdirectory(interop)

if(CKPT_WINDOW)
    add_subdirectory(items)
    add_subdirectory(window)
endif()
add_subdirectory(bench)
