// A stand-in for TFLM's resource variables.
#pragma once
#include "tensorflow/lite/micro/micro_allocator.h"

namespace tflite {
struct MicroResourceVariables {
    static MicroResourceVariables *Create(MicroAllocator *allocator, int)
    {
        return reinterpret_cast<MicroResourceVariables *>(allocator);
    }
};
} // namespace tflite
