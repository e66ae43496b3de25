"""One compiled reader for each form of call. A reader turns its syntax into JSON text, as it arrives."""
