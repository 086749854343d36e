add_subdirectory(support)

add_custom_target(threaded_tests)
set(test_environment "CKPT_FIXTURES=${PROJECT_SOURCE_DIR}/tests/fixtures")
if(WIN32) # The windows are real ones, on Xvfb. Without a console, Qt Test would write only to a debugger.
    list(APPEND test_environment WINEQT_FORCE_STDERR_LOGGING=1) # Wine drops the prefix.
    list(TRANSFORM test_environment REPLACE "FIXTURES=" "FIXTURES=Z:") # Its drive for the root.
    list(APPEND test_environment CKPT_CUTS=20 QTEST_FUNCTION_TIMEOUT=600000) # Opening a file is slow there.
else()
    list(APPEND test_environment QT_QPA_PLATFORM=offscreen)
endif()
set(test_environment "${test_environment}" CACHE INTERNAL "")

# add_qt_test(NAME [THREADED] [SSHD] [LINUX] [USES ...]) builds tst_NAME.cpp, and runs it with no display.
# A threaded test also runs under TSan, so it must not wait in Qt's event loop, which TSan cannot see into.
# One for LINUX needs its shell or its signals.
function(add_qt_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "THREADED;SSHD;LINUX" "" "USES")
    if(WIN32 AND arg_LINUX)
        return()
    endif()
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
    if(arg_SSHD)
        set(beside "${PROJECT_SOURCE_DIR}/tests/remote/with-sshd" "${CMAKE_BINARY_DIR}/bin")
        add_dependencies(tst_${name} checkpoint-cli)
    endif()
    add_test(NAME ${name} COMMAND ${beside} ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:tst_${name}>)
    set_tests_properties(${name} PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77 ENVIRONMENT "${test_environment}")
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
if(WIN32)
    add_subdirectory(windows)
else() # These need a shell, a GPU or the frameworks.
    add_subdirectory(gpu)
    add_subdirectory(watch)
    add_subdirectory(interop)
endif()
add_subdirectory(remote)

if(CKPT_WINDOW)
    add_subdirectory(items)
    add_subdirectory(window)
endif()
if(NOT WIN32)
    add_subdirectory(bench)
endif()
