#ifndef MJ_INTERPOLATE_H
#define MJ_INTERPOLATE_H

#include "kernel.h"

#define MJ_TABLE_ENTRIES 513 /* They span the range of int16. */

MJ_INLINE int16_t mj_interpolate(const int16_t *table, int16_t value)
{
    const int16_t *entry = table + 256 + (value >> 7);
    return (int16_t)(entry[0] + (((int16_t)(entry[1] - entry[0]) * (value & 127) + 64) >> 7));
}

#endif
