add_layer(core PCH std PUBLIC ckpt::io)
