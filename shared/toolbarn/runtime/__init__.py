"""What turns a typed function into a tool. It knows neither HTTP nor AWS."""
