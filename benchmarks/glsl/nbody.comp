#version 450
const uint SIZE = 128;
layout(local_size_x = SIZE) in;
layout(binding = 0) readonly buffer Bodies { vec4 bodies[]; };
layout(binding = 1) writeonly buffer Acceleration { vec4 acceleration[]; };
layout(push_constant) uniform Arguments { uint n; float softening; };
shared vec4 tile[SIZE];

void main() {
    uint i = gl_GlobalInvocationID.x, lid = gl_LocalInvocationID.x;
    vec3 me = bodies[i].xyz, sum = vec3(0.0);
    for (uint base = 0; base < n; base += SIZE) {
        tile[lid] = bodies[base + lid];
        barrier();
        for (uint j = 0; j < SIZE; j++) {
            vec4 other = tile[j];
            vec3 d = other.xyz - me;
            float near = inversesqrt(d.x * d.x + d.y * d.y + d.z * d.z + softening);
            sum += d * (other.w * near * near * near);
        }
        barrier();
    }
    acceleration[i] = vec4(sum, 0.0);
}
