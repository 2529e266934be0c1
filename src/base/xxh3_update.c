// Compiled once for any processor, and on x86-64 again for those with AVX2. It is C, so that the linker has
// no inline function to share between the two.
#ifndef XXH_INLINE_ALL
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>

void STINT_UPDATE(void* state, const void* bytes, size_t size) { XXH3_128bits_update(state, bytes, size); }
