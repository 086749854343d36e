# These hold our files against the real frameworks. Each framework has its own Python, because MXNet needs an older
# NumPy than PyTorch does. See docs/testing.md.

# Each test_NAME.py runs with the Python in CKPT_<FRAMEWORK>_PYTHON, or else python3. PyTorch's has h5py and Keras too.
file(GLOB scripts RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS test_*.py)
foreach(script IN LISTS scripts)
    string(REGEX REPLACE "^test_(.*)\\.py$" "interop_\\1" name "${script}")
    set(framework torch)
    if(script MATCHES "lightning|mxnet")
        set(framework ${CMAKE_MATCH_0})
    endif()
    add_test(NAME ${name} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/run" ${framework} ${script})
    set_tests_properties(${name} PROPERTIES LABELS interop SKIP_RETURN_CODE 77 TIMEOUT 1200
        ENVIRONMENT "CKPT_CLI=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/checkpoint-cli")
endforeach()

# Julia needs no Python. The script says how it finds one.
add_test(NAME interop_julia COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/test_julia")
set_tests_properties(interop_julia PROPERTIES LABELS interop SKIP_RETURN_CODE 77 TIMEOUT 1200
    ENVIRONMENT "CKPT_CLI=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/checkpoint-cli")
