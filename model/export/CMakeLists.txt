add_layer(export PCH std PUBLIC ckpt::analysis PRIVATE ckpt::layouts fmt::fmt)
