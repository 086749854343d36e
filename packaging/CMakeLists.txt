# Two components: "cli", which needs no GUI library, and "window". Programs find their workers relative to themselves,
# so an installed tree can be moved.

include(GNUInstallDirs)

set(app_id org.checkpointbrowser.CheckpointBrowser)
# The project has no address. The changelog's format needs the brackets, and accepts them empty.
set(CKPT_MAINTAINER "The Checkpoint Browser developers <>"
    CACHE STRING "Name <address> of whoever distributes the Debian packages")
set(workers_folder libexec/checkpoint-browser)

# install_compressed(TEMPLATE NAME DESTINATION COMPONENT): Debian wants manuals and changelogs gzipped, with no date.
function(install_compressed template name destination component)
    set(plain "${CMAKE_CURRENT_BINARY_DIR}/${component}/${name}")
    configure_file(${template} "${plain}" @ONLY)
    execute_process(COMMAND gzip -9 --no-name --keep --force "${plain}" COMMAND_ERROR_IS_FATAL ANY)
    install(FILES "${plain}.gz" DESTINATION "${destination}" COMPONENT ${component})
endfunction()

# install_program(NAME COMPONENT): each program is also the name of its Debian package.
function(install_program name component)
    install(TARGETS ${name} RUNTIME DESTINATION bin COMPONENT ${component})
    install_compressed(linux/${name}.1.in ${name}.1 "${CMAKE_INSTALL_MANDIR}/man1" ${component})
    install_compressed(linux/changelog.in changelog "${CMAKE_INSTALL_DATADIR}/doc/${name}" ${component})

    file(READ "${PROJECT_SOURCE_DIR}/LICENSE" licence)
    file(READ linux/${name}.copyright notice)
    file(CONFIGURE OUTPUT ${component}/copyright CONTENT "${licence}\n${notice}")
    install(FILES "${CMAKE_CURRENT_BINARY_DIR}/${component}/copyright"
        DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/${name}" COMPONENT ${component})
endfunction()

# The tarball is made from the "cli" component, so this covers a static link too. Where Debian's copyright files are
# missing, the tree is still good for one's own use; packaging/check-packages refuses it.
function(install_licences)
    set(folder "${CMAKE_CURRENT_BINARY_DIR}/licences")
    set(parts --static)
    if(CKPT_HAS_CUDA)
        list(APPEND parts "--cuda=${CUDAToolkit_BIN_DIR}/..")
    endif()
    file(REMOVE_RECURSE "${folder}")
    execute_process(COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/licences/gather" "${folder}" ${parts}
        RESULT_VARIABLE status ERROR_VARIABLE reason)
    if(status EQUAL 0)
        install(DIRECTORY "${folder}" DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/checkpoint-cli" COMPONENT cli)
    else()
        message(STATUS "Third-party licences were left out, so do not pass this build on: ${reason}")
    endif()
endfunction()

set(CMAKE_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

install_program(checkpoint-cli cli)
install(FILES linux/checkpoint-cli.bash RENAME checkpoint-cli
    DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions" COMPONENT cli)
foreach(worker IN ITEMS checkpoint-hdf5-worker checkpoint-gpu-worker)
    if(TARGET ${worker})
        install(TARGETS ${worker} RUNTIME DESTINATION ${workers_folder} COMPONENT cli)
    endif()
endforeach()
install_licences()
set(CPACK_COMPONENTS_ALL cli)

if(CKPT_WINDOW)
    install_program(checkpoint-browser window)
    install(FILES linux/checkpoint-browser.desktop DESTINATION "${CMAKE_INSTALL_DATADIR}/applications" COMPONENT window)
    configure_file(linux/${app_id}.metainfo.xml.in ${app_id}.metainfo.xml @ONLY)
    install(FILES "${CMAKE_CURRENT_BINARY_DIR}/${app_id}.metainfo.xml"
        DESTINATION "${CMAKE_INSTALL_DATADIR}/metainfo" COMPONENT window)
    install(FILES linux/${app_id}.xml DESTINATION "${CMAKE_INSTALL_DATADIR}/mime/packages" COMPONENT window)
    install(FILES "${PROJECT_SOURCE_DIR}/resources/checkpoint-browser.svg"
        DESTINATION "${CMAKE_INSTALL_DATADIR}/icons/hicolor/scalable/apps" COMPONENT window)
    list(APPEND CPACK_COMPONENTS_ALL window)

    add_library(no_opengl MODULE portable/no_opengl.cpp)
    install(TARGETS no_opengl LIBRARY DESTINATION lib COMPONENT portable EXCLUDE_FROM_ALL)
endif()

add_subdirectory(static)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "${CKPT_MAINTAINER}")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS ${CMAKE_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS})
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

set(CPACK_DEBIAN_CLI_PACKAGE_NAME checkpoint-cli)
set(CPACK_DEBIAN_CLI_DESCRIPTION [[
Finds lost, cut and non-finite tensors in PyTorch, Julia, TensorFlow, JAX,
ONNX and other checkpoints, compares them, and moves them between devices.
It needs none of those frameworks, and runs nothing from a file.

This package has the command line, which needs no display.]])

set(CPACK_DEBIAN_WINDOW_PACKAGE_NAME checkpoint-browser)
# Qt loads its platform plugins at run time, where dpkg-shlibdeps cannot see them.
set(CPACK_DEBIAN_WINDOW_PACKAGE_DEPENDS "checkpoint-cli (= ${PROJECT_VERSION}), qt6-qpa-plugins")
set(CPACK_DEBIAN_WINDOW_PACKAGE_RECOMMENDS "fonts-dejavu-core, openssh-client, shared-mime-info")
set(CPACK_DEBIAN_WINDOW_DESCRIPTION [[
Shows the parameter tree of a checkpoint with statistics, histograms and heat
maps, says what is wrong with it, compares it with another, and exports it to
the CPU in one click.

This package has the window.]])

include(CPack)
