# Writing text into a JSON string, for the readers that turn other syntax into JSON.

cdef str escaped(str text)
cdef str quoted(str text)
