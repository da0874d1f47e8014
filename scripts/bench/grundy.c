/* The baseline for Grundy values: plain C for the pool 1..n under `reach`, with n of 11 or more.
 * Its index is the mask of the numbers left. A set of values is a word with a bit for each. */
#include <stddef.h>
#include <stdint.h>

enum { LOW = 11, BLOCK = 1 << LOW };

/* On entry `sets` holds the values of the children outside this stretch, and on exit each
 * position's own. A finished position has no moves, so its value is 0. */
static void resolve(uint32_t *sets, const int *sums, int size, int spare) {
    if (size == 8) {
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++) {
            uint32_t seen = sets[i];
            for (int bit = 1; bit < 8; bit *= 2)
                seen |= i & bit ? sets[i ^ bit] : 0;
            sets[i] = sums[i] <= spare ? 1 : ~seen & (seen + 1);
        }
        return;
    }
    int half = size / 2;
    resolve(sets, sums, half, spare);
    for (int i = 0; i < half; i++)
        sets[half + i] |= sets[i];
    resolve(sets + half, sums + half, half, spare);
}

void grundy(int n, int total, uint8_t *values) {
    int spare = n * (n + 1) / 2 - total, sums[BLOCK] = {0};
    for (int i = 1; i < BLOCK; i++)
        sums[i] = sums[i & (i - 1)] + __builtin_ctz(i) + 1;
    for (size_t block = 0; block < (size_t)1 << n; block += BLOCK) {
        uint32_t sets[BLOCK] = {0};
        int high_sum = 0;
        for (int bit = LOW; bit < n; bit++) {
            if (!(block >> bit & 1))
                continue;
            const uint8_t *child = values + (block ^ (size_t)1 << bit);
            for (int i = 0; i < BLOCK; i++)
                sets[i] |= 1u << child[i];
            high_sum += bit + 1;
        }
        resolve(sets, sums, BLOCK, spare - high_sum);
        for (int i = 0; i < BLOCK; i++)
            values[block + i] = __builtin_ctz(sets[i]);
    }
}
