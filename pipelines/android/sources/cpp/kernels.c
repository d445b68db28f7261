// The native half of Kernels.kt. Layers.kt has checked every size that arrives here against its buffer.
#include <jni.h>
#include <stddef.h>
#include <stdint.h>

// All that is used of libc, declared here so that the file also builds with no NDK.
void *malloc(size_t);
void free(void *);
unsigned long getauxval(unsigned long);
#define memcpy __builtin_memcpy
#define memset __builtin_memset
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CEIL(a, b) (((a) + (b) - 1) / (b))

enum { CONVOLUTION, DEPTHWISE, MAX_POOL, AVERAGE_POOL };

typedef struct {
    int kind, height, width, channels, out_width, out_channels, kernel_height, kernel_width, stride_y, stride_x;
    int top, left, in_zero, zero, low, high;
} Window;

typedef struct { int a_zero, a_above, a_below, b_zero, b_gain, shift, zero, low, high, flip; } Sum;

typedef struct {
    int lanes, group, offset;
    int (*convolve)(const Window *, const int8_t *, const char *, int8_t *, int, int);
    int (*pool)(const Window *, const int8_t *, int8_t *, int, int);
    void (*add)(Sum, const int8_t *, const int8_t *, int8_t *, int);
} InstructionSet;

// simd.h is compiled once for each instruction set. DOT adds to each 32-bit lane the products of the CELLs in it.
// A tile of PIXELS by BLOCKS vectors of sums fills the registers.
#if defined(__aarch64__)
#include <arm_neon.h>
#define SET(name) name##_plain
#define TARGET "neon"
#define CELL int8_t
enum { SET(lanes) = 4, SET(pixels) = 4, SET(blocks) = 4 };
// Two products fit 16 bits, since no weight is -128.
#define DOT(sum, x, w) \
    sum = vpadalq_s16(sum, vpaddq_s16(vmull_s8(vget_low_s8(x), vget_low_s8(w)), vmull_high_s8(x, w)))
#include "simd.h"

#define SET(name) name##_dot
#define TARGET "dotprod"
#define CELL int8_t
enum { SET(lanes) = 4, SET(pixels) = 6, SET(blocks) = 4 };
#define DOT(sum, x, w) __asm__("sdot %0.4s, %1.16b, %2.16b" : "+w"(sum) : "w"(x), "w"(w))
#include "simd.h"

static const InstructionSet *const sets[] = {&set_plain, &set_dot};
static int best_set(void) { return getauxval(16) >> 20 & 1; }  // AT_HWCAP, HWCAP_ASIMDDP
#else
#define SET(name) name##_plain
#define CELL int16_t
enum { SET(lanes) = 4, SET(pixels) = 4, SET(blocks) = 2 };
#define DOT(sum, x, w) sum += (x << 16 >> 16) * (w << 16 >> 16) + (x >> 16) * (w >> 16)
#include "simd.h"

#if defined(__x86_64__)
#include <immintrin.h>
#define SET(name) name##_avx2
#define TARGET "avx2"
#define CELL int16_t
enum { SET(lanes) = 8, SET(pixels) = 6, SET(blocks) = 2 };
#define DOT(sum, x, w) sum += (Ints)_mm256_madd_epi16((__m256i)x, (__m256i)w)
#include "simd.h"

#define SET(name) name##_vnni
#define TARGET "avx512vnni,avx512bw,avx512vl"
#define CELL uint8_t
enum { SET(lanes) = 16, SET(pixels) = 8, SET(blocks) = 3 };
#define DOT(sum, x, w) sum = (Ints)_mm512_dpbusd_epi32((__m512i)sum, (__m512i)x, (__m512i)w)
#include "simd.h"

static const InstructionSet *const sets[] = {&set_plain, &set_avx2, &set_vnni};
static int best_set(void) { return __builtin_cpu_supports("avx512vnni") ? 2 : !!__builtin_cpu_supports("avx2"); }
#else
static const InstructionSet *const sets[] = {&set_plain};
static int best_set(void) { return 0; }
#endif
#endif

#define NATIVE(type, name, ...) \
    JNIEXPORT type JNICALL Java_squeezedet_builtin_Kernels_##name(JNIEnv *env, jobject self, ##__VA_ARGS__)
#define AT(buffer) (*env)->GetDirectBufferAddress(env, buffer)
#define ALIGNED(buffer) ((char *)(((uintptr_t)AT(buffer) + 63) & ~(uintptr_t)63))

NATIVE(jint, bestSet) { return best_set(); }

// How many DOTs make one sum. A convolution groups the cells along a kernel's row, and a depthwise one down a column.
static int steps_of(const Window *w, int group) {
    if (w->kind == DEPTHWISE) return CEIL(w->kernel_height, group) * w->kernel_width;
    return w->kernel_height * CEIL(w->kernel_width * w->channels, group);
}

NATIVE(jlong, packedBytes, jint set, jobject window) {
    const Window *w = AT(window);
    const int lanes = sets[set]->lanes;
    return 63 + (jlong)CEIL(w->out_channels, lanes) * lanes * 4 * (2 + steps_of(w, sets[set]->group));
}

// Into zeroes. Each block of channels gets a vector of biases, one of scales, and one of weights for each step.
NATIVE(void, pack, jint set, jobject window, jobject kernel, jobject biases, jobject scales, jobject packed) {
    const Window *w = AT(window);
    const int8_t *weights = AT(kernel);
    const int lanes = sets[set]->lanes, group = sets[set]->group, steps = steps_of(w, group);
    const int depthwise = w->kind == DEPTHWISE, run = w->kernel_width * (depthwise ? 1 : w->channels);
    for (int c = 0; c < w->out_channels; c++) {
        int32_t *lane = (int32_t *)ALIGNED(packed) + c / lanes * lanes * (2 + steps) + c % lanes, total = 0;
        for (int y = 0; y < w->kernel_height; y++)
            for (int i = 0; i < run; i++) {
                int at = y * run + i;
                int weight = weights[depthwise ? at * w->channels + c : c * w->kernel_height * run + at];
                int step = depthwise ? y / group * run + i : y * CEIL(run, group) + i / group;
                int bits = 32 / group, place = (depthwise ? y : i) % group;
                lane[(2 + step) * lanes] |= (weight & ((1u << bits) - 1)) << bits * place;
                total += weight;
            }
        lane[0] = ((int32_t *)AT(biases))[c] - total * (w->in_zero + sets[set]->offset);
        lane[lanes] = ((int32_t *)AT(scales))[c];
    }
}

// The output's rows from `first` up to `end`. False if memory ran out.
NATIVE(jboolean, slide, jint set, jobject window, jobject in, jobject packed, jobject out, jint first, jint end) {
    const Window *w = AT(window);
    if (w->kind >= MAX_POOL) return sets[set]->pool(w, AT(in), AT(out), first, end);
    return sets[set]->convolve(w, AT(in), ALIGNED(packed), AT(out), first, end);
}

NATIVE(void, add, jint set, jobject sum, jobject a, jobject b, jobject out, jint first, jint end) {
    const int8_t *x = AT(a), *y = AT(b);
    sets[set]->add(*(Sum *)AT(sum), x + first, y + first, (int8_t *)AT(out) + first, end - first);
}

NATIVE(void, copy, jobject in, jobject sources, jobject out, jobject targets, jint run, jint first, jint end) {
    const char *from = AT(in);
    char *to = AT(out);
    const int32_t *source = AT(sources), *target = AT(targets);
    for (int i = first; i < end; i++) __builtin_memmove(to + target[i], from + source[i], run);
}
