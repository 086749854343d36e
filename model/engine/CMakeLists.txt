add_layer(engine PCH std PUBLIC ckpt::export ckpt::gpu ckpt::jobs ckpt::watch PRIVATE ckpt::layouts)
