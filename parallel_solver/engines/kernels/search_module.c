/* The Python boundary of the search. python_search.py has the same functions, and documents them.
 */
#include "boundary.h"

#include "search.h"

static const int64_t MAX_VALUE = INT64_C(1) << 36; /* a sum times a count stays far from overflow */
static const char CAPSULE[] = "parallel_solver.game";

typedef struct {
    Search *state;
    bool dense;
    atomic_flag busy; /* a game has one board, so it serves one call at a time */
} Game;

/* The arguments that search, recall and order share. */
typedef struct {
    Game *game;
    Py_buffer memo, history;
    PyObject *used, *check;
    PyThreadState *thread;
} Call;

static int read_ending(PyObject *tuple, void *target) {
    long long spare, finished, most = MAX_SEARCHED * MAX_VALUE;
    int without_largest, horizon;
    if (!PyArg_ParseTuple(tuple, "LpiL", &spare, &without_largest, &horizon, &finished))
        return 0;
    *(Ending *)target = (Ending){spare, without_largest, horizon, finished};
    return require(spare >= -1 && spare <= most && finished >= -1 && finished <= most &&
                       horizon >= -2 * MAX_SEARCHED && horizon <= 2 * MAX_SEARCHED,
                   "ending out of range");
}

/* Returns NULL with an error set if the numbers are not valid, or there is no memory. */
static Search *new_search(PyObject *tuple, Ending ending) {
    int64_t *numbers = PyMem_Malloc(MAX_SEARCHED * sizeof *numbers);
    int count = numbers ? read_numbers(tuple, numbers, MAX_SEARCHED) : -1;
    bool valid = count >= 0 && require(!count || numbers[count - 1] <= MAX_VALUE, "number too big");
    Search *state = valid ? search_new(numbers, count, ending) : NULL;
    PyMem_Free(numbers);
    if (!state && !PyErr_Occurred())
        PyErr_NoMemory();
    return state;
}

static void free_game(PyObject *capsule) {
    Game *game = PyCapsule_GetPointer(capsule, CAPSULE);
    search_free(game->state);
    PyMem_Free(game);
}

PyObject *py_game(PyObject *self, PyObject *args) {
    PyObject *tuple;
    Ending ending;
    int dense;
    if (!PyArg_ParseTuple(args, "O!O&p", &PyTuple_Type, &tuple, read_ending, &ending, &dense))
        return NULL;
    Search *state = new_search(tuple, ending);
    if (!state)
        return NULL;
    Game *game = PyMem_Malloc(sizeof *game);
    PyObject *capsule = game ? PyCapsule_New(game, CAPSULE, free_game) : PyErr_NoMemory();
    if (capsule) {
        *game = (Game){state, dense, ATOMIC_FLAG_INIT};
    } else {
        search_free(state);
        PyMem_Free(game);
    }
    return capsule;
}

static int read_game(PyObject *capsule, void *target) {
    return (*(Game **)target = PyCapsule_GetPointer(capsule, CAPSULE)) != NULL;
}

static int floor_log2(size_t count) {
    return 63 - __builtin_clzll(count | 1);
}

static bool find_memo(const Game *game, const Py_buffer *buffer) {
    const Board *board = &game->state->board;
    size_t words = (size_t)buffer->len / sizeof(uint64_t);
    int bits = floor_log2(words / BUCKET_ENTRIES);
    bool fits = game->dense ? !board->ranked && board->last_key / ANSWERS_PER_WORD < words
                            : bits >= MIN_BUCKET_BITS;
    game->state->memo = (Memo){buffer->buf, game->dense, bits};
    return aligned(buffer) && require(fits, "memo too small");
}

static bool find_history(const Game *game, const Py_buffer *buffer) {
    int bits = floor_log2((size_t)buffer->len / sizeof(uint32_t));
    game->state->history = (History){buffer->buf, bits};
    return aligned(buffer) &&
           require(bits >= MIN_HISTORY_BITS && bits <= MAX_HISTORY_BITS, "not a history's size");
}

static bool play_all(Board *board, PyObject *used) {
    for (Py_ssize_t i = 0; i < PyTuple_Size(used); i++) {
        int kind = find_kind(board, PyLong_AsLongLong(PyTuple_GetItem(used, i)));
        if (!require(kind, "position outside the pool"))
            return false;
        play(board, kind);
    }
    return true;
}

/* Checks the arguments and sets up the position, then acts, and puts everything back. */
static PyObject *on_position(PyObject *args, const char *format, PyObject *(*act)(Call *)) {
    Call call;
    if (!PyArg_ParseTuple(args, format, read_game, &call.game, &call.memo, &call.history,
                          &PyTuple_Type, &call.used, &call.check))
        return NULL;
    Game *game = call.game;
    PyObject *result = NULL;
    if (require(!atomic_flag_test_and_set(&game->busy), "the game is in use")) {
        if (find_memo(game, &call.memo) && find_history(game, &call.history) &&
            play_all(&game->state->board, call.used))
            result = act(&call);
        take_back(&game->state->board, 0);
        atomic_flag_clear(&game->busy);
    }
    PyBuffer_Release(&call.memo);
    PyBuffer_Release(&call.history);
    return result;
}

static bool carry_on(void *context) {
    Call *call = context;
    PyEval_RestoreThread(call->thread);
    PyObject *result = PyErr_CheckSignals() < 0 ? NULL : PyObject_CallNoArgs(call->check);
    bool raised = !result;
    Py_XDECREF(result);
    call->thread = PyEval_SaveThread();
    return !raised;
}

static PyObject *call_search(Call *call) {
    Search *state = call->game->state;
    state->carry_on = carry_on;
    state->context = call;
    call->thread = PyEval_SaveThread();
    Answer answer = search(state);
    PyEval_RestoreThread(call->thread);
    return answer == UNKNOWN ? NULL : PyBool_FromLong(answer == LOSES);
}

static PyObject *call_recall(Call *call) {
    Answer answer = look_up(call->game->state);
    return answer == UNKNOWN ? Py_NewRef(Py_None) : PyBool_FromLong(answer == LOSES);
}

static PyObject *call_order(Call *call) {
    Search *state = call->game->state;
    int count = order_moves(state);
    PyObject *list = PyList_New(count);
    for (int i = 0; list && i < count; i++) {
        PyObject *move = PyLong_FromLongLong(state->board.kind[state->moves[i].kind].value);
        if (!move || PyList_SetItem(list, i, move) < 0)
            Py_CLEAR(list);
    }
    return list;
}

PyObject *py_search(PyObject *self, PyObject *args) {
    return on_position(args, "O&w*w*O!O", call_search);
}

PyObject *py_recall(PyObject *self, PyObject *args) {
    return on_position(args, "O&w*w*O!", call_recall);
}

PyObject *py_order(PyObject *self, PyObject *args) {
    return on_position(args, "O&w*w*O!", call_order);
}
