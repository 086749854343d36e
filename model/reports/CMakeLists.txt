add_layer(reports PCH std PUBLIC ckpt::analysis ckpt::gpu PRIVATE fmt::fmt)
