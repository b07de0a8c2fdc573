"""`make bench`: a real bot process between the loopback servers of the tests. It needs Linux."""
