// The kernels, for the instruction set that kernels.c has just described. They round as LiteRT's XNNPACK does.
#ifdef TARGET
#define KERNEL static __attribute__((target(TARGET), min_vector_width(LANES * 32)))
#else
#define KERNEL static
#endif
#define LANES SET(lanes)
#define PIXELS SET(pixels)
#define GROUP (4 / (int)sizeof(CELL))
#define OFFSET ((CELL)-1 > 0 ? 128 : 0)
#define Ints SET(Ints)
#define UNROLLED _Pragma("unroll")
#define EACH_BLOCK UNROLLED for (int b = 0; b < SET(blocks); b++) if (b < blocks)

typedef int32_t Ints __attribute__((vector_size(LANES * 4), aligned(1), may_alias));

// One tile's sums. Each pixel reads `outer` runs of `inner` steps, starting at its place in the staged input.
KERNEL inline __attribute__((always_inline)) void SET(tile)(
    const Window *w, int depthwise, int blocks, const char *in, const int *places, int outer, ptrdiff_t outer_bytes,
    int inner, const Ints *packed, int8_t *out
) {
    typedef float Floats __attribute__((vector_size(LANES * 4)));
    typedef int8_t Bytes __attribute__((vector_size(LANES), aligned(1)));
    const ptrdiff_t block = 2 + outer * inner, inner_bytes = depthwise ? 4 * w->channels : 4, pitch = w->out_channels;
    const Ints *weights = packed + 2;
    Ints sums[PIXELS][SET(blocks)];
    UNROLLED for (int p = 0; p < PIXELS; p++) EACH_BLOCK sums[p][b] = packed[b * block];
    for (int y = 0; y < outer; y++) {
        const char *step = in + y * outer_bytes;
        _Pragma("nounroll") for (int i = 0; i < inner; i++, weights++, step += inner_bytes)
            UNROLLED for (int p = 0; p < PIXELS; p++) {
                int32_t cells;
                memcpy(&cells, step + places[p], 4);
                EACH_BLOCK {
                    Ints x = depthwise ? ((const Ints *)(step + places[p]))[b] : (Ints){0} + cells;
                    Ints weight = weights[b * block];
                    DOT(sums[p][b], x, weight);
                }
            }
    }
    // Adding 1.5 * 2^23 rounds a float to the nearest even integer, which is then in its low bits.
    const int base = 0x4B400000 - w->zero;
    const Ints low = (Ints){0} + base + w->low, high = (Ints){0} + base + w->high;
    UNROLLED for (int p = 0; p < PIXELS; p++) EACH_BLOCK {
        Floats scaled = __builtin_convertvector(sums[p][b], Floats) * (Floats)packed[b * block + 1];
        Ints whole = __builtin_elementwise_min(__builtin_elementwise_max((Ints)(scaled + 12582912.0f), low), high);
        *(Bytes *)(out + p * pitch + b * LANES) = __builtin_convertvector(whole - base, Bytes);
    }
}

// Input rows from `first` on as CELLs, `length` to a row, with the padding written out so that tiles meet no edge.
KERNEL void SET(stage)(const Window *w, const int8_t *in, CELL *restrict to, int first, int rows, int length) {
    const int whole = w->width * w->channels, start = w->left * w->channels, count = MIN(whole, length - start);
    const CELL blank = w->in_zero + OFFSET;
    for (int y = first; y < first + rows; y++, to += length) {
        int i = 0;
        if (y >= 0 && y < w->height) {
            for (; i < start; i++) to[i] = blank;
            for (; i < start + count; i++) to[i] = in[y * whole - start + i] + OFFSET;
        }
        for (; i < length; i++) to[i] = blank;
    }
}

