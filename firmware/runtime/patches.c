#include "patches.h"

/* What does not change from pixel to pixel. */
typedef struct source {
    const int8_t *input;
    uint32_t *patches, *patches_end;
    uint32_t *spare_rows; /* One for each pixel of a tile. */
    mj_axis y, x;
    int32_t pixel_bytes, line_bytes;
    /* From origin 0 up to these, a window lies in the input and its rows are runs of it. */
    int32_t last_plain_y, last_plain_x;
    int32_t row_skip_bytes; /* From the end of such a row's words to the next row. */
    uint32_t row_words, row_terms;
    mj_pair offsets; /* Less the zero point, twice. */
    uint32_t padding_word;
    bool widens;
    void (*lay_out_plain)(const struct source *s, const int8_t *row, const int32_t gaps[3]);
} source;

static uint32_t row_bytes_of(const mj_window *window, uint32_t element_bytes)
{
    return mj_times(mj_times(window->x.taps, window->input_channels), element_bytes);
}

uint32_t mj_patch_terms(const mj_window *window, uint32_t element_bytes)
{
    const uint32_t row_bytes = row_bytes_of(window, element_bytes);
    return mj_times(window->y.taps, mj_row_terms(row_bytes, element_bytes));
}

static bool overhangs(const mj_axis *axis)
{
    return axis->padding > 0 || mj_reach(axis) > axis->input;
}

static uint32_t tile_pixels(const mj_window *window)
{
    return window->y.output * window->x.output < MJ_TILE ? 1 : MJ_TILE;
}

bool mj_patches_fit(const mj_window *window, const mj_step *step, uint32_t element_bytes)
{
    const uint32_t terms = mj_patch_terms(window, element_bytes);
    if (!mj_window_fits(window, step, element_bytes) || terms > 1u << 28) {
        return false;
    }
    const bool gathers = overhangs(&window->y) || overhangs(&window->x) || window->x.dilation > 1;
    const uint32_t spare_words = gathers ? mj_words(row_bytes_of(window, element_bytes)) : 0;
    return mj_holds(step->scratch, tile_pixels(window) * (terms + 1 + spare_words), 4);
}

/* Copies a row of taps that is dilated, or hangs over an edge, to where it is neither. */
MJ_NOINLINE const int8_t *gather_row(const source *s, int32_t y, int32_t x, uint32_t *spare)
{
    const int32_t pixel_bytes = s->pixel_bytes;
    const uint32_t padding_word = s->padding_word;
    uint32_t *word = spare + s->row_words;
#pragma nounroll
    do {
        *--word = padding_word;
    } while (word != spare);
    int8_t *row = (int8_t *)spare;
    if (!mj_is_inside(&s->y, y)) {
        return row;
    }
    const int8_t *line = s->input + y * s->line_bytes;
    if (s->x.dilation == 1) {
        const int32_t start = x < 0 ? 0 : x;
        const int32_t stop = x + s->x.taps < s->x.input ? x + s->x.taps : s->x.input;
        if (start < stop) {
            mj_copy_bytes(row + (start - x) * pixel_bytes, line + start * pixel_bytes,
                          (uint32_t)((stop - start) * pixel_bytes));
        }
        return row;
    }
    for (int32_t tap = 0; tap < s->x.taps; tap++, x += s->x.dilation) {
        if (mj_is_inside(&s->x, x)) {
            mj_copy_bytes(row + tap * pixel_bytes, line + x * pixel_bytes, (uint32_t)pixel_bytes);
        }
    }
    return row;
}

MJ_INLINE int32_t offset_of(const source *s, int32_t y, int32_t x)
{
    return y * s->line_bytes + x * s->pixel_bytes;
}

MJ_INLINE bool is_plain(const source *s, int32_t top, int32_t left)
{
    return (top | left | (s->last_plain_y - top) | (s->last_plain_x - left)) >= 0;
}

MJ_INLINE const int8_t *row_at(const source *s, int32_t y, int32_t x, uint32_t *spare)
{
    if (mj_is_inside(&s->y, y) && x >= 0 && x <= s->last_plain_x) {
        return s->input + offset_of(s, y, x);
    }
    return gather_row(s, y, x, spare);
}

