add_layer(values PCH std PUBLIC ckpt::core)
