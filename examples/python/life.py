"""Conway's Life on a torus, with the board kept on the device. Usage: life.py [PICTURE]"""

import sys

import numpy as np
from PIL import Image

import lanewise as lw

NEIGHBOURS = [(dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1) if dy or dx]


@lw.kernel
def generation(board, following, glow):
    y, x = lw.global_ids()
    height, width = board.shape
    count = np.uint8(0)
    for dy, dx in NEIGHBOURS:
        count += board[(y + dy) % height, (x + dx) % width]
    alive = count == 3 or (count == 2 and board[y, x])
    following[y, x] = alive
    glow[y, x] = 1 if alive else glow[y, x] * 0.93


def play(start, generations):
    """The last board, and how recently each cell lived."""
    board, following = lw.to_device(start), lw.empty(start.shape, bool)
    glow = lw.zeros(start.shape, np.float32)
    for _ in range(generations):
        generation[start.shape](board, following, glow)
        board, following = following, board
    return board.get(), glow.get()


def main(path="life.png"):
    board, glow = play(np.random.default_rng(1).random((120, 160)) < 0.3, 300)
    print(f"{board.sum()} cells are alive")
    colours = (255 * glow[..., None] ** [6, 2, 0.8]).astype(np.uint8)
    Image.fromarray(colours.repeat(3, 0).repeat(3, 1)).quantize(32).save(path)


if __name__ == "__main__":
    main(*sys.argv[1:])