/* Lays out one word from each of four pixels, and moves the pointer on. */
MJ_INLINE void interleave(const int8_t *a, const int8_t *b, const int8_t *c, const int8_t *d,
                          bool widens, mj_pair offsets, uint32_t **patches)
{
    const uint32_t p = mj_load_word(a), q = mj_load_word(b);
    const uint32_t r = mj_load_word(c), s = mj_load_word(d);
    if (widens) {
        mj_put_two(patches, mj_even_bytes_plus(p, offsets), mj_even_bytes_plus(q, offsets));
        mj_put_two(patches, mj_even_bytes_plus(r, offsets), mj_even_bytes_plus(s, offsets));
        mj_put_two(patches, mj_odd_bytes_plus(p, offsets), mj_odd_bytes_plus(q, offsets));
        mj_put_two(patches, mj_odd_bytes_plus(r, offsets), mj_odd_bytes_plus(s, offsets));
    } else {
        mj_put_two(patches, p, q);
        mj_put_two(patches, r, s);
    }
}

/* For four pixels whose windows lie wholly in the input, as most do. `gaps` are in bytes, from the
 * first's window to each of the others'. */
MJ_INLINE void lay_out_plain_tile(const source *s, const int8_t *row, const int32_t gaps[3],
                                  bool widens)
{
    const int32_t second = gaps[0], third = gaps[1], fourth = gaps[2];
    const mj_pair offsets = s->offsets;
    uint32_t *patches = s->patches;
    while (true) {
        uint32_t *end = patches + MJ_TILE * s->row_terms;
#pragma nounroll
        do {
            MJ_OPAQUE(row);
            interleave(row, row + second, row + third, row + fourth, widens, offsets, &patches);
            row += 4;
        } while (patches < end);
        if (end == s->patches_end) {
            return;
        }
        patches = end, row += s->row_skip_bytes;
    }
}

MJ_NOINLINE void widen_plain_tile(const source *s, const int8_t *row, const int32_t gaps[3])
{
    lay_out_plain_tile(s, row, gaps, true);
}

MJ_NOINLINE void copy_plain_tile(const source *s, const int8_t *row, const int32_t gaps[3])
{
    lay_out_plain_tile(s, row, gaps, false);
}

MJ_INLINE void interleave_rows(const int8_t *const rows[MJ_TILE], bool widens, mj_pair offsets,
                               uint32_t *patches, const uint32_t *end)
{
    const int8_t *a = rows[0], *b = rows[1], *c = rows[2], *d = rows[3];
#pragma nounroll
    do {
        interleave(a, b, c, d, widens, offsets, &patches);
        a += 4, b += 4, c += 4, d += 4;
    } while (patches < end);
}

/* For any four pixels, from output (y, x) on. */
MJ_NOINLINE void lay_out_tile(const source *s, int32_t y, int32_t x)
{
    int32_t tops[MJ_TILE], lefts[MJ_TILE];
    bool all_plain = true;
    for (int pixel = 0; pixel < MJ_TILE; pixel++) {
        tops[pixel] = mj_origin(&s->y, y), lefts[pixel] = mj_origin(&s->x, x);
        all_plain = all_plain && is_plain(s, tops[pixel], lefts[pixel]);
        if (++x == s->x.output) {
            x = 0, y++;
        }
    }
    if (all_plain) {
        int32_t gaps[MJ_TILE - 1];
        for (int pixel = 1; pixel < MJ_TILE; pixel++) {
            gaps[pixel - 1] = offset_of(s, tops[pixel] - tops[0], lefts[pixel] - lefts[0]);
        }
        s->lay_out_plain(s, s->input + offset_of(s, tops[0], lefts[0]), gaps);
        return;
    }
    uint32_t *patches = s->patches;
#pragma nounroll
    for (int32_t tap = 0; tap < s->y.taps; tap++) {
        const int8_t *rows[MJ_TILE];
        for (uint32_t pixel = 0; pixel < MJ_TILE; pixel++) {
            rows[pixel] = row_at(s, tops[pixel] + tap * s->y.dilation, lefts[pixel],
                                 s->spare_rows + pixel * s->row_words);
        }
        uint32_t *end = patches + MJ_TILE * s->row_terms;
        if (s->widens) {
            interleave_rows(rows, true, s->offsets, patches, end);
        } else {
            interleave_rows(rows, false, 0, patches, end);
        }
        patches = end;
    }
}

