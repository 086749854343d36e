add_layer(export PCH std PUBLIC ckpt::analysis PRIVATE ckpt::encodings ckpt::layouts fmt::fmt)
