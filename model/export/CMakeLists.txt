add_layer(export PCH std PUBLIC ckpt::analysis PRIVATE ckpt::formats fmt::fmt)
