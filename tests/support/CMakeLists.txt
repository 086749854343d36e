add_layer(test_support PCH qt_test EXCLUDE "/${CKPT_OTHER_PLATFORM}\\.cpp$"
    PUBLIC ckpt::codecs ckpt::layouts Qt6::Test)
# A test may look into any layer.
target_include_directories(ckpt_test_support PUBLIC "${PROJECT_SOURCE_DIR}")
