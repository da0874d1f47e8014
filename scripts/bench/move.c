/* The limit for the block kernel: a loop that moves the same data, and computes nothing.
 * It writes the OR of the children's slots into a block's slot. */
#include <stddef.h>
#include <stdint.h>

enum { CACHE_LINE = 64, LINES = 3, FETCH_AHEAD = 1152 };
typedef uint64_t Line __attribute__((vector_size(CACHE_LINE)));

void move_block(char *table, size_t block_bytes, size_t slot, const size_t *children, int count) {
    for (size_t at = 0; at + sizeof(Line[LINES]) <= block_bytes; at += sizeof(Line[LINES])) {
        Line lines[LINES] = {0}, *block = (Line *)(table + slot * block_bytes + at);
        for (int child = 0; child < count; child++) {
            const char *from = table + children[child] * block_bytes + at;
            for (int i = 0; i < LINES; i++) {
                __builtin_prefetch(from + FETCH_AHEAD + i * CACHE_LINE);
                lines[i] |= ((const Line *)from)[i];
            }
        }
        for (int i = 0; i < LINES; i++)
            block[i] = lines[i];
    }
}
