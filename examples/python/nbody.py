"""Two galaxies collide: all-pairs gravity through local memory. Usage: nbody.py [PICTURE]"""

import sys

import numpy as np
from PIL import Image

import lanewise as lw

GROUP = 128
SOFTENING = 0.01


@lw.kernel(fast_math=True)
def kick(bodies, velocities, dt):
    """A body is a row of x, y, z and mass."""
    i, seat = lw.global_id(0), lw.local_id(0)
    tile = lw.local_array((GROUP, 4), np.float32)
    x, y, z, _ = bodies[i]
    ax = ay = az = 0.0
    for start in range(0, len(bodies), GROUP):
        for field in range(4):
            tile[seat, field] = bodies[start + seat, field]
        lw.barrier()
        for other_x, other_y, other_z, mass in tile:
            dx, dy, dz = other_x - x, other_y - y, other_z - z
            pull = mass * lw.rsqrt(dx * dx + dy * dy + dz * dz + SOFTENING) ** 3
            ax, ay, az = ax + dx * pull, ay + dy * pull, az + dz * pull
        lw.barrier()
    vx, vy, vz = velocities[i]
    velocities[i] = vx + ax * dt, vy + ay * dt, vz + az * dt


@lw.kernel
def drift(bodies, velocities, dt):
    i, axis = lw.global_ids()
    bodies[i, axis] += velocities[i, axis] * dt


@lw.kernel
def expose(bodies, film, span):
    height, width = film.shape
    x, y, _, _ = bodies[lw.global_id(0)]
    row, column = round(height / 2 - y * width / span), round(width / 2 + x * width / span)
    if 0 <= row < height and 0 <= column < width:
        lw.atomic_add(film, (row, column), 1)


def galaxy(rng, stars, centre, velocity):
    """A heavy core, and a light disc on circular orbits."""
    radius, turn = rng.uniform(0.15, 1, stars), np.exp(2j * np.pi * rng.random(stars))
    speed, mass = radius / (radius**2 + SOFTENING) ** 0.75, np.full(stars, 0.05 / stars)
    radius[0], speed[0], mass[0] = 0, 0, 1
    place, motion, flat = centre + radius * turn, velocity + 1j * speed * turn, np.zeros(stars)
    return np.stack([place.real, place.imag, flat, mass, motion.real, motion.imag, flat], 1)


def main(path="nbody.png"):
    rng = np.random.default_rng(1)
    pair = [galaxy(rng, 16 * GROUP, side * (2 + 1j), side * -0.45) for side in (1, -1)]
    state = lw.to_device(np.concatenate(pair, dtype=np.float32))
    bodies, velocities = state[:, :4], state[:, 4:]
    films = lw.zeros((2, 360, 480), np.int32)
    for step in range(330):
        kick[(len(bodies),), (GROUP,)](bodies, velocities, 0.02)
        drift[velocities.shape](bodies, velocities, 0.02)
        if step >= 325:
            for stars, film in zip(bodies.reshape(2, -1, 4), films, strict=True):
                expose[len(stars)](stars, film, 10)
    print("momentum:", bodies.get()[:, 3] @ velocities.get())
    light = np.tensordot(films.get(), [[0.9, 0.5, 0.2], [0.3, 0.5, 1.0]], (0, 0))
    Image.fromarray((255 * np.tanh(light)).astype(np.uint8)).quantize(32).save(path)


if __name__ == "__main__":
    main(*sys.argv[1:])
