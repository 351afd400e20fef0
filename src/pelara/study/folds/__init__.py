"""Which rows and labels each fold trains and tests on."""
