add_layer(watch PCH std PUBLIC ckpt::analysis PRIVATE ckpt::formats ckpt::jobs fmt::fmt)
