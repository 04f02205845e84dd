"""Tables that people laid out: titles, headers, data and closing rows."""
