"""The `new[]` and `delete[]` that are linked into every batch.

glibc's M_PERTURB skips blocks from the thread cache, which is where small transients come from, and the
cache cannot be turned off in a running process. The margins also keep a small overrun from reaching the
memory of other programs. Reproducers get the same from glibc's debugging allocator.
"""

ALLOCATOR = r"""
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>

unsigned char fresh_heap_byte = 0xFE;

namespace {
constexpr size_t MARGIN = 256;
constexpr unsigned char FREED = 0x01, FENCE = 0xB7;
struct Header { size_t size, offset; };

void check_fence(const unsigned char *fence) {
    for (size_t i = 0; i < MARGIN; ++i) {
        if (fence[i] != FENCE) {
            fputs("delete[] of an array that was overrun, already deleted or never allocated\n", stderr);
            abort();
        }
    }
}

void *allocate(size_t size, size_t alignment) {
    if (alignment < MARGIN) alignment = MARGIN;
    size_t offset = 2 * alignment;
    void *block;
    if (size > size_t(-1) / 2 || posix_memalign(&block, alignment, offset + size + MARGIN))
        throw std::bad_alloc();
    unsigned char *array = static_cast<unsigned char *>(block) + offset;
    reinterpret_cast<Header *>(array - MARGIN)[-1] = {size, offset};
    memset(array - MARGIN, FENCE, MARGIN);
    memset(array, fresh_heap_byte, size);
    memset(array + size, FENCE, MARGIN);
    return array;
}

void release(void *pointer) {
    if (!pointer) return;
    unsigned char *array = static_cast<unsigned char *>(pointer);
    check_fence(array - MARGIN);
    Header header = reinterpret_cast<Header *>(array - MARGIN)[-1];
    check_fence(array + header.size);
    memset(array - MARGIN, FREED, MARGIN + header.size);
    free(array - header.offset);
}
}

void *operator new[](size_t size) { return allocate(size, 0); }
void *operator new[](size_t size, std::align_val_t alignment) { return allocate(size, size_t(alignment)); }
void operator delete[](void *array) noexcept { release(array); }
void operator delete[](void *array, size_t) noexcept { release(array); }
void operator delete[](void *array, std::align_val_t) noexcept { release(array); }
void operator delete[](void *array, size_t, std::align_val_t) noexcept { release(array); }
"""
