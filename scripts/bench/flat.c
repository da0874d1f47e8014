/* The "flat C" baseline: a scalar search with a byte for each position, largest move first. */
#include <stdint.h>
#include <stdlib.h>

enum { UNSEEN, WINS, LOSES };

static int wins(uint8_t *memo, uint32_t left, int remaining) {
    if (32 - __builtin_clz(left) >= remaining)
        return 1;
    if (memo[left] != UNSEEN)
        return memo[left] == WINS;
    for (uint32_t rest = left; rest;) {
        int number = 32 - __builtin_clz(rest);
        uint32_t bit = UINT32_C(1) << (number - 1);
        rest ^= bit;
        if (!wins(memo, left ^ bit, remaining - number)) {
            memo[left] = WINS;
            return 1;
        }
    }
    memo[left] = LOSES;
    return 0;
}

/* For n up to 31. Returns -1 if there is no memory. */
int can_i_win(int n, int total) {
    if (n * (n + 1) / 2 < total)
        return 0;
    uint8_t *memo = calloc((size_t)1 << n, 1);
    if (!memo)
        return -1;
    int result = wins(memo, (UINT32_C(1) << n) - 1, total);
    free(memo);
    return result;
}
