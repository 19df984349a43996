// A stand-in for TFLM's resolver, with the operators of the test's model.
#pragma once

enum TfLiteStatus { kTfLiteOk, kTfLiteError };

namespace tflite {
struct MicroOpResolver {
    bool has_tanh = false;
    bool has_reshape = false;
    bool has_handle = false;
    bool has_assign = false;
};

template <unsigned capacity> class MicroMutableOpResolver : public MicroOpResolver {
public:
    TfLiteStatus AddTanh() { return add(has_tanh); }
    TfLiteStatus AddReshape() { return add(has_reshape); }
    TfLiteStatus AddVarHandle() { return add(has_handle); }
    TfLiteStatus AddAssignVariable() { return add(has_assign); }

private:
    TfLiteStatus add(bool &added)
    {
        added = count_++ < capacity;
        return added ? kTfLiteOk : kTfLiteError;
    }
    unsigned count_ = 0;
};
} // namespace tflite
