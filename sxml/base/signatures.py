"""The first bytes of each kind of file that is not UTF-8 text."""

SIGNATURES = {
    "gzip": (b"\x1f\x8b",),
    "zstd": (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18"),  # parallel compressors start with the second
    "parquet": (b"PAR1",),
    "UTF-16": (b"\xff\xfe", b"\xfe\xff"),
    "bzip2": tuple(b"BZh%d1AY&SY" % level for level in range(10)),
    "xz": (b"\xfd7zXZ\0",),
    "a zip archive or a workbook": (b"PK\x03\x04",),
    "Arrow IPC": (b"ARROW1\0", b"\xff\xff\xff\xff"),
}
