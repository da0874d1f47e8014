/* What the kernels for x86-64 share, such as asking the processor what it runs. For that,
 * __builtin_cpu_supports() is of no use: it always says no in a library that zig has built. */
#ifndef X86_H
#define X86_H

#include <cpuid.h>
#include <immintrin.h>
#include <stdatomic.h>
#include <stdbool.h>

#define HAS_STREAM

static inline void end_streaming(void) {
    _mm_sfence();
}

/* The registers that the operating system must save, as bits of XCR0. */
enum { AVX_REGISTERS = 0x06, AVX512_REGISTERS = 0xE6 };

static bool ask_processor(unsigned features, unsigned registers) {
    enum { BASIC_LEAF = 1, EXTENDED_LEAF = 7 };
    const unsigned basic = bit_OSXSAVE | bit_POPCNT;
    unsigned a, b, c, d;
    if (!__get_cpuid(BASIC_LEAF, &a, &b, &c, &d) || (c & basic) != basic)
        return false;
    __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    return (a & registers) == registers && __get_cpuid_count(EXTENDED_LEAF, 0, &a, &b, &c, &d) &&
           (b & features) == features;
}

/* Each file that includes this asks only once, because cpuid is slow in a virtual machine. */
static bool x86_runs(unsigned features, unsigned registers) {
    static _Atomic enum { NOT_ASKED, NO, YES } answer;
    if (answer == NOT_ASKED)
        answer = ask_processor(features, registers) ? YES : NO;
    return answer == YES;
}

#endif
