# These hold our files against the real frameworks. Each framework has its own Python, because MXNet needs an older
# NumPy than PyTorch does. See docs/testing.md.

# add_interop_test(NAME FRAMEWORK) runs test_NAME.py with the Python in CKPT_<FRAMEWORK>_PYTHON, or else python3.
function(add_interop_test name framework)
    add_test(NAME interop_${name} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/run" ${framework} test_${name}.py)
    set_tests_properties(interop_${name} PROPERTIES LABELS interop SKIP_RETURN_CODE 77 TIMEOUT 1200
        ENVIRONMENT "CKPT_CLI=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/checkpoint-cli")
endfunction()
add_interop_test(containers torch)
add_interop_test(hdf5_census torch)

add_interop_test(mxnet mxnet)
add_interop_test(pytorch torch)
add_interop_test(pytorch_export torch)
add_interop_test(safetensors torch)

add_interop_test(jld2_hdf5 torch) # That Python has h5py.

# Julia needs no Python. The script says how it finds one.
add_test(NAME interop_julia COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/test_julia")
set_tests_properties(interop_julia PROPERTIES LABELS interop SKIP_RETURN_CODE 77 TIMEOUT 1200
    ENVIRONMENT "CKPT_CLI=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/checkpoint-cli")
