"""Does what a client does to log in and call, one step at a time. It knows the server only over HTTP."""
