add_layer(watch PCH std PUBLIC ckpt::analysis PRIVATE ckpt::layouts ckpt::jobs fmt::fmt)
