// A stand-in for TFLM's allocator, which lives in the arena that it manages.
#pragma once
#include <stddef.h>
#include <stdint.h>

namespace tflite {
struct MicroAllocator {
    static MicroAllocator *Create(uint8_t *arena, size_t size)
    {
        MicroAllocator *allocator = reinterpret_cast<MicroAllocator *>(arena + (size & ~15u)) - 1;
        *allocator = {arena, size, 0};
        return allocator;
    }

    uint8_t *arena;
    size_t size;
    uint8_t state; // As a resource variable does, it starts again only with a new allocator.
};
} // namespace tflite
