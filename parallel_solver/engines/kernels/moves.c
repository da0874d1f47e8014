/* In the proofs, `need` is the sum of the numbers left less the spare, and `reach` is the largest
 * number left where passing the total wins, and otherwise 0. By the ending, a position is won
 * when need <= reach. That one form covers all rules: `exact` is `misere` with one more to go. */
#include "moves.h"

enum { MOST_PAIRS = 32, GLANCED_AT = 3, TALLY_BITS = 16, MOST_TRIES = 1000 };
enum { CHEAPNESS_SQUARINGS = 4 }; /* the 16th power, found by counting the positions visited */
static const uint32_t NO_TALLY = UINT32_MAX;
static const float LIKELY = 0.6f, PER_MARGIN = 0.01f, UNLIKELY = 0.3f;

/* The smallest numbers left, ascending, and the largest, descending; 0 where there are no more. */
typedef struct {
    int64_t low[MOST_PAIRS + 1], high[MOST_PAIRS + 1];
} Ends;

/* What the closed forms need to know of a position. */
typedef struct {
    int count;
    int64_t sum, smallest, largest;
} Outline;

static void find_ends(const Board *board, Ends *ends, int wanted) {
    const Kind *kind = board->kind, *low = kind + kind->next, *high = kind + kind->previous;
    for (int i = 0, lows = 0, highs = 0; i < wanted; i++) {
        ends->low[i] = low->value;
        ends->high[i] = high->value;
        if (++lows == low->copies) {
            low = kind + low->next;
            lows = 0;
        }
        if (++highs == high->copies) {
            high = kind + high->previous;
            highs = 0;
        }
    }
}

/* The i-th smallest number that is left after `move`. */
static inline int64_t low_after(const Ends *ends, int64_t move, int i) {
    return ends->low[i + (ends->low[i] >= move)];
}

static inline int64_t high_after(const Ends *ends, int64_t move, int i) {
    return ends->high[i + (ends->high[i] <= move)];
}

static inline int64_t reach(const Ending *ending, int64_t largest) {
    return ending->without_largest ? largest : 0;
}

static inline Answer glance(const Ending *ending, Outline at) {
    int64_t gap = at.sum - ending->spare - reach(ending, at.largest);
    if (gap <= 0 || at.count < ending->horizon ||
        (at.count == ending->horizon && at.sum > ending->finished))
        return WINS;
    /* Every move closes the gap, and so hands over a won position. That holds for the largest
     * number too: it leaves a need of at most the smallest, which is then within reach. */
    if (gap <= at.smallest && at.count > 1)
        return LOSES;
    if (ending->horizon < 0)
        return UNKNOWN;
    /* If even the largest number, played every time, ends nothing before the horizon, then the
     * player whose turn it is there wins. */
    int plies = at.count - ending->horizon;
    int64_t least = at.sum - (plies + 1) * at.largest;
    if (least > ending->spare && least > ending->finished)
        return plies % 2 ? LOSES : WINS;
    return UNKNOWN;
}

Answer at_a_glance(const Board *board) {
    const Kind *kind = board->kind;
    Outline at = {board->count, board->sum, kind[kind->next].value, kind[kind->previous].value};
    return glance(&board->ending, at);
}

static inline bool within(int64_t gap, int64_t smallest) {
    return gap > 0 && gap <= smallest;
}

/* Whether, after `move`, the opponent can leave a gap that every number closes: see glance().
 * `below` is the largest number then left that does not close the gap itself, or 0. */
static inline bool has_reply(const Board *board, const Ends *ends, int64_t move, int64_t below) {
    const Ending *ending = &board->ending;
    int64_t need = board->sum - ending->spare - move;
    int64_t smallest = low_after(ends, move, 0), largest = high_after(ends, move, 0);
    int64_t gap = need - reach(ending, largest), second = high_after(ends, move, 1);
    /* Any number but the largest leaves the reach as it is, and the smallest no smaller. */
    if (ending->without_largest && below > second)
        below = second;
    return within(gap - below, smallest) || within(gap - smallest, low_after(ends, move, 1)) ||
           within(need - largest - reach(ending, second), smallest);
}

static int list_open_moves(const Board *board, Move *moves, bool *wins) {
    const Ending ending = board->ending;
    const Kind *kind = board->kind, *below = kind + kind->previous;
    /* A reply must leave two numbers, and stay clear of the horizon. */
    bool replies = board->count > GLANCED_AT && board->count - 2 > ending.horizon;
    Ends ends;
    find_ends(board, &ends, GLANCED_AT);
    int found = 0;
    for (int at = kind->next; at; at = kind[at].next) {
        int64_t move = kind[at].value;
        Outline child = {board->count - 1, board->sum - move, low_after(&ends, move, 0),
                         high_after(&ends, move, 0)};
        int64_t gap = child.sum - ending.spare - reach(&ending, child.largest);
        if (gap <= 0) /* the gap never grows with the move, so all later children are won too */
            break;
        Answer answer = glance(&ending, child);
        if (answer == LOSES) {
            moves[0].kind = at;
            *wins = true;
            return 1;
        }
        while (below->value >= gap)
            below = kind + below->previous;
        bool gone = below == kind + at && below->copies == 1;
        int64_t reply = gone ? kind[below->previous].value : below->value;
        if (answer == UNKNOWN && !(replies && has_reply(board, &ends, move, reply)))
            moves[found++].kind = at;
    }
    return found;
}

