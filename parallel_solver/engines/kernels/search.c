#include "search.h"

#include <stdlib.h>

enum { WORK_PER_CHECK = 1 << 16 };
/* With more than this many halves of the largest number to go, all children are looked up
 * before any is searched. In a shorter game, the cache misses cost more than they save. */
enum { HALVES_TO_LOOK_AHEAD = 7 };

Search *search_new(const int64_t *numbers, int count, Ending ending) {
    Search *state = malloc(sizeof *state);
    if (!state)
        return NULL;
    board_init(&state->board, numbers, count, ending);
    size_t frames = (size_t)state->board.longest + 1;
    state->work = 0;
    state->next_check = WORK_PER_CHECK;
    state->frames = malloc(frames * sizeof(Frame));
    state->moves = malloc((frames * (size_t)state->board.kinds + 1) * sizeof(Move));
    if (state->frames && state->moves)
        return state;
    search_free(state);
    return NULL;
}

void search_free(Search *state) {
    free(state->frames);
    free(state->moves);
    free(state);
}

static bool has_key(const Board *board) {
    return board->depth <= board->keyed_depth;
}

static bool looks_ahead(const Search *state) {
    const Board *board = &state->board;
    int64_t need = board->sum - board->ending.spare;
    int64_t largest = board->kind[board->kind->previous].value;
    return board->depth < board->keyed_depth &&
           (state->memo.dense || 2 * need > HALVES_TO_LOOK_AHEAD * largest);
}

/* In a long game with repeats, transpositions are so common that move ordering costs more than
 * it saves. */
static bool meets_most_positions(const Search *state) {
    const Board *board = &state->board;
    return state->memo.dense && board->count + board->depth >= 2 * board->kinds;
}

/* Drops the moves that the memo knows to lose. True if it knows one to win. */
static bool look_ahead(const Search *state, Frame *frame) {
    const Board *board = &state->board;
    for (int i = 0; i < frame->count; i++)
        __builtin_prefetch(place_of(state->memo, key_after(board, frame->moves[i].kind)));
    int open = 0;
    for (int i = 0; i < frame->count; i++) {
        Answer child = recall(state->memo, key_after(board, frame->moves[i].kind));
        if (child == LOSES)
            return true;
        frame->moves[open].kind = frame->moves[i].kind;
        open += child == UNKNOWN;
    }
    frame->count = open;
    return false;
}

static Answer leave(const Search *state, const Frame *frame, Answer answer) {
    if (has_key(&state->board))
        remember(state->memo, frame->key, answer, state->work - frame->work_before);
    return answer;
}

/* Starts on an unfinished position. UNKNOWN means that the frame has its moves to try. */
static Answer enter(Search *state, Frame *frame, Move *moves) {
    const Board *board = &state->board;
    if (has_key(board)) { /* the entry arrives while the moves are listed */
        frame->key = key_after(board, 0);
        __builtin_prefetch(place_of(state->memo, frame->key));
    }
    bool wins = false;
    frame->work_before = state->work;
    frame->moves = moves;
    frame->count = list_moves(board, moves, &wins);
    state->work += (uint64_t)board->kinds;
    if (wins || !frame->count)
        return wins ? WINS : LOSES;
    Answer known = has_key(board) ? recall(state->memo, frame->key) : UNKNOWN;
    if (known != UNKNOWN)
        return known;
    if (looks_ahead(state) && look_ahead(state, frame))
        return leave(state, frame, WINS);
    if (meets_most_positions(state))
        rate_by_size(moves, frame->count);
    else
        rate_moves(board, state->history, moves, frame->count);
    return UNKNOWN;
}

static bool must_stop(Search *state) {
    if (state->work < state->next_check)
        return false;
    state->next_check = state->work + WORK_PER_CHECK;
    return !state->carry_on(state->context);
}

Answer look_up(const Search *state) {
    const Board *board = &state->board;
    Answer answer = at_a_glance(board);
    if (answer == UNKNOWN && has_key(board))
        answer = recall(state->memo, key_after(board, 0));
    return answer;
}

Answer search(Search *state) {
    Board *board = &state->board;
    Frame *frame = state->frames;
    int depth = board->depth;
    Answer answer = look_up(state);
    if (answer != UNKNOWN)
        return answer;
    answer = enter(state, frame, state->moves);
    while (answer == UNKNOWN || frame > state->frames) {
        if (answer != UNKNOWN) { /* a child is solved: back to its parent */
            frame--;
            take_back(board, board->depth - 1);
            learn(state->history, frame->trying, answer);
            answer = answer == LOSES ? leave(state, frame, WINS) : UNKNOWN;
        } else if (frame->count == 0) {
            answer = leave(state, frame, LOSES);
        } else if (must_stop(state)) {
            take_back(board, depth);
            return UNKNOWN;
        } else {
            frame->trying = take_best(frame->moves, frame->count--);
            play(board, frame->trying.kind);
            answer = enter(state, frame + 1, frame->moves + frame->count);
            frame++;
        }
    }
    return answer;
}

static int by_promise(const void *first, const void *second) {
    const Move *one = first, *other = second;
    if (one->promise == other->promise)
        return one->kind - other->kind;
    return one->promise > other->promise ? -1 : 1;
}

int order_moves(Search *state) {
    bool wins = false;
    int count = list_moves(&state->board, state->moves, &wins);
    if (count > 1) {
        rate_moves(&state->board, state->history, state->moves, count);
        qsort(state->moves, (size_t)count, sizeof(Move), by_promise);
    }
    return count;
}
