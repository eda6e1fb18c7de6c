"""Most likely state paths of a hidden Markov model for a batch of symbol sequences."""

import numpy as np
from harness import Bench

SOURCE = """
__kernel void forward(__global const int *obs, __global const float *log_init,
                      __global const float *log_trans, __global const float *log_emit,
                      __global uchar *backptr, __global float *final_score, int n_states,
                      int length, __local float *prev)
{
    const int seq = get_group_id(0), state = get_local_id(0);
    obs += seq * length;
    backptr += (size_t)seq * length * n_states;

    float score = log_init[state] + log_emit[obs[0] * n_states + state];
    for (int t = 1; t < length; t++) {
        prev[state] = score;
        barrier(CLK_LOCAL_MEM_FENCE);
        float best = -INFINITY;
        int arg = 0;
        for (int from = 0; from < n_states; from++) {
            float p = prev[from] + log_trans[from * n_states + state];
            if (p > best) {
                best = p;
                arg = from;
            }
        }
        score = best + log_emit[obs[t] * n_states + state];
        backptr[t * n_states + state] = (uchar)arg;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    final_score[seq * n_states + state] = score;
}

__kernel void backtrace(__global const uchar *backptr, __global const float *final_score,
                        __global int *path, int n_seqs, int n_states, int length)
{
    const int seq = get_global_id(0);
    if (seq >= n_seqs)
        return;
    int state = 0;
    for (int s = 1; s < n_states; s++)
        if (final_score[seq * n_states + s] > final_score[seq * n_states + state])
            state = s;
    for (int t = length - 1; t > 0; t--) {
        path[seq * length + t] = state;
        state = backptr[((size_t)seq * length + t) * n_states + state];
    }
    path[seq * length] = state;
}
"""


def setup(b: Bench) -> None:
    seqs, length, states, symbols = b.pick(48, 768), 90, 48, 200
    obs, init = b.integers((seqs, length), 0, symbols), b.uniform(states, -6, -2)
    trans, emit = b.uniform((states, states), -8, -2), b.uniform((symbols, states), -9, -3)
    back, final = b.output((seqs, length, states), np.uint8), b.output((seqs, states))
    path, model = b.output((seqs, length), np.int32), map(b.input, (obs, init, trans, emit))
    args = (*model, back, final, states, length, b.local(states * 4))
    b.launch("forward", seqs * states, states, *args)
    b.launch("backtrace", seqs, 32, back, final, path, seqs, states, length)
    at = b.sample(seqs, 48)
    score, pointers = init + emit[obs[at, 0]], []
    for t in range(1, length):
        candidates = score[:, :, None] + trans
        pointers.append(candidates.argmax(1))
        score = candidates.max(1) + emit[obs[at, t]]
    trail = [score.argmax(1)]
    for pointer in reversed(pointers):
        trail.append(pointer[np.arange(len(at)), trail[-1]])
    b.expect(final, lambda: score, at=at, rtol=1e-6)
    b.expect(path, lambda: np.stack(trail[::-1], axis=1), at=at)