int list_moves(const Board *board, Move *moves, bool *wins) {
    const Kind *kind = board->kind;
    /* Further from the end, no child is marked or lost at a glance, and a reply is rare. */
    int64_t in_sight = GLANCED_AT * kind[kind->previous].value + kind[kind->next].value;
    if (board->ending.horizon >= 0 || board->sum - board->ending.spare <= in_sight)
        return list_open_moves(board, moves, wins);
    int found = 0;
    for (int at = kind->next; at; at = kind[at].next)
        moves[found++].kind = at;
    return found;
}

/* How likely the position after `move` is to lose; see score() in python_search.py. */
static inline int64_t score(const Board *board, const Ends *ends, int pairs, int64_t move) {
    int64_t need = board->sum - move - board->ending.spare, paired = 0;
    if (!board->ending.without_largest)
        need -= low_after(ends, move, 0);
    for (int i = 0; i < pairs; i++) {
        int64_t low = low_after(ends, move, i), before = paired;
        paired += low + high_after(ends, move, i);
        if (paired >= need) {
            int64_t room = need - 1 - (paired - low);
            if (room >= 0)
                return paired - need < room ? paired - need : room;
            return room > before - need ? room : before - need;
        }
    }
    return paired - need;
}

/* Positions are of one sort if they agree in sum and count, and in two numbers at each end. */
static inline uint32_t sort_of(const Board *board, const Ends *ends, int64_t move, int bits) {
    const uint64_t odd = UINT64_C(0x9E3779B97F4A7C15);
    uint64_t sort = (uint64_t)(board->sum - move) * MAX_KINDS + (uint64_t)board->count;
    for (int i = 0; i < 2; i++) {
        sort = sort * odd + (uint64_t)low_after(ends, move, i);
        sort = sort * odd + (uint64_t)high_after(ends, move, i);
    }
    return (uint32_t)(sort * odd >> (64 - bits));
}

/* About how many pairs score() needs, if each is worth twice the mean number. */
static int count_pairs(const Board *board) {
    int64_t need = board->sum - board->ending.spare;
    int64_t pairs = need * board->count / board->sum / 2 + 2, most = (board->count - 1) / 2;
    pairs = pairs < most ? pairs : most;
    return pairs < MOST_PAIRS ? (int)pairs : MOST_PAIRS;
}

/* A larger move leaves a far smaller subgame. `share` is the move over the largest number. */
static inline float cheapness(float share) {
    float power = 1 + share;
    for (int i = 0; i < CHEAPNESS_SQUARINGS; i++)
        power *= power;
    return power;
}

/* The promise is the share of such children that lost, with the score's guess as one more try,
 * weighted so that cheap proofs are tried first. */
void rate_moves(const Board *board, History history, Move *moves, int count) {
    int pairs = count_pairs(board);
    Ends ends;
    find_ends(board, &ends, pairs < GLANCED_AT ? GLANCED_AT : pairs + 1);
    float per_largest = 1 / (float)ends.high[0];
    for (Move *next = moves; next < moves + count; next++) {
        int64_t move = board->kind[next->kind].value;
        next->tally = sort_of(board, &ends, move, history.bits);
        uint32_t tally = atomic_load_explicit(history.tallies + next->tally, memory_order_relaxed);
        float tried = (float)(tally >> TALLY_BITS), lost = (float)(tally % (1 << TALLY_BITS));
        float margin = (float)score(board, &ends, pairs, move);
        float guess = margin >= 0 ? LIKELY + PER_MARGIN * margin : UNLIKELY / (1 - margin);
        next->promise = (lost + guess) / (tried + 1) * cheapness((float)move * per_largest);
    }
}

void rate_by_size(Move *moves, int count) {
    for (int i = 0; i < count; i++)
        moves[i] = (Move){moves[i].kind, NO_TALLY, (float)moves[i].kind};
}

Move take_best(Move *moves, int count) {
    int best = 0;
    float most = moves[0].promise;
    for (int i = 1; i < count; i++)
        if (moves[i].promise > most) {
            most = moves[i].promise;
            best = i;
        }
    Move taken = moves[best];
    moves[best] = moves[count - 1];
    return taken;
}

void learn(History history, Move move, Answer child) {
    if (move.tally == NO_TALLY)
        return;
    _Atomic uint32_t *place = history.tallies + move.tally;
    uint32_t tally = atomic_load_explicit(place, memory_order_relaxed);
    uint32_t tried = (tally >> TALLY_BITS) + 1, lost = tally % (1 << TALLY_BITS) + (child == LOSES);
    if (tried > MOST_TRIES) { /* so that recent outcomes count for more */
        tried /= 2;
        lost /= 2;
    }
    atomic_store_explicit(place, tried << TALLY_BITS | lost, memory_order_relaxed);
}
