add_layer(test_servers PCH std FILES inner_server.* PUBLIC ckpt::remote)

add_qt_test(remote THREADED USES ckpt::test_servers ckpt::transcript ckpt::reports)
add_qt_test(ssh SSHD LINUX USES ckpt::test_trainer)
if(TARGET tarball)
    add_dependencies(tst_ssh tarball)
endif()