KERNEL int SET(convolve)(const Window *w, const int8_t *in, const char *packed, int8_t *out, int first, int end) {
    const int depthwise = w->kind == DEPTHWISE, rows = end - first, pixels = rows * w->out_width;
    const int outer = depthwise ? CEIL(w->kernel_height, GROUP) : w->kernel_height;
    const int inner = depthwise ? w->kernel_width : CEIL(w->kernel_width * w->channels, GROUP);
    const int length = ((w->out_width - 1) * w->stride_x + w->kernel_width) * w->channels;
    const int in_rows = (rows - 1) * w->stride_y + (depthwise ? outer * GROUP : outer);
    // Tiles read and write whole vectors and whole tiles of pixels, so each of these has room to spare.
    CELL *staged = malloc(sizeof(CELL) * in_rows * length + 4);
    CELL *columns = depthwise ? malloc((size_t)4 * rows * outer * length + 4 * LANES) : staged;
    int *places = malloc(sizeof(int) * (pixels + PIXELS));
    int8_t *result = malloc((size_t)(pixels + PIXELS) * w->out_channels + LANES);
    const int enough = staged && columns && places && result;
    if (!enough) goto done;

    SET(stage)(w, in, staged, first * w->stride_y - w->top, in_rows, length);
    // A depthwise lane holds GROUP cells from down a column, so that one DOT does as many of the kernel's rows.
    for (int plane = 0; depthwise && plane < rows * outer; plane++) {
        const CELL *restrict from = staged + (plane / outer * w->stride_y + plane % outer * GROUP) * length;
        uint32_t *restrict to = (uint32_t *)columns + plane * length;
        for (int i = 0; i < length; i++) {
            uint32_t lane = 0;
            UNROLLED for (int g = 0; g < GROUP; g++)
                lane |= (from[g * length + i] & ~0u >> (32 - 32 / GROUP)) << 32 / GROUP * g;
            to[i] = lane;
        }
    }
    const int unit = depthwise ? 4 : sizeof(CELL), row = (depthwise ? outer : w->stride_y) * length;
    for (int y = 0; y < rows; y++)
        for (int x = 0; x < w->out_width; x++)
            places[y * w->out_width + x] = (y * row + x * w->stride_x * w->channels) * unit;
    for (int p = 0; p < PIXELS; p++) places[pixels + p] = 0;

    // Last channels first: their vector spills into the next pixel's first channels, which are written later.
    for (int last = CEIL(w->out_channels, LANES), blocks; last > 0; last -= blocks) {
        blocks = last / CEIL(last, SET(blocks));
        const int channel = (last - blocks) * LANES;
        const Ints *weights = (const Ints *)packed + (last - blocks) * (2 + outer * inner);
        const char *from = (const char *)columns + (depthwise ? 4 * channel : 0);
        // Each kind of tile is compiled apart, so that its sums stay in registers.
        UNROLLED for (int kind = 0; kind < 2; kind++) UNROLLED for (int n = 1; n <= SET(blocks); n++)
            if (kind == depthwise && n == blocks)
                for (int p = 0; p < pixels; p += PIXELS)
                    SET(tile)(w, kind, n, from, places + p, outer, length * unit, inner, weights,
                              result + p * w->out_channels + channel);
    }
    memcpy(out + first * w->out_width * w->out_channels, result, pixels * w->out_channels);
done:
    if (depthwise) free(columns);
    free(staged), free(places), free(result);
    return enough;
}

// Down the window's rows first, and then along it. Padding is no part of a maximum or a mean.
KERNEL int SET(pool)(const Window *window, const int8_t *in, int8_t *out, int first, int end) {
    const Window w = *window;
    const int length = w.width * w.channels;
    int8_t *restrict peaks = malloc(length);
    if (!peaks) return 0;
    out += first * w.out_width * w.channels;
    for (int y = first; y < end; y++) {
        const int above = y * w.stride_y - w.top, top = MAX(above, 0), bottom = MIN(above + w.kernel_height, w.height);
        memset(peaks, w.low, length);
        for (int row = top; w.kind == MAX_POOL && row < bottom; row++)
            for (int i = 0; i < length; i++) peaks[i] = MAX(peaks[i], in[row * length + i]);
        for (int x = 0; x < w.out_width; x++, out += w.channels) {
            const int edge = x * w.stride_x - w.left, left = MAX(edge, 0), right = MIN(edge + w.kernel_width, w.width);
            int c = 0;
            for (; w.kind == MAX_POOL && c < w.channels && w.channels >= 16; c += 16) {
                typedef int8_t Bytes __attribute__((vector_size(16), aligned(1)));
                const int at = MIN(c, w.channels - 16);  // The last vector overlaps the one before.
                Bytes peak = (Bytes){0} + (int8_t)-128;
                _Pragma("nounroll") for (int i = left; i < right; i++)
                    peak = __builtin_elementwise_max(peak, *(Bytes *)(peaks + i * w.channels + at));
                *(Bytes *)(out + at) = __builtin_elementwise_min(peak, (Bytes){0} + (int8_t)w.high);
            }
            for (; c < w.channels; c++) {
                int peak = -128, sum = 0, count = (bottom - top) * (right - left);
                for (int i = left; i < right; i++) {
                    peak = MAX(peak, peaks[i * w.channels + c]);
                    for (int row = top; w.kind == AVERAGE_POOL && row < bottom; row++)
                        sum += in[row * length + i * w.channels + c];
                }
                int value = w.kind == MAX_POOL ? peak : (sum + (sum > 0 ? count : -count) / 2) / count;
                out[c] = MIN(MAX(value, w.low), w.high);
            }
        }
    }
    free(peaks);
    return 1;
}

// In fixed point. `a` has one gain above its zero and one below, which makes this a leaky ReLU too.
KERNEL void SET(add)(Sum s, const int8_t *a, const int8_t *b, int8_t *out, int count) {
    for (int i = 0; i < count; i++) {
        int x = (int8_t)(a[i] ^ s.flip) - s.a_zero;
        int sum = x * (x < 0 ? s.a_below : s.a_above) + (b[i] - s.b_zero) * s.b_gain + (1 << (s.shift - 1));
        out[i] = MIN(MAX((sum >> s.shift) + s.zero, s.low), s.high);
    }
}

static const InstructionSet SET(set) = {LANES, GROUP, OFFSET, SET(convolve), SET(pool), SET(add)};

#undef KERNEL
#undef SET
#undef TARGET
#undef CELL
#undef DOT
