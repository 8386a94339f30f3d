"""What kernels are built from: compiling, the cache on disk, SIMD, hashing and the key table."""
