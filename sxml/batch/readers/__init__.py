"""Cut a log file or a table into blocks of records.

`any_file` opens a file and hands it to the reader for its format, which `formats` detects. `chunks` and
`compression` supply the bytes. `blocks` has the kinds of block, and the limit on a record's size.
"""
