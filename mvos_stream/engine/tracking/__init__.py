"""The default method from instant to instant: one cut each, with the models carried on."""
