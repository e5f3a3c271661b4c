/* Short names for compiler features and for arithmetic that C lacks. */
#pragma once

#include <stdint.h>
#include <sys/param.h> /* MIN and MAX */

#define LIKELY(x) __builtin_expect(!!(x), 1)
#define UNLIKELY(x) __builtin_expect(!!(x), 0)
#define PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define UNUSED __attribute__((unused))
/* A loop over a column is compiled twice, and the loader picks the one that the CPU can run. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && \
	!defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define VECTORIZED __attribute__((target_clones("avx2", "default"), flatten))
#else
#define VECTORIZED
#endif

#define UNROLLED _Pragma("GCC unroll 8")

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)
