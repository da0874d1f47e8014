/* Resolves the moves inside words by transposing them as bytes.
 *
 * After the transposition a vector holds the same byte of many independent words. The six
 * numbers that choose the byte are then plain ORs between vectors, and the three inside the
 * byte are two table look-ups. The including file defines Vec, with LANES lanes of 16 bytes,
 * and zip_low, zip_high, look_up, load_row and store_row, which all work lane by lane.
 */
enum { PART_BYTES = 16, GROUP = PART_BYTES * LANES, NIBBLES = 16 };

HOT void transpose(Vec rows[PART_BYTES]) {
#pragma GCC unroll 4
    for (int gap = PART_BYTES / 2; gap > 0; gap /= 2) {
#pragma GCC unroll 16
        for (int i = 0; i < PART_BYTES; i++) {
            if (i & gap)
                continue;
            Vec first = rows[i], second = rows[i + gap];
            rows[i] = zip_low(first, second);
            rows[i + gap] = zip_high(first, second);
        }
    }
}

/* For each nibble of won bits, the losing bits of that game of two numbers. The compiler
 * folds this into two constants. */
HOT void fill_tables(uint8_t low[NIBBLES], uint8_t high[NIBBLES]) {
#pragma GCC unroll 16
    for (int won = 0; won < NIBBLES; won++) {
        int none_left = ~won & 0x1;
        int one_left = none_left ? 0 : ~won & 0x6;
        int both_left = one_left ? 0 : ~won & 0x8;
        low[won] = (uint8_t)(none_left | one_left | both_left);
        high[won] = (uint8_t)(low[won] << 4);
    }
}

/* `solved` keeps the earlier parts, still transposed. */
HOT void resolve_part(const Word *won, Word *const *lost, Vec *solved, int start) {
    uint8_t low[NIBBLES], high[NIBBLES];
    fill_tables(low, high);
    Vec rows[PART_BYTES];
#pragma GCC unroll 16
    for (int i = 0; i < PART_BYTES; i++)
        rows[i] = load_row(won + i * LANES, start);
    transpose(rows);
    for (int rest = start; rest; rest &= rest - 1)
#pragma GCC unroll 16
        for (int i = 0; i < PART_BYTES; i++)
            rows[i] |= solved[(start ^ (rest & -rest)) + i];
#pragma GCC unroll 16
    for (int i = 0; i < PART_BYTES; i++) {
#pragma GCC unroll 4
        for (int bit = 1; bit < PART_BYTES; bit *= 2)
            if (i & bit)
                rows[i] |= rows[i ^ bit];
        Vec first = look_up(low, rows[i] & 0xF);
        rows[i] = solved[start + i] = first | look_up(high, rows[i] >> 4 | first);
    }
    transpose(rows);
#pragma GCC unroll 16
    for (int i = 0; i < PART_BYTES; i++)
        store_row(lost + i * LANES, start, rows[i]);
}
