#include "products.h"

MJ_INLINE void add_two_terms(const mj_pair **patch, const uint32_t **weights, int32_t *a,
                             int32_t *b)
{
    const mj_two_words w = mj_take_two(weights), x = mj_take_two(patch);
    *a = mj_dot(x.second, mj_even_bytes(w.second), mj_dot(x.first, mj_even_bytes(w.first), *a));
    *b = mj_dot(x.second, mj_odd_bytes(w.second), mj_dot(x.first, mj_odd_bytes(w.first), *b));
}

uint64_t mj_pixel_sums(const mj_pair *patch, const uint32_t *weights, uint32_t terms)
{
    int32_t a = 0, b = 0;
#pragma nounroll
    for (uint32_t left = terms / 16; left > 0; left--) {
#pragma unroll
        for (int i = 0; i < 8; i++) {
            add_two_terms(&patch, &weights, &a, &b);
        }
    }
#pragma nounroll
    for (uint32_t left = terms % 16 / 2; left > 0; left--) {
        add_two_terms(&patch, &weights, &a, &b);
    }
    if (terms % 2) {
        a = mj_dot(*patch, mj_even_bytes(*weights), a);
        b = mj_dot(*patch, mj_odd_bytes(*weights), b);
    }
    return (uint64_t)(uint32_t)b << 32 | (uint32_t)a;
}
