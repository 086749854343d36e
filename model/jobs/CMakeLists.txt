add_layer(jobs PCH std PUBLIC ckpt::io)
