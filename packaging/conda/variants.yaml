# Older than most clusters' C library. Without this, the compiler takes the newest.
c_stdlib: [sysroot]
c_stdlib_version: ["2.17"]
