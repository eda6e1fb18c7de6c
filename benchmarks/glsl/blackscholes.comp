#version 450
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer Spot { float spot[]; };
layout(binding = 1) readonly buffer Strike { float strike[]; };
layout(binding = 2) readonly buffer Years { float years[]; };
layout(binding = 3) writeonly buffer Call { float call[]; };
layout(binding = 4) writeonly buffer Put { float put[]; };
layout(push_constant) uniform Arguments { float rate, sigma; uint n; };

float normal_cdf(float d) {
    float t = 1.0 / (1.0 + 0.2316419 * abs(d));
    float series = t * (0.31938153 + t * (-0.356563782 + t * (1.781477937
                 + t * (-1.821255978 + t * 1.330274429))));
    float tail = 0.39894228 * exp(-0.5 * d * d) * series;
    return d > 0.0 ? 1.0 - tail : tail;
}

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= n)
        return;
    float s = spot[i], k = strike[i], t = years[i];
    float spread = sigma * sqrt(t);
    float d1 = (log(s / k) + (rate + 0.5 * sigma * sigma) * t) / spread;
    float n1 = normal_cdf(d1), n2 = normal_cdf(d1 - spread);
    float discounted = k * exp(-rate * t);
    call[i] = s * n1 - discounted * n2;
    put[i] = discounted * (1.0 - n2) - s * (1.0 - n1);
}
