# Sets CKPT_HAS_CUDA, and enables the language if it is true. Without CUDA only the GPU worker is left out.

option(CKPT_CUDA "Build the GPU worker if there is a CUDA Toolkit" ON)

function(look_for_cuda_compiler)
    # NVIDIA's packages do not put nvcc on the PATH.
    set(path "$ENV{PATH}")
    set(ENV{PATH} "${path}:/usr/local/cuda/bin")
    if(NOT CMAKE_CUDA_COMPILER)
        unset(CMAKE_CUDA_COMPILER CACHE) # A toolkit may have been installed since the last look.
    endif()
    include(CheckLanguage)
    check_language(CUDA)
    set(ENV{PATH} "${path}")
endfunction()

set(CKPT_HAS_CUDA OFF)
if(NOT CKPT_CUDA)
    message(STATUS "GPU support was left out: CKPT_CUDA is off")
elseif(CKPT_SANITIZE)
    message(STATUS "GPU support was left out: the CUDA runtime does not work under sanitizers")
else()
    look_for_cuda_compiler()
    if(CMAKE_CUDA_COMPILER)
        set(CKPT_HAS_CUDA ON)
    else()
        message(STATUS "GPU support was left out: no CUDA Toolkit that works with this compiler was found")
    endif()
endif()

if(CKPT_HAS_CUDA)
    # Machine code for each generation that the toolkit knows, and PTX for those to come.
    if(NOT DEFINED ENV{CUDAARCHS})
        set(CMAKE_CUDA_ARCHITECTURES all-major CACHE STRING "GPU architectures")
    endif()
    set(CMAKE_CUDA_STANDARD 17)
    set(CMAKE_CUDA_RUNTIME_LIBRARY Static) # The worker must start where there is no driver, to say so.
    enable_language(CUDA)
    find_package(CUDAToolkit REQUIRED)
endif()