/* Writes whole quads, so the patch needs room for one term more than it has. */
MJ_INLINE void widen(const int8_t *input, uint32_t quads, mj_pair offsets, mj_pair *patch)
{
#pragma nounroll
    for (; quads > 0; quads--, input += 4) {
        const uint32_t quad = mj_load_word(input);
        mj_put_two(&patch, mj_even_bytes_plus(quad, offsets), mj_odd_bytes_plus(quad, offsets));
    }
}

MJ_NOINLINE void lay_out_pixel(const source *s, int32_t y, int32_t x)
{
    const int32_t top = mj_origin(&s->y, y), left = mj_origin(&s->x, x);
    for (int32_t tap = 0; tap < s->y.taps; tap++) {
        const int8_t *row = row_at(s, top + tap * s->y.dilation, left, s->spare_rows);
        uint32_t *patch = s->patches + (uint32_t)tap * s->row_terms;
        if (s->widens) {
            widen(row, s->row_words, s->offsets, patch);
        } else {
            mj_copy_bytes((int8_t *)patch, row, 4 * s->row_words);
        }
    }
}

/* How many tiles in a row, from output (y, x) on, lie wholly in the input. */
static int32_t plain_tiles(const source *s, int32_t y, int32_t x)
{
    const int32_t left = mj_origin(&s->x, x);
    if (!is_plain(s, mj_origin(&s->y, y), left)) {
        return 0;
    }
    const int32_t plain = (s->last_plain_x - left) / s->x.stride + 1;
    return (plain < s->x.output - x ? plain : s->x.output - x) / MJ_TILE;
}

void mj_convolve(const mj_convolution *c, const mj_window *window, const mj_operands *operands)
{
    const uint32_t row_bytes = row_bytes_of(window, c->element_bytes);
    const uint32_t row_terms = mj_row_terms(row_bytes, c->element_bytes);
    const int32_t pixel_bytes = window->input_channels * (int32_t)c->element_bytes;
    const int32_t line_bytes = window->x.input * pixel_bytes, zero_point = (int8_t)c->zero_point;
    const uint32_t terms = (uint32_t)window->y.taps * row_terms, pixels = tile_pixels(window);
    uint32_t *patches = operands->scratch;
    const source s = {
        .input = operands->input,
        .patches = patches,
        .patches_end = patches + pixels * terms,
        .spare_rows = patches + pixels * (terms + 1),
        .y = window->y,
        .x = window->x,
        .pixel_bytes = pixel_bytes,
        .line_bytes = line_bytes,
        .last_plain_y = window->y.input - 1 - (window->y.taps - 1) * window->y.dilation,
        .last_plain_x = window->x.dilation == 1 ? window->x.input - window->x.taps : -1,
        .row_skip_bytes =
            (int32_t)(mj_times(window->y.dilation, line_bytes) - 4 * mj_words(row_bytes)),
        .row_words = mj_words(row_bytes),
        .row_terms = row_terms,
        .offsets = mj_make_pair(-zero_point, -zero_point),
        .padding_word = (uint8_t)zero_point * 0x01010101u,
        .widens = c->element_bytes == 1,
        .lay_out_plain = c->element_bytes == 1 ? widen_plain_tile : copy_plain_tile,
    };
    const int32_t output_bytes = window->output_channels * (int32_t)c->element_bytes;
    int8_t *output = operands->output;
    for (int32_t done = 0, all = s.y.output * s.x.output; done < all;) {
        const int32_t y = done / s.x.output, x = done % s.x.output;
        int32_t tiles = plain_tiles(&s, y, x);
        if (tiles > 0) {
            const int8_t *row = s.input + offset_of(&s, mj_origin(&s.y, y), mj_origin(&s.x, x));
            const int32_t step = s.x.stride * pixel_bytes, gaps[] = {step, 2 * step, 3 * step};
            done += MJ_TILE * tiles;
            do {
                s.lay_out_plain(&s, row, gaps);
                c->multiply_tile(c->context, output);
                row += MJ_TILE * step, output += MJ_TILE * output_bytes;
            } while (--tiles);
        } else if (all - done >= MJ_TILE) {
            lay_out_tile(&s, y, x);
            c->multiply_tile(c->context, output);
            done += MJ_TILE, output += MJ_TILE * output_bytes;
        } else {
            lay_out_pixel(&s, y, x);
            c->multiply_pixel(c->context, output);
            done++, output += output_bytes;
        }
    }
}
